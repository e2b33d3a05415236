"""Filling the stores of all hosts: a file comes from outside once, and then goes from host to host."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol
from urllib.parse import urlsplit

from gevent.event import Event

from ocrfleet.console.progress import Ticker, say
from ocrfleet.console.sizes import size
from ocrfleet.errors import FleetError
from ocrfleet.onhost.transfer import pulling, sharing, store
from ocrfleet.onhost.transfer.pulling import ABSENT, DAMAGED, STORED, UNREACHABLE
from ocrfleet.plan.model import Survey
from ocrfleet.release.contents import Blob, Extent
from ocrfleet.rollout.parallel import on_each
from ocrfleet.rollout.routing import Leg, Routing
from ocrfleet.rollout.session import HostLostError, Session
from ocrfleet.rollout.upload import upload
from ocrfleet.site.model import Transfer
from ocrfleet.ssh.program import HostError

# Seconds of silence after which a host gives up on another, and on a mirror.
PEER_SECONDS, MIRROR_SECONDS = 5, 30


class Files(Protocol):
    def extents(self, blobs: Iterable[Blob]) -> Mapping[str, Extent]: ...

    def address(self, blob: Blob) -> str | None: ...


@dataclass(frozen=True)
class Cargo:
    """The files of a run."""

    root: str
    transfer: Transfer
    files: Files
    # What each host's calls need, by hash.
    needs: Mapping[str, Mapping[str, Blob]]

    @property
    def blobs(self) -> dict[str, Blob]:
        return {sha256: blob for blobs in self.needs.values() for sha256, blob in blobs.items()}

    def address(self, blob: Blob) -> str | None:
        return self.files.address(blob) if self.transfer.hosts_fetch else None

    def gather(self, survey: Survey) -> None:
        """Get and verify what the controller is sure to send, before any host is changed."""
        stored = {host: set(snapshot.machine.blobs) for host, snapshot in survey.snapshots.items()}
        lacking = {sha256 for host, blobs in self.needs.items() for sha256 in blobs.keys() - stored[host]}
        if self.transfer.peers:
            lacking = lacking.difference(*stored.values())
        self.files.extents(blob for blob in self.blobs.values() if blob.sha256 in lacking and not self.address(blob))


class Distribution:
    def __init__(
        self, cargo: Cargo, survey: Survey, sessions: Mapping[str, Session], lose: Callable[[str, HostError], None]
    ) -> None:
        self.cargo, self.survey, self.sessions, self.lose = cargo, survey, sessions, lose
        self.blobs = cargo.blobs
        self.offers: dict[str, dict[str, Any]] = {}
        self.dead_mirrors: set[str] = set()
        self.moved: Counter[str] = Counter()
        self.changed, self.tick = Event(), Ticker(5)
        self.failures: list[str] = []

    def run(self) -> None:
        lacking = self.each(list(self.sessions), self.take_stock)
        wanted = Counter(sha256 for offsets in lacking.values() for sha256 in offsets)
        stored = {host: set(self.survey.snapshots[host].machine.blobs) - lacking[host].keys() for host in lacking}
        if self.cargo.transfer.peers:
            # Only a host that has, or will have, what another lacks.
            servers = [
                host
                for host in lacking
                if stored[host] & wanted.keys() or any(wanted[sha256] > 1 for sha256 in lacking[host])
            ]
            self.each(servers, lambda host: self.offer(host, list(wanted)))
        sizes = {sha256: self.blobs[sha256].size for sha256 in wanted}
        self.routing = Routing(sizes, lacking, {host: stored[host] & wanted.keys() for host in self.offers})
        try:
            self.each(list(lacking), self.supply)
        finally:
            self.each(list(self.offers), lambda host: self.sessions[host].call(sharing.withdraw, {}))
        if self.failures:
            raise FleetError("\n".join(self.failures))
        if self.moved:
            say(f"Files: {self.summary()}")

    def each(self, hosts: list[str], work: Callable[[str], Any]) -> dict[str, Any]:
        results, failures = on_each(hosts, work)
        for host, error in failures.items():
            if isinstance(error, HostLostError):
                self.lose(host, error)
            else:
                self.failures.append(f"{host}: could not get its files: {error}")
        return results

    def summary(self) -> str:
        return ", ".join(f"{size(count)} {way}" for way, count in sorted(self.moved.items()))

    def count(self, way: str, moved: int) -> None:
        self.moved[way] += moved
        self.tick(f"Files so far: {self.summary()}")

    def take_stock(self, host: str) -> dict[str, int]:
        if not (needs := self.cargo.needs.get(host)):
            return {}
        offsets = self.sessions[host].call(store.missing, {"root": self.cargo.root, "hashes": list(needs)})
        for sha256 in offsets.keys() & set(self.survey.snapshots[host].machine.blobs):
            say(f"{host}: its stored copy of {needs[sha256].name} is damaged, and is replaced")
        return dict(offsets)

    def offer(self, host: str, hashes: list[str]) -> None:
        address = self.survey.address(host)
        where = {"root": self.cargo.root, "port": self.cargo.transfer.port or 0, "ipv6": ":" in address}
        try:
            offer = self.sessions[host].call(sharing.offer, {**where, "hashes": hashes})
        except HostLostError:
            raise
        except HostError as error:
            return say(f"{host}: passes no files on: {error}")
        self.offers[host] = {**offer, "address": f"[{address}]" if where["ipv6"] else address}

    def supply(self, host: str) -> None:
        try:
            while self.routing.lacking[host] and not self.failures:
                if leg := self.routing.begin(host):
                    self.travel(leg)
                else:
                    self.changed.wait()
        except HostLostError:
            self.routing.drop(host)
            raise
        except (FleetError, OSError) as error:
            self.failures.append(f"{host}: could not get its files: {error}")
        finally:
            self.wake()

    def wake(self) -> None:
        event, self.changed = self.changed, Event()
        event.set()

    def travel(self, leg: Leg) -> None:
        try:
            if leg.peer:
                self.from_peer(leg, leg.peer)
            elif not self.from_mirror(leg):
                self.from_controller(leg)
        finally:
            self.routing.end(leg)
            self.wake()

    def pull(self, leg: Leg, urls: Mapping[str, str], token: str | None, timeout: float, way: str) -> dict[str, str]:
        wanted = [{"url": url, "sha256": sha256, "size": self.blobs[sha256].size} for sha256, url in urls.items()]
        arguments = {"root": self.cargo.root, "wanted": wanted, "token": token, "timeout": timeout}
        results, offsets = self.sessions[leg.host].call(pulling.pull, arguments), self.routing.lacking[leg.host]
        for sha256, result in results.items():
            if result["outcome"] == STORED:
                self.count(way, self.blobs[sha256].size - offsets[sha256])
                self.routing.arrived(leg, sha256)
            else:
                offsets[sha256] = result["offset"]
        return {sha256: result["outcome"] for sha256, result in results.items()}

    def from_peer(self, leg: Leg, peer: str) -> None:
        offer = self.offers[peer]
        origin = f"{offer['address']}:{offer['port']}"
        urls = {sha256: f"http://{origin}/{sha256}" for sha256 in leg.hashes}
        for sha256, outcome in self.pull(leg, urls, offer["token"], PEER_SECONDS, "between hosts").items():
            if outcome == DAMAGED:
                say(f"{peer}: its stored copy of {self.blobs[sha256].name} is damaged, and is not used")
            if outcome in (DAMAGED, ABSENT):
                self.routing.distrust(peer, sha256)
            elif outcome == UNREACHABLE:
                self.routing.out_of_reach(leg.host, peer)
                say(f"{leg.host}: cannot reach {peer} at {origin}, so its files come another way")

    def from_mirror(self, leg: Leg) -> bool:
        blob = self.blobs[leg.hashes[0]]
        url = self.cargo.address(blob)
        if not url or urlsplit(url).netloc in self.dead_mirrors:
            return False
        outcome = self.pull(leg, {blob.sha256: url}, None, MIRROR_SECONDS, "from mirrors")[blob.sha256]
        if outcome != STORED:
            say(f"{leg.host}: {blob.name} is {outcome} at {urlsplit(url).netloc}, so the controller sends it")
        if outcome == UNREACHABLE:
            self.dead_mirrors.add(urlsplit(url).netloc)
        return outcome == STORED

    def from_controller(self, leg: Leg) -> None:
        blob = self.blobs[leg.hashes[0]]
        extent, offset = self.cargo.files.extents([blob])[blob.sha256], self.routing.lacking[leg.host][blob.sha256]
        session = self.sessions[leg.host]
        upload(session, self.cargo.root, blob, extent, offset, lambda sent: self.count("from the controller", sent))
        self.routing.arrived(leg, blob.sha256)
