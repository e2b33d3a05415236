"""The prebuilt flash-attn wheel that matches a runtime.

vLLM imports flash-attn whenever it is installed, so a wrong wheel is worse than none.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote

from packaging.version import Version

from ocrfleet.errors import InputError
from ocrfleet.release.contents import Platform
from ocrfleet.release.wheels import describe, identify, major_minor, python_digits

RELEASES = "https://github.com/mjun0812/flash-attention-prebuild-wheels/releases/download"
_WAY_OUT = (
    'Name your own wheel with "packages: {flash-attn: {url: ...}}" or "{path: ...}", '
    'or drop it with "packages: {flash-attn: null}": vLLM runs without it.'
)


class _Build(NamedTuple):
    version: str
    release: str
    torch: tuple[str, ...]
    cuda: tuple[str, ...]
    system: str
    glibc: str
    python: tuple[str, ...] = ("310", "311", "312", "313")


_MANYLINUX = "manylinux_2_24_x86_64.manylinux_2_28_x86_64"
# A release's tag cannot be derived. A linux_x86_64 wheel does not state its glibc, so Ubuntu 22.04's is asked for.
_BUILDS = (
    _Build("2.8.3", "v0.7.16", ("2.8",), ("12.6", "12.8"), _MANYLINUX, "2.28"),
    _Build("2.8.3", "v0.7.16", ("2.9", "2.10"), ("12.6", "12.8", "13.0"), _MANYLINUX, "2.28"),
    _Build("2.8.3", "v0.7.16", ("2.9", "2.10"), ("12.6", "12.8", "13.0"), "manylinux_2_34_aarch64", "2.34"),
    _Build("2.8.3", "v0.7.11", ("2.8", "2.9"), ("12.9",), "linux_x86_64", "2.35"),
    _Build("2.8.3", "v0.4.11", ("2.8",), ("12.4",), "linux_x86_64", "2.35", ("310", "311", "312")),
)
# The wheels hold kernels for these major compute capabilities, where their CUDA is new enough to compile them.
_KERNELS = {8: (11, 0), 9: (11, 8), 10: (12, 8), 12: (12, 8)}


def _short(version: Version) -> str:
    return f"{version.major}.{version.minor}"


def _cuda(versions: Mapping[str, Version]) -> str | None:
    """The CUDA that torch was built with. nvidia-smi shows the driver's, which says nothing about that."""
    label = versions["torch"].local or ""
    if match := re.match(r"cu(\d+)(\d)\b", label):
        return f"{match[1]}.{match[2]}"
    if label.startswith(("cpu", "rocm")):
        return None
    runtimes = sorted(name for name in versions if re.fullmatch(r"nvidia-cuda-runtime(-cu\d+)?", name))
    return _short(versions[runtimes[0]]) if runtimes else None


def prebuilt_url(version: str, versions: Mapping[str, Version], platform: Platform) -> str:
    """Where flash-attn `version` is, for a runtime that holds `versions`."""
    if "torch" not in versions:
        raise InputError(f"A prebuilt flash-attn is picked to match torch, but the runtime has no torch. {_WAY_OUT}")
    torch, cuda, python = _short(versions["torch"]), _cuda(versions), python_digits(platform)
    if cuda is None:
        raise InputError(
            f"A prebuilt flash-attn needs a CUDA build of torch, but torch {versions['torch']} has no +cu label "
            f"or no nvidia-cuda-runtime beside it. {_WAY_OUT}"
        )
    wanted = f"flash-attn {version} for torch {torch}, CUDA {cuda} and {describe(platform)}"
    if capability := platform.compute_capability:
        needed = _KERNELS.get(major_minor(capability)[0])
        if needed is None or major_minor(cuda) < needed:
            raise InputError(
                f"{wanted} has no kernels for compute capability {capability}: "
                f"it runs on 8.x and 9.x, and from CUDA 12.8 on 10.x and 12.x. {_WAY_OUT}"
            )
    for build in _BUILDS:
        if (
            build.version == version
            and torch in build.torch
            and cuda in build.cuda
            and python in build.python
            and build.system.endswith(f"_{platform.arch}")
            and major_minor(platform.glibc) >= major_minor(build.glibc)
        ):
            file = f"flash_attn-{version}+cu{cuda.replace('.', '')}torch{torch}-cp{python}-cp{python}-{build.system}"
            return f"{RELEASES}/{build.release}/{quote(file)}.whl"
    raise InputError(f"There is no known prebuilt {wanted}, and it is never built from source. {_WAY_OUT}")


def check_label(file: str, versions: Mapping[str, Version]) -> None:
    """Refuse a wheel whose name says that it was built for another torch, or another major version of CUDA."""
    label = re.search(r"cu(\d\d)\d?torch(\d+\.\d+)", identify(file)[1].local or "")
    if not label or "torch" not in versions:
        return
    torch, cuda = versions["torch"], _cuda(versions)
    other_cuda = cuda.split(".")[0] != label[1] if cuda else (torch.local or "").startswith(("cpu", "rocm"))
    if label[2] != _short(torch) or other_cuda:
        raise InputError(
            f"{file} was built for torch {label[2]} with CUDA {label[1]}, but the runtime has torch {torch}"
            f"{f' with CUDA {cuda}' if cuda else ''}, so no model would load. {_WAY_OUT}"
        )
