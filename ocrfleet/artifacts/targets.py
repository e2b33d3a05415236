"""The platforms that a service is prepared for when no host can be asked."""

import os
from collections.abc import Iterator, Sequence

from ocrfleet.artifacts.lock.own_lock import read_own
from ocrfleet.artifacts.lock.requirements import Inputs, read_inputs
from ocrfleet.artifacts.packages import LOCKS, for_arch
from ocrfleet.errors import InputError
from ocrfleet.hardware.compatibility import wheel_glibc
from ocrfleet.release.contents import Platform
from ocrfleet.site.model import Service

ARCHS = ("aarch64", "x86_64")


def shipped_base(service: Service) -> str | None:
    """The shipped lock that the service uses, or that its own was made from."""
    if not service.lock or not os.path.isabs(service.lock):
        return service.lock
    base = next((own.origin.base for arch in ARCHS if (own := read_own(for_arch(service.lock, arch)))), None)
    if base and base not in (file.stem for file in LOCKS.glob("*.yml")):
        raise InputError(f"its lock was made from {base}, which this ocrfleet lacks. Take out `lock`, and run again.")
    return base


def base_inputs(service: Service) -> Inputs:
    return read_inputs(LOCKS / f"{shipped}.yml") if (shipped := shipped_base(service)) else Inputs()


def _archs(service: Service, asked: Sequence[str]) -> list[str]:
    allowed = list(service.requires.arch or ARCHS)
    if asked:
        return [arch for arch in allowed if arch in asked]
    if not service.lock:
        return allowed
    pattern = service.lock if os.path.isabs(service.lock) else LOCKS / f"{service.lock}.{{arch}}.json"
    # With none, reading the first says what is wrong.
    return [arch for arch in allowed if for_arch(pattern, arch).exists()] or allowed[:1]


def platforms_of(service: Service, asked: Sequence[str], glibc: str | None = None) -> list[Platform]:
    """One for each architecture. `glibc` is the oldest among the hosts, where that is known."""
    if glibc or service.image:
        glibc = wheel_glibc(service, glibc or "")
    glibc = glibc or service.requires.glibc or base_inputs(service).glibc
    return [Platform(arch=arch, glibc=glibc, python=service.python) for arch in _archs(service, asked)]


def with_chips(service: Service, platform: Platform) -> Iterator[Platform]:
    """The platform for each chip generation that has an image of its own."""
    if not isinstance(service.image, dict):
        yield platform
        return
    for chip in service.image:
        if chip in (service.requires.chips or service.image):
            yield platform.model_copy(update={"chip": chip})
