"""What a wheel lock is resolved from, and how a service's packages change that."""

import zipfile
from collections.abc import Collection, Iterable, Mapping
from email.parser import BytesHeaderParser
from pathlib import Path

import yaml
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from ocrfleet.errors import InputError
from ocrfleet.network.urls import public
from ocrfleet.site.recipe import Model

# Engines pin these exactly, so a change to one can only be an override.
TORCH_FAMILY = ("torch", "torch-npu", "torchvision", "torchaudio")
# Where one of these changes, its own pins choose torch. The earlier one has the last word.
TORCH_LEADERS = ("torch-npu", "vllm-ascend")
# Besides torch, vllm and vllm-ascend disagree about these. The plugin's are the ones that run.
_DISPUTED = ("opencv-python-headless", "xgrammar")


class Inputs(Model):
    """The NAME.yml beside a shipped lock."""

    archs: tuple[str, ...] = ()
    glibc: str = "2.31"
    requirements: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()


def read_inputs(file: Path) -> Inputs:
    return Inputs(**yaml.safe_load(file.read_bytes()))


def name_of(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def by_name(requirements: Iterable[str]) -> dict[str, str]:
    return {name_of(requirement): requirement for requirement in requirements}


def typed_override(text: str) -> str:
    try:
        requirement = Requirement(text.strip())
    except InvalidRequirement:
        raise InputError(
            f"--override {public(text)!r} is not a requirement, such as 'transformers==4.57.6' or 'numpy<2'."
        ) from None
    if requirement.url:
        raise InputError(f"--override takes versions. Name the wheel of {requirement.name} in `packages`.")
    return str(requirement)


def declared(wheel: Path, file: str) -> list[str]:
    """What a wheel's metadata requires."""
    try:
        with zipfile.ZipFile(wheel) as archive:
            name = next(n for n in archive.namelist() if n.endswith(".dist-info/METADATA") and n.count("/") == 1)
            lines = BytesHeaderParser().parsebytes(archive.read(name)).get_all("Requires-Dist", [])
        return [str(Requirement(" ".join(str(line).split()))) for line in lines]
    except (zipfile.BadZipFile, StopIteration, InvalidRequirement) as error:
        raise InputError(f"{file} has no readable metadata ({str(error) or 'no METADATA'}). Build it anew.") from None


def _exact(requirement: str | None) -> Version | None:
    clauses = Requirement(requirement).specifier if requirement else ()
    return next((Version(c.version) for c in clauses if c.operator == "==" and "*" not in c.version), None)


def wanted_torch(versions: Mapping[str, Version], needs: Mapping[str, list[str]]) -> Version | None:
    """The torch that changed packages name, or else need."""
    pins = (_exact(by_name(needs.get(leader, [])).get("torch")) for leader in TORCH_LEADERS)
    return versions.get("torch") or next(filter(None, pins), None)


def companions(torch: Version) -> list[str]:
    """The releases that go with a torch 2."""
    return [
        f"torch=={torch}",
        f"torchvision==0.{torch.minor + 15}.{torch.micro}",
        # Its releases ended before torch's did, and the last works with later ones.
        f"torchaudio<={torch.public}",
        f"torch-npu=={torch.major}.{torch.minor}.*",
    ]


def changed(
    inputs: Inputs, changes: Mapping[str, str], plugin_needs: Collection[str], torch: Version | None
) -> tuple[dict[str, str], dict[str, str]]:
    """Requirements and overrides by name. A change is `==VERSION` or ` @ URL`; `torch` is given only if it moves."""
    requirements, overrides = by_name(inputs.requirements), by_name(inputs.overrides)
    plugin = by_name(plugin_needs)
    overrides |= {name: plugin[name] for name in _DISPUTED if name in plugin}
    if torch:
        overrides |= by_name(companions(torch))
        # The plugin's own choice of torch-npu, such as a post-release, is the one that it was tested with.
        if "torch-npu" in plugin and _exact(plugin.get("torch")) == torch:
            overrides["torch-npu"] = plugin["torch-npu"]
    for name, change in changes.items():
        extras = sorted(Requirement(requirements[name]).extras) if name in requirements else []
        requirements[name] = name + (f"[{','.join(extras)}]" if extras else "") + change
        if name in overrides or name in TORCH_FAMILY:
            overrides[name] = requirements[name]
    return requirements, overrides
