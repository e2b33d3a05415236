"""Which ports and cores a replica gets."""

from collections.abc import Collection, Mapping, Sequence

from ocrfleet.onhost.layout import MOST_PER_DEVICE, NEXT_ON_DEVICE, device_of, replicas_on

# Each service on a host has a block of loopback ports, below the range that Linux gives to outgoing connections.
BLOCKS = range(20000, 32000, 1000)
# For each of its replicas: the HTTP port, and after it those that vLLM's processes use among themselves.
PORTS_PER_DEVICE = 20
MAX_DEVICES = BLOCKS.step // PORTS_PER_DEVICE
# With fewer cores, pinning starves the API process, which decodes the images.
MIN_CORES = 4


def free_block(taken_ports: Collection[int]) -> int | None:
    return next((base for base in BLOCKS if not any(base <= port < base + BLOCKS.step for port in taken_ports)), None)


def loopback_port(base: int, replica: int) -> int:
    return (
        base + device_of(replica) * PORTS_PER_DEVICE + replica // NEXT_ON_DEVICE * (PORTS_PER_DEVICE // MOST_PER_DEVICE)
    )


def parse_cpus(text: str) -> set[int]:
    spans = [part.split("-") for part in text.replace(" ", "").split(",") if part]
    return {cpu for span in spans for cpu in range(int(span[0]), int(span[-1]) + 1)}


def format_cpus(cpus: Sequence[int]) -> str:
    spans: list[list[int]] = []
    for cpu in sorted(cpus):
        if spans and spans[-1][1] == cpu - 1:
            spans[-1][1] = cpu
        else:
            spans.append([cpu, cpu])
    return ",".join(str(low) if low == high else f"{low}-{high}" for low, high in spans)


def cpu_sets(devices: Sequence[int], near: Mapping[int, set[int]], online: Sequence[int]) -> dict[int, str]:
    """Disjoint cores for each of a host's devices, near it where that is known, or none where cores are few.

    It takes all the host's devices, in use or not, so that adding one restarts no other.
    """
    groups: dict[frozenset[int], list[int]] = {}
    for device in sorted(devices):
        groups.setdefault(frozenset(near.get(device, set()) & set(online)), []).append(device)
    overlapping = sum(map(len, groups)) != len(frozenset().union(*groups))
    if overlapping or any(len(cpus) < MIN_CORES * len(members) for cpus, members in groups.items()):
        groups = {frozenset(online): sorted(devices)}
    if len(devices) < 2 or len(online) < MIN_CORES * len(devices):
        return {}
    sets: dict[int, list[int]] = {}
    for cpus, members in groups.items():
        sets |= _shared_out(cpus, members)
    # An Atlas board names half of each processor's cores as near. In the order of the cores, the rest stay on theirs.
    rest = _shared_out(set(online).difference(*groups), sorted(sets, key=sets.__getitem__))
    return {device: format_cpus(cpus + rest[device]) for device, cpus in sets.items()}


def replica_cpu_sets(
    devices: Sequence[int], near: Mapping[int, set[int]], online: Sequence[int], per_device: int
) -> dict[int, str]:
    """The replicas on a device divide its cores, where each gets enough."""
    sets = cpu_sets(devices, near, online)
    divided: dict[int, str] = {}
    for device in devices:
        replicas = replicas_on([device], per_device)
        cpus = parse_cpus(sets[device]) if sets else set(online if len(devices) == 1 and per_device > 1 else ())
        if len(cpus) >= MIN_CORES * per_device:
            divided |= {replica: format_cpus(own) for replica, own in _shared_out(cpus, replicas).items()}
        elif sets:
            divided |= dict.fromkeys(replicas, sets[device])
    return divided


def _shared_out(cpus: Collection[int], devices: Sequence[int]) -> dict[int, list[int]]:
    share = len(cpus) // len(devices)
    return {device: sorted(cpus)[index * share : (index + 1) * share] for index, device in enumerate(devices)}
