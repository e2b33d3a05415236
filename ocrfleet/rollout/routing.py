"""Who gets which file from whom, so that each leaves the controller once."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

# Pulls from one host at a time. Those who wait get the file from the pullers, so copies multiply.
FAN_OUT = 2
# Files on their way from the controller at a time.
PUSHES = 4
# A pull this large ends, so that what it has brought can be passed on.
BATCH_BYTES = 256 << 20
# A host that finds so many others out of reach, one after another, stops trying.
PATIENCE = 3


@dataclass(frozen=True)
class Leg:
    """Files for one host, from another or, with no `peer`, from outside."""

    host: str
    hashes: tuple[str, ...]
    peer: str | None = None


class Routing:
    def __init__(
        self, sizes: Mapping[str, int], lacking: Mapping[str, Mapping[str, int]], offered: Mapping[str, Collection[str]]
    ) -> None:
        """`lacking` has the bytes that each host has of each file that it needs. Only hosts in `offered` serve."""
        self.sizes = sizes
        self.lacking = {host: dict(offsets) for host, offsets in lacking.items()}
        self.offered = {host: set(hashes) for host, hashes in offered.items()}
        self.load = dict.fromkeys(offered, 0)
        self.pushes: list[Leg] = []
        self.shunned: dict[str, set[str]] = {host: set() for host in lacking}
        self.misses = dict.fromkeys(lacking, 0)

    def is_cut_off(self, host: str) -> bool:
        return self.misses[host] >= PATIENCE

    def peers(self, host: str) -> list[str]:
        """Those that `host` may still pull from."""
        shunned = self.shunned[host]
        return [] if self.is_cut_off(host) else [peer for peer in self.offered if peer != host and peer not in shunned]

    def begin(self, host: str) -> Leg | None:
        """The host's next leg, or nothing while it must wait for another to end."""
        peers = self.peers(host)
        # The link from outside is the slow one, so it must not stand idle.
        if len(self.pushes) < PUSHES and (sha256 := self.from_outside(host, peers)):
            self.pushes.append(Leg(host, (sha256,)))
            return self.pushes[-1]
        wanted = self.lacking[host].keys()
        choices = {peer: self.offered[peer] & wanted for peer in peers if self.load[peer] < FAN_OUT}
        peer = max(choices, key=lambda each: (len(choices[each]), -self.load[each]), default=None)
        if peer is None or not choices[peer]:
            return None
        batch, total = [], 0
        for sha256 in sorted(choices[peer]):
            if total < BATCH_BYTES:
                batch.append(sha256)
                total += self.sizes[sha256]
        self.load[peer] += 1
        return Leg(host, tuple(batch), peer)

    def from_outside(self, host: str, peers: list[str]) -> str | None:
        """The largest file that no peer has, is getting, or has a larger part of."""
        mine = self.lacking[host]
        left = mine.keys() - {leg.hashes[0] for leg in self.pushes if leg.host in peers}
        for peer in peers:
            if not (left := left - self.offered[peer]):
                return None
        for sha256 in sorted(left, key=lambda each: (-self.sizes[each], each)):
            if all(self.lacking.get(peer, {}).get(sha256, 0) <= mine[sha256] for peer in peers):
                return sha256
        return None

    def end(self, leg: Leg) -> None:
        if leg.peer is None:
            self.pushes.remove(leg)
        else:
            self.load[leg.peer] -= 1

    def arrived(self, leg: Leg, sha256: str) -> None:
        del self.lacking[leg.host][sha256]
        self.offered.get(leg.host, set()).add(sha256)
        if leg.peer:
            self.misses[leg.host] = 0

    def distrust(self, peer: str, sha256: str) -> None:
        self.offered.get(peer, set()).discard(sha256)

    def out_of_reach(self, host: str, peer: str) -> None:
        self.shunned[host].add(peer)
        self.misses[host] += 1

    def drop(self, host: str) -> None:
        self.offered.pop(host, None)
        self.lacking[host] = {}
