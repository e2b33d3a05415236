"""Which replicas go down together."""

from collections import Counter, OrderedDict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass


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
    # New on a device whose present replicas must shrink first. It goes last, and counts for nothing until then.
    late: bool = False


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


@dataclass(frozen=True)
class Policy:
    """The rules of one service's rollout."""

    max_unavailable: int | str
    pooled: bool
    # False where the user has waived the floor: replicas that are down then use up none of the allowance.
    counts_down: bool = True

    def wave(self, slots: Sequence[Slot], proven: Collection[str]) -> list[Slot]:
        return Queue(self, slots, proven).next_wave()

    def forecast(self, slots: Sequence[Slot], proven: Collection[str]) -> tuple[list[list[Slot]], list[Slot]]:
        """The waves if all goes well, and the replicas that the floor would never let go."""
        queue, waves = Queue(self, slots, proven), []
        while wave := queue.next_wave():
            waves.append(wave)
            queue.finish(wave)
        moved = {(slot.host, slot.device) for wave in waves for slot in wave}
        return waves, [slot for slot in slots if slot.pending and (slot.host, slot.device) not in moved]


class Queue:
    """The replicas that wait. It keeps its counts from wave to wave, since there may be a wave for each replica."""

    def __init__(self, policy: Policy, slots: Sequence[Slot], proven: Collection[str]) -> None:
        self.policy, self.proven = policy, set(proven)
        late, slots = [slot for slot in slots if slot.late and slot.pending], [slot for slot in slots if not slot.late]
        self.allowed = allowance(policy.max_unavailable, len(slots))
        self.down = sum(not slot.ready for slot in slots)
        self.serving = Counter(slot.host for slot in slots if slot.ready)
        everyone = in_order(slots)
        self.waiting = OrderedDict(((slot.host, slot.device), slot) for slot in everyone if not slot.aside)
        self.last = [wave for wave in ([slot for slot in everyone if slot.aside], late) if wave]
        # The first of each kind, with the kind whose last replica comes first in front.
        firsts = {slot.kind: slot for slot in reversed(self.waiting.values())}
        self.canaries = list(firsts.values())[::-1]

    def next_wave(self) -> list[Slot]:
        """Kinds that are not proven get one canary each, and nothing moves beside a canary."""
        if not self.waiting:
            return self.last[0] if self.last else []
        canaries = [slot for slot in self.canaries if slot.kind not in self.proven]
        others = (slot for slot in self.waiting.values() if slot.kind in self.proven)
        return self.pick(canaries, ordered=False) or self.pick(others, ordered=True)

    def pick(self, candidates: Iterable[Slot], ordered: bool) -> list[Slot]:
        """Unless gateways pool the hosts, clients talk to each host's own front, so a host keeps a replica if it can.

        Among `ordered` candidates, none that is down comes after one that is ready.
        """
        room = self.allowed - (self.down if self.policy.counts_down else 0)
        wave: list[Slot] = []
        taken: Counter[str] = Counter()
        cards, hosts = set(), set()
        for slot in candidates:
            if slot.ready:
                if room <= 0 and ordered:
                    break
                last = self.serving[slot.host] - taken[slot.host] == 1
                empties_host = not self.policy.pooled and last and slot.host in hosts
                if room <= 0 or empties_host or (slot.host, slot.card) in cards:
                    continue
                room -= 1
                taken[slot.host] += 1
            wave.append(slot)
            cards.add((slot.host, slot.card))
            hosts.add(slot.host)
        return wave

    def finish(self, wave: Sequence[Slot]) -> None:
        """A wave has gone well."""
        if not self.waiting:
            del self.last[:1]
        for slot in wave:
            self.waiting.pop((slot.host, slot.device), None)
            self.proven.add(slot.kind)
            gained = (not slot.aside) - slot.ready
            self.down -= gained
            self.serving[slot.host] += gained
