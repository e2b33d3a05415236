"""Which replicas go down together."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Slot:
    """A replica of one service, as the floor sees it."""

    host: str
    device: int
    ready: bool
    # Whether it still has to be switched.
    pending: bool = False
    card: int = 0
    # Its hardware. Each kind gets a canary of its own.
    kind: str = ""
    # Drained or quarantined. Its card is suspect, so it is no canary, and it goes last.
    aside: bool = False


def allowance(max_unavailable: int | str, total: int) -> int:
    """How many replicas may be down at once: at least one, and otherwise never all."""
    wanted = max_unavailable if isinstance(max_unavailable, int) else float(max_unavailable.rstrip("%")) * total / 100
    return max(1, min(int(wanted), total - 1))


def in_order(slots: Sequence[Slot]) -> list[Slot]:
    """The pending ones: those that are down cost nothing and come first, then one from each host in turn."""
    rank: Counter[str] = Counter()
    ranked = []
    for position, slot in enumerate(slots):
        if slot.pending:
            ranked.append((slot.ready, rank[slot.host], position, slot))
        # Those that are done count too, or the order would change from wave to wave.
        rank[slot.host] += 1
    return [entry[-1] for entry in sorted(ranked, key=lambda entry: entry[:-1])]


def next_wave(slots: Sequence[Slot], room: int, proven: Collection[str], pooled: bool) -> list[Slot]:
    """The replicas to switch now, when `room` more of them may go down.

    Kinds that are not `proven` get one canary each, and nothing moves beside a canary. Unless gateways have
    `pooled` the hosts, clients talk to each host's own front, so a host keeps a replica wherever it can.
    """
    everyone = in_order(slots)
    queue = [slot for slot in everyone if not slot.aside]
    if not queue:
        return everyone
    canaries = list({slot.kind: slot for slot in reversed(queue) if slot.kind not in proven}.values())[::-1]
    return pick(canaries, slots, room, pooled) or pick([s for s in queue if s.kind in proven], slots, room, pooled)


def pick(candidates: Sequence[Slot], slots: Sequence[Slot], room: int, pooled: bool) -> list[Slot]:
    serving = Counter(slot.host for slot in slots if slot.ready)
    wave: list[Slot] = []
    cards, hosts = set(), set()
    for slot in candidates:
        if slot.ready:
            empties_host = not pooled and serving[slot.host] == 1 and slot.host in hosts
            if room <= 0 or empties_host or (slot.host, slot.card) in cards:
                continue
            room -= 1
            serving[slot.host] -= 1
        wave.append(slot)
        cards.add((slot.host, slot.card))
        hosts.add(slot.host)
    return wave


@dataclass(frozen=True)
class Policy:
    """The rules of one service's rollout."""

    max_unavailable: int | str
    pooled: bool
    # False where the user has waived the floor: replicas that are down then use up none of the allowance.
    counts_down: bool = True

    def wave(self, slots: Sequence[Slot], proven: Collection[str]) -> list[Slot]:
        down = sum(not slot.ready for slot in slots) if self.counts_down else 0
        return next_wave(slots, allowance(self.max_unavailable, len(slots)) - down, proven, self.pooled)

    def forecast(self, slots: Sequence[Slot], proven: Collection[str]) -> tuple[list[list[Slot]], list[Slot]]:
        """The waves if all goes well, and the replicas that the floor would never let go."""
        waves, proven = [], set(proven)
        while wave := self.wave(slots, proven):
            waves.append(wave)
            proven |= {slot.kind for slot in wave}
            moved = {(slot.host, slot.device) for slot in wave}
            slots = [replace(s, ready=not s.aside, pending=False) if (s.host, s.device) in moved else s for s in slots]
        return waves, [slot for slot in slots if slot.pending]
