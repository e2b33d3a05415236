"""How many processes and threads a layout pipeline on the CPU gets."""

import math

from ocrfleet.hardware.vendors import ACCELERATORS
from ocrfleet.onhost.layout import device_of
from ocrfleet.plan.model import Survey
from ocrfleet.plan.preflight.device_checks import chosen_devices
from ocrfleet.plan.staging.memory import pipeline_cap
from ocrfleet.site.model import Service, Site

# The layout model gains less from further threads than from a further process.
THREADS = 4
THREAD_VARIABLES = ("OMP_NUM_THREADS", "PADDLE_PDX_CPU_NUM_THREADS")
# By the makers' figures, a card reads up to 2.6 pages a second, and a process on the CPU finds the layout of up to 1.6.
PROCESSES_A_CARD = 2
MOST_PROCESSES, PROCESS_BYTES = 32, 4 << 30
USUAL_CARDS = 8


def layout_threads(cores: int, processes: int) -> int:
    return max(1, min(THREADS, cores // max(processes, 1)))


def layout_processes(cores: int, memory: int | None, cards: float, has_engines: bool) -> int:
    """`cards` are this host's share of those that read. Engines on the host keep half of its cores."""
    by_cores = cores // (2 if has_engines else 1) // THREADS
    by_memory = (pipeline_cap(memory, 1) or MOST_PROCESSES * PROCESS_BYTES) // PROCESS_BYTES
    return max(1, min(by_cores, by_memory, math.ceil(PROCESSES_A_CARD * cards), MOST_PROCESSES))


def is_sized(service: Service) -> bool:
    return (service.engine, service.accelerator, service.devices) == ("pipeline", "cpu", "all")


def cards_on(survey: Survey, vlm: Service, host: str) -> int | None:
    """None where neither this run nor the site file can tell. Excluding a sick card must resize nothing."""
    if vlm.devices != "all":
        return len(vlm.devices)
    if host not in survey.snapshots or vlm.name not in survey.services:
        return None
    snapshot = survey.snapshots[host]
    hardware = ACCELERATORS[vlm.accelerator].hardware(snapshot.machine, [])
    return len(set(map(device_of, chosen_devices(vlm, [], hardware, list(snapshot.service(vlm.name).replicas)))))


def sized(site: Site, survey: Survey, service: Service, host: str, cards: list[int | None]) -> Service:
    """With its processes as `devices`. A run that cannot count the cards leaves a host the processes that it has."""
    snapshot = survey.snapshots[host]
    if None in cards and (present := sorted(snapshot.service(service.name).replicas)):
        return service.model_copy(update={"devices": sorted(set(map(device_of, present)))})
    share = sum(USUAL_CARDS if count is None else count for count in cards) / len(service.hosts)
    has_engines = any(host in each.hosts for each in site.services.values() if not each.vlm)
    count = layout_processes(len(snapshot.machine.cpus), snapshot.machine.memory_bytes, share, has_engines)
    return service.model_copy(update={"devices": list(range(count))})
