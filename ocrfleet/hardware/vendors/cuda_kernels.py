"""Which of vLLM's kernels a card and its driver can run: the flags that make one work, and the cards that cannot."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from ocrfleet.hardware import versions
from ocrfleet.hardware.compatibility import UNTRIED
from ocrfleet.hardware.device import Device
from ocrfleet.hardware.stacks import LOWEST_CAPABILITY, NEWEST_CAPABILITY, TOOLKITS, Stack
from ocrfleet.site.findings import Problem

ENCODER, DECODER = "--mm-encoder-attn-backend", "--attention-backend"
# The other ways in which a site chooses the decoder's kernels. vLLM refuses two at once.
DECODER_FLAGS, DECODER_VARIABLE = (DECODER, "--attention-config", "-ac"), "VLLM_ATTENTION_BACKEND"
# By vLLM's version: the card families on which its vision encoder takes FlashAttention 2, which is built for 8.x and
# reaches later cards as PTX for the driver to compile.
ENCODER_NEEDS_PTX = {"0.13.0": ("9", "10"), "0.14.1": ("10",)}
# On 10.x these prefer FlashInfer, which compiles with nvcc. No lock holds that, nor FlashInfer's compiled kernels.
PREFER_FLASHINFER = ("0.13.0", "0.14.1", "0.28.0")
# Their Triton, 3.4.0 to 3.5.1, brings CUDA 12.8's assembler, which does not know the B300.
OLD_ASSEMBLER, B300 = ("0.10.2", "0.13.0", "0.14.1"), "10.3"
# Every card asks the same few questions.
is_older = lru_cache(versions.is_older)


def _family(device: Device) -> str:
    return (device.compute_capability or "").partition(".")[0]


def _driver_lacked(stack: Stack, device: Device) -> str | None:
    """The driver that could compile this vLLM's PTX, where the card's own is older."""
    wanted = TOOLKITS[stack.cuda].ptx_driver if stack.cuda else None
    return wanted if wanted and device.driver and is_older(device.driver, wanted) else None


def needed_flags(stack: Stack, device: Device, flags: Sequence[str], env: Mapping[str, str]) -> list[str]:
    """What the site has chosen itself stays as it is."""
    named = tuple(word.replace("_", "-") for word in flags if word.startswith("-"))
    needed = []
    if _family(device) in ENCODER_NEEDS_PTX.get(stack.version, ()) and _driver_lacked(stack, device):
        needed += [] if any(word.startswith(ENCODER) for word in named) else [ENCODER, "TORCH_SDPA"]
    if _family(device) == "10" and stack.version in PREFER_FLASHINFER and DECODER_VARIABLE not in env:
        needed += [] if any(word.startswith(DECODER_FLAGS) for word in named) else [DECODER, "TRITON_ATTN"]
    return needed


def check_kernels(stack: Stack, device: Device, env: Mapping[str, str]) -> Iterator[Problem]:
    found, family = device.compute_capability or "", _family(device)
    card, driver = f"{device.name} has compute capability {found}", _driver_lacked(stack, device)
    if found == B300 and stack.version in OLD_ASSEMBLER and not env.get("TRITON_PTXAS_PATH"):
        problem = f"{card}, for which the Triton of vLLM {stack.version} cannot build kernels"
        remedy = "Install CUDA 12.9 or later and set TRITON_PTXAS_PATH under env: to its bin/ptxas"
        yield Problem("chip", "run", problem, remedy)
    if is_older(found, LOWEST_CAPABILITY):
        yield Problem("chip", "warning", f"{card}, so no bfloat16 and no FlashAttention", UNTRIED)
    elif is_older(NEWEST_CAPABILITY, family):
        yield Problem("chip", "warning", f"{card}, which is newer than the compatibility table", UNTRIED)
    elif driver and is_older("10", family):
        problem = f"{card}, so the driver must compile vLLM's kernels, and {device.driver} is too old for that"
        yield Problem("driver", "run", problem, f"Upgrade it to {driver} or later")
    elif driver and family == "10" and stack.version not in PREFER_FLASHINFER:
        problem = f"{card}, so the driver may have to compile vLLM's kernels, and {device.driver} is too old for that"
        yield Problem("driver", "warning", problem, f"Upgrade it to {driver} if engines fail to start")
