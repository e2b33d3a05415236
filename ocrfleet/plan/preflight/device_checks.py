"""Preflight for devices: which ones a service takes, and whether they are fit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ocrfleet.hardware.device import Device
from ocrfleet.hardware.placement import MAX_DEVICES
from ocrfleet.hardware.vendors import ACCELERATORS, Hardware
from ocrfleet.onhost.layout import MOST_PER_DEVICE, device_of, replica_unit, replicas_on
from ocrfleet.site.argv import memory_share
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Service
from ocrfleet.state.snapshot import Snapshot


def chosen_devices(service: Service, excluded: Sequence[int], hardware: Hardware, running: Sequence[int]) -> list[int]:
    """The numbers of the replicas to have."""
    # A card that has vanished under a replica is a fault to report, not a wish to retire the replica.
    wanted = {*hardware.devices, *map(device_of, running)} if service.devices == "all" else set(service.devices)
    # The numbers of a service on the CPU have nothing to do with the host's cards.
    wanted -= set(excluded if ACCELERATORS[service.accelerator].exclusive else ())
    # An id that is too high stays as it is, for preflight to refuse.
    further = replicas_on((each for each in wanted if each < MAX_DEVICES), service.replicas_per_device)
    return sorted({*wanted, *further})


def check_presence(number: int, hardware: Hardware, served: bool) -> Iterator[Problem]:
    device = hardware.devices.get(number)
    if number >= MAX_DEVICES:
        yield Problem("device", "run", f"device ids end at {MAX_DEVICES - 1}", "Correct devices:", number)
    elif device is None and served:
        yield Problem("device", "device", "it is no longer there", "Repair it or list it under exclude_devices", number)
    elif device is None:
        problem = f"there is no such device, only {', '.join(map(str, hardware.devices)) or 'none'}"
        yield Problem("logical-ids", "run", problem, "Correct `devices`, which takes logical ids", number)
    elif device.health == "Warning":
        # npu-smi's lowest level. It covers a network port with no link, which a replica on one chip never uses.
        remedy = f"The gate will tell whether it reads. See npu-smi info -t health -i {device.card} -c {device.chip}"
        yield Problem("health", "warning", "its health is Warning", remedy, number)
    elif device.health not in (None, "OK"):
        remedy = "Repair it or list it under exclude_devices"
        yield Problem("health", "device", f"its health is {device.health}", remedy, number)


def check_occupancy(service: Service, number: int, device: Device, snapshot: Snapshot) -> Iterator[Problem]:
    accelerator, owners = ACCELERATORS[service.accelerator], snapshot.machine.owners
    for name, other in snapshot.services.items():
        replica = other.replicas.get(number)
        release = other.releases.get(replica.release or "") if replica else None
        if name != service.name and accelerator.exclusive and release and release.accelerator == service.accelerator:
            remedy = f"Deploy once with the device in neither service, or run ocrfleet remove --service {name}"
            yield Problem("clash", "run", f"the service {name} runs on it", remedy, number)
            return
    foreign = [pid for pid in device.pids if pid not in owners]
    if foreign:
        problem = f"other processes are using it (pid {', '.join(map(str, foreign))})"
        yield Problem("foreign-processes", "device", problem, "Stop them", number)
    # What our own engine holds is free for its successor.
    units = {replica_unit(service.name, each) for each in replicas_on([number], MOST_PER_DEVICE)}
    if not units.isdisjoint(owners.values()) or device.memory_total_mib is None:
        return
    free = device.memory_free_mib
    free = device.memory_total_mib - (device.memory_used_mib or 0) if free is None else free
    needed = accelerator.memory_needed(service, device)
    if free < needed:
        problem = f"it has {free} MiB free, but {service.recipe} needs {needed} MiB"
        yield Problem("memory", "device", problem, "Free its memory", number)


def check_share(service: Service, number: int, device: Device) -> Iterator[Problem]:
    count, needed = service.replicas_per_device, service.requires.memory_mib
    whole = (device.memory_total_mib or 0) * memory_share(service)
    if count > 1 and 0 < whole < count * needed:
        problem = (
            f"each of {count} replicas would get {whole // count:.0f} MiB, but {service.recipe} needs {needed} MiB"
        )
        yield Problem("memory", "run", problem, f"Set replicas_per_device to {max(1, int(whole // needed))}", number)


def check_holder(service: Service, number: int, hardware: Hardware, owners: Mapping[int, str]) -> Iterator[Problem]:
    """The driver keeps a held chip from other containers, and not from the host's own processes."""
    holder = hardware.holders.get(number)
    if holder and not owners.get(holder.pid, "").startswith(f"ocrfleet-{service.name}@"):
        problem = f"{holder.name} (pid {holder.pid}) holds it, even while idle"
        if service.image:
            remedy = "Stop that, as no other container can open the chip until then"
            yield Problem("foreign-processes", "device", problem, remedy, number)
        else:
            remedy = "Stop that, as work started there would compete with the replica"
            yield Problem("foreign-processes", "warning", problem, remedy, number)


def check_device(service: Service, number: int, hardware: Hardware, snapshot: Snapshot) -> Iterator[Problem]:
    yield from check_presence(number, hardware, number in snapshot.service(service.name).replicas)
    if device := hardware.devices.get(number):
        for problem in ACCELERATORS[service.accelerator].check_chip(service, device):
            yield replace(problem, device=number)
        yield from check_holder(service, number, hardware, snapshot.machine.owners)
        yield from check_share(service, number, device)
        yield from check_occupancy(service, number, device, snapshot)
