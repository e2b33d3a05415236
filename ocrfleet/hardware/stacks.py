"""Which versions belong together, and who says so. Data alone; `compatibility` applies it."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Stack:
    """One release of an engine, and all that it is made for."""

    package: str
    version: str
    source: str
    wheels: Mapping[str, str]
    # The first and the last.
    python: tuple[str, str]
    # The floor of the published wheels.
    glibc: str
    # The shipped lock that holds this release.
    lock: str | None = None
    cann: str | None = None
    # Generations that the source supports. The published wheels are for A2 alone.
    chips: tuple[str, ...] = ()
    # The oldest Ascend driver that users report with this CANN. Upstream names no minimum.
    driver: str | None = None
    cuda: str | None = None


@dataclass(frozen=True)
class Toolkit:
    # The oldest driver that runs its native code, and the oldest that compiles its PTX.
    driver: str
    ptx_driver: str


_PLUGIN = "that tag's versioning_policy.md and Dockerfile in vllm-project/vllm-ascend, and the wheel's metadata"
_WHEEL = "the wheel's tags, metadata and libraries"

# By accelerator, oldest first.
STACKS: Mapping[str, tuple[Stack, ...]] = {
    "ascend": (
        # The drivers are from vllm-ascend's reports 4989, 5606 and 6076, and GLM-OCR's 116.
        Stack(
            package="vllm-ascend",
            version="0.13.0rc1",
            source=_PLUGIN,
            wheels={"vllm": "0.13.0", "torch": "2.8.0", "torch-npu": "2.8.0"},
            python=("3.10", "3.11"),
            glibc="2.31",
            cann="8.3.RC2",
            chips=("A2", "A3"),
            driver="25.2",
            lock="vllm-ascend-0.13.0rc1",
        ),
        Stack(
            package="vllm-ascend",
            version="0.13.0",
            source=_PLUGIN,
            wheels={"vllm": "0.13.0", "torch": "2.8.0", "torch-npu": "2.8.0.post2"},
            python=("3.10", "3.11"),
            glibc="2.31",
            cann="8.5.0",
            chips=("A2", "A3"),
            driver="25.3",
        ),
        Stack(
            package="vllm-ascend",
            version="0.14.0rc1",
            source=_PLUGIN,
            wheels={"vllm": "0.14.1", "torch": "2.9.0", "torch-npu": "2.9.0"},
            python=("3.10", "3.11"),
            glibc="2.31",
            cann="8.5.0",
            chips=("A2", "A3"),
            driver="25.3",
            lock="vllm-ascend-0.14.0rc1",
        ),
        Stack(
            package="vllm-ascend",
            version="0.17.0rc1",
            source=_PLUGIN,
            wheels={"vllm": "0.17.0", "torch": "2.9.0", "torch-npu": "2.9.0"},
            python=("3.10", "3.11"),
            glibc="2.31",
            cann="8.5.1",
            chips=("A2", "A3", "310P"),
        ),
        Stack(
            package="vllm-ascend",
            version="0.18.0",
            source=_PLUGIN,
            wheels={"vllm": "0.18.0", "torch": "2.9.0", "torch-npu": "2.9.0"},
            python=("3.10", "3.11"),
            glibc="2.31",
            cann="8.5.1",
            chips=("A2", "A3", "310P"),
        ),
        Stack(
            package="vllm-ascend",
            version="0.23.0",
            source=_PLUGIN,
            wheels={"vllm": "0.23.0", "torch": "2.10.0", "torch-npu": "2.10.0.post4", "triton-ascend": "3.2.2"},
            python=("3.10", "3.12"),
            glibc="2.34",
            cann="9.1.0",
            chips=("A2", "A3", "310P"),
            lock="vllm-ascend-0.23.0",
        ),
    ),
    "cuda": (
        Stack(
            package="vllm",
            version="0.10.2",
            source="paddlex 3.7.2: the extra genai-vllm-server; CUDA and glibc are those of its torch",
            wheels={"torch": "2.8.0"},
            python=("3.10", "3.13"),
            glibc="2.28",
            lock="paddleocr-genai-cuda",
            cuda="12.8",
        ),
        Stack(
            package="vllm",
            version="0.13.0",
            source=_WHEEL,
            wheels={"torch": "2.9.0"},
            python=("3.10", "3.13"),
            glibc="2.31",
            cuda="12.9",
            lock="vllm-0.13.0-cuda",
        ),
        Stack(
            package="vllm",
            version="0.14.1",
            source=_WHEEL,
            wheels={"torch": "2.9.1"},
            python=("3.10", "3.13"),
            glibc="2.31",
            cuda="12.9",
            lock="vllm-0.14.1-cuda",
        ),
        Stack(
            package="vllm",
            version="0.17.0",
            source=_WHEEL,
            wheels={"torch": "2.10.0"},
            python=("3.10", "3.13"),
            glibc="2.31",
            cuda="12.9",
        ),
        Stack(
            package="vllm",
            version="0.28.0",
            source=f"{_WHEEL}; glibc is that of its llguidance",
            wheels={"torch": "2.13.0"},
            python=("3.10", "3.14"),
            glibc="2.31",
            cuda="13.0",
            lock="vllm-0.28.0-cuda",
        ),
        Stack(
            package="vllm",
            version="0.35.0",
            source=_WHEEL,
            wheels={"torch": "2.14.0"},
            python=("3.11", "3.14"),
            glibc="2.28",
            cuda="13.2",
        ),
    ),
}

# From NVIDIA's pages on minor version compatibility, and the CUDA release notes.
TOOLKITS = {
    "12.8": Toolkit("525", "570.26"),
    "12.9": Toolkit("525", "575.51.03"),
    "13.0": Toolkit("580", "580.65.06"),
    "13.2": Toolkit("580", "595.45.04"),
}
# From vLLM's platforms/cuda.py: below it there is no bfloat16 and no FlashAttention.
LOWEST_CAPABILITY = "8.0"
# The newest family that these releases' kernels name.
NEWEST_CAPABILITY = "12"

# The floor of torch's wheels. Down to here, a vLLM wheel of the user's own is all that a host needs.
TORCH_GLIBC = "2.28"
# Ubuntu 22.04's, on which vllm-ascend's images are built.
IMAGE_GLIBC = "2.35"

# The shipped recipe that brings its own system, by the beginning of a recipe's name.
CONTAINER_RECIPES = {
    "paddleocr-vl-atlas": "paddleocr-vl-atlas-container",
    "paddleocr-vl-cuda": "paddleocr-vl-cuda-genai-container",
    "paddleocr-vl-pipeline": "paddleocr-vl-pipeline-container",
    "paddleocr-vl-1.6-atlas": "paddleocr-vl-1.6-atlas-container",
    "lightonocr-atlas": "lightonocr-atlas-container",
}
