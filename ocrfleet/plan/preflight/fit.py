"""Preflight of one service on one host, before anything is fetched."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from ocrfleet.hardware.compatibility import wheel_glibc
from ocrfleet.hardware.placement import BLOCKS, free_block, loopback_port
from ocrfleet.hardware.vendors import ACCELERATORS, Hardware
from ocrfleet.hardware.versions import version_key
from ocrfleet.onhost.layout import device_of, proxy_unit
from ocrfleet.plan.preflight import container_engines, device_checks, host_checks, pythons
from ocrfleet.release.contents import Platform
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Service, Site
from ocrfleet.state.snapshot import Snapshot


@dataclass(frozen=True)
class Fit:
    """How a service fits a host."""

    service: Service
    host: str
    snapshot: Snapshot
    hardware: Hardware
    chosen: list[int]
    base_port: int
    problems: list[Problem]
    drained: list[int]

    @property
    def findings(self) -> list[Problem]:
        """The operator knows of the trouble on a card that they drained."""
        known = [each for each in self.problems if each.scope == "device" and each.device in self.drained]
        return [replace(each, scope="warning") if each in known else each for each in self.problems]

    @cached_property
    def usable(self) -> list[int]:
        if any(problem.scope == "host" for problem in self.problems):
            return []
        sick = {problem.device for problem in self.problems if problem.scope == "device"}
        return [number for number in self.chosen if self.hardware.under(number) and device_of(number) not in sick]

    @cached_property
    def platform(self) -> Platform:
        machine = self.snapshot.machine
        devices = [self.hardware.devices[device_of(number)] for number in self.usable]
        cards = [device.compute_capability for device in devices]
        return Platform(
            arch=machine.arch,
            glibc=wheel_glibc(self.service, machine.glibc),
            python=self.service.python,
            chip=devices[0].generation if devices else None,
            compute_capability=min(filter(None, dict.fromkeys(cards)), key=version_key, default=None),
        )

    @property
    def python(self) -> str | None:
        """The host's own interpreter."""
        found = self.snapshot.machine.pythons.get(self.service.python)
        return found.path if found else None


def port_blocks(services: Collection[Service], snapshot: Snapshot) -> dict[str, int | None]:
    """Each service keeps its block of loopback ports, and a new one gets the first that nothing uses."""
    blocks = {name: installed.base_port for name, installed in snapshot.services.items()}
    taken = {listener.port for listener in snapshot.machine.listeners} | {service.port for service in services}
    for service in services:
        if not blocks.get(service.name):
            blocks[service.name] = free_block(taken | {base for base in blocks.values() if base})
    return blocks


def examine(site: Site, service: Service, host: str, snapshot: Snapshot, waived: Collection[str]) -> Fit:
    accelerator, machine = ACCELERATORS[service.accelerator], snapshot.machine
    hardware = accelerator.hardware(machine, [] if service.devices == "all" else service.devices)
    running = list(snapshot.service(service.name).replicas)
    chosen = device_checks.chosen_devices(service, site.settings(host).exclude_devices, hardware, running)
    problems = [
        *hardware.problems,
        *host_checks.check_platform(service, machine),
        *pythons.check_python(service, machine, site.settings(host).python),
        *accelerator.check_host(service, machine, hardware),
    ]
    if engine := container_engines.engine_for(service, snapshot):
        problems += container_engines.check_engine(service, engine, machine, bool(site.os_package_files))
    if service.replicas_per_device > 1:
        problems += accelerator.check_sharing(service)
    if hardware.devices:
        devices = set(map(device_of, chosen)) if service.devices == "all" else set(chosen) & set(service.devices)
        problems += [
            each
            for number in sorted(devices)
            for each in device_checks.check_device(service, number, hardware, snapshot)
        ]
    elif not host_checks.unwaived(hardware.problems, waived):
        problems.append(Problem("device", "host", "it shows no device", "Repair the host"))
    base_port = port_blocks([each for each in site.services.values() if host in each.hosts], snapshot)[service.name]
    if base_port is None:
        problem = f"no block of {BLOCKS.step} ports is free between {BLOCKS.start} and {BLOCKS.stop}"
        problems.append(Problem("ports", "run", problem, "Free one"))
        base_port = BLOCKS.start
    if service.expose == "direct":
        ports = set(range(service.port, service.port + len(chosen)))
    else:
        ports = {service.port, *(loopback_port(base_port, number) for number in chosen)}
    problems += host_checks.check_ports(ports, machine, (f"ocrfleet-{service.name}@", proxy_unit(service.name)))
    drained = [number for number, each in snapshot.service(service.name).replicas.items() if each.state == "drained"]
    return Fit(service, host, snapshot, hardware, chosen, base_port, host_checks.unwaived(problems, waived), drained)


def check_open_replicas(service: Service, fits: list[Fit]) -> Iterator[Problem]:
    """Clients of a direct replica that asks for no key would be shut out by a default, so the site file must choose."""
    if service.expose != "direct" or "api_key" in service.model_fields_set:
        return
    for installed in (fit.snapshot.service(service.name) for fit in fits):
        running = [installed.releases.get(each.release or "") for each in installed.replicas.values() if each.direct]
        if any(release and not release.direct_key for release in running):
            remedy = (
                'Set "api_key: true" on the service once its clients send the key, or "api_key: false" to stay open'
            )
            yield Problem("api-key", "run", "its replicas ask for no API key now, and would from here on", remedy)
            return
