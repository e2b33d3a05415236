"""What the planner asks of an accelerator."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from ocrfleet.hardware.chip_holders import Holder
from ocrfleet.hardware.device import Device
from ocrfleet.onhost.layout import device_of
from ocrfleet.release.model import Release
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Service
from ocrfleet.state.snapshot import Machine


@dataclass(frozen=True)
class Hardware:
    # By the id that the site file and the unit's name use.
    devices: dict[int, Device]
    near_cpus: dict[int, set[int]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    # Devices that no other container can open, be their holder busy or idle.
    holders: dict[int, Holder] = field(default_factory=dict)

    def under(self, replica: int) -> Device | None:
        return self.devices.get(device_of(replica))


@dataclass(frozen=True)
class Launch:
    """What an engine needs to use one device."""

    env: dict[str, str] = field(default_factory=dict)
    # Variables that a recipe or a site may set otherwise.
    default_env: dict[str, str] = field(default_factory=dict)
    # Shell scripts to source, each with its arguments.
    scripts: list[list[str]] = field(default_factory=list)
    # Scripts to source where they exist. Their paths may use the variables that `scripts` set.
    optional_scripts: list[str] = field(default_factory=list)
    # A library to preload where it exists and works, as the places that it may have.
    preload: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)
    # Commands to run as root before the engine. They may fail.
    before: list[str] = field(default_factory=list)
    # A command, and a pattern whose group finds the device's used MiB in its output.
    memory_gauge: dict[str, object] | None = None
    # The same for Prometheus, with the groups used, total, temperature and, if the tool says, health.
    card_gauge: dict[str, object] | None = None
    # In a container: what replaces `env` and `scripts`, each engine's options, and the driver's files.
    container_env: dict[str, str] = field(default_factory=dict)
    container_scripts: list[list[str]] = field(default_factory=list)
    container_options: dict[str, list[str]] = field(default_factory=lambda: {"docker": [], "podman": []})
    container_mounts: list[str] = field(default_factory=list)

    def __hash__(self) -> int:
        return hash(frozenset(self.env.items()))


class Accelerator(ABC):
    # What the probe runs, reads (the first match of the globs), and finds the groups of.
    commands: ClassVar[Mapping[str, Sequence[str]]] = {}
    files: ClassVar[Mapping[str, Sequence[str]]] = {}
    nodes: ClassVar[Sequence[str]] = ()
    # Whether a device serves only one service.
    exclusive: ClassVar[bool] = True
    # Whether the driver gives a device to one mount namespace at a time, other than the host's.
    binds_to_namespace: ClassVar[bool] = False
    # A command that fails unless its user can reach a device through the driver.
    access_test: ClassVar[Sequence[str]] = ()

    @abstractmethod
    def hardware(self, machine: Machine, wanted: Sequence[int]) -> Hardware:
        """The host's devices. `wanted` holds the ids that the site names, if it names any."""

    @abstractmethod
    def launch(self, machine: Machine, number: int, device: Device) -> Launch: ...

    def check_host(self, service: Service, machine: Machine, hardware: Hardware) -> Iterator[Problem]:
        yield from ()

    def check_container(self, engine: str, podman: str | None, machine: Machine) -> Iterator[Problem]:
        """`podman` is the version that the host has or would get, if that is known."""
        yield from ()

    def fitted_flags(self, release: Release, device: Device, alone: bool) -> list[str]:
        """The release's flags for one replica, which may or may not be `alone` on its host."""
        return list(release.flags)

    def check_chip(self, service: Service, device: Device) -> Iterator[Problem]:
        yield from ()

    def check_sharing(self, service: Service) -> Iterator[Problem]:
        """Whether several of its replicas can run on one device."""
        yield from ()

    def memory_needed(self, service: Service, device: Device) -> int:
        return service.requires.memory_mib
