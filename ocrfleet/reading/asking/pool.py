"""Spreading pages over endpoints, and trying again when one fails."""

import random
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ocrfleet.errors import FleetError
from ocrfleet.reading.asking.bodies import AS_GIVEN, Sampling
from ocrfleet.reading.asking.client import Client, EndpointRefused, PageRefused, Reading, TryAgain, Unavailable
from ocrfleet.reading.asking.errand import Errand
from ocrfleet.reading.asking.judging import ABORTED, EMPTY, NOISE
from ocrfleet.reading.asking.replies import OverLimit, Unreachable
from ocrfleet.reading.pages import Page

# A page may be what kills the engines, so it reaches only so many.
ATTEMPTS = 6
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 10.0
# These speak against a replica more than against the page.
SYMPTOMS = frozenset([NOISE, ABORTED, EMPTY])


class Stopped(Exception):
    """The batch has ended, for a reason that another thread has."""


@dataclass(eq=False)
class PooledClient:
    client: Client
    weight: int
    busy: int = 0
    # Since its last success.
    failures: int = 0
    rests_until: float = 0.0


@dataclass
class Trail:
    """Where one page has had bad replies."""

    tried: set[PooledClient] = field(default_factory=set)
    suspect: set[PooledClient] = field(default_factory=set)
    # The replica behind each endpoint that is to be spared the page.
    avoid: dict[PooledClient, str] = field(default_factory=dict)

    def add(self, member: PooledClient, reading: Reading) -> None:
        is_symptom = not SYMPTOMS.isdisjoint(reading.faults)
        if reading.served_by and (is_symptom or member not in self.suspect):
            self.avoid[member] = reading.served_by
        self.tried.add(member)
        if is_symptom:
            self.suspect.add(member)


def pause(failures: int) -> float:
    return min(FIRST_PAUSE * 2.0 ** min(failures - 1, 10), LONGEST_PAUSE) * random.uniform(0.75, 1.25)


class Pool:
    def __init__(self, weights: Mapping[Client, int], wait: float, stop: threading.Event) -> None:
        """The pool gives up once attempts have failed for `wait` seconds with no success between them."""
        self._members = [PooledClient(client, max(weight, 1)) for client, weight in weights.items()]
        # All endpoints are asked alike.
        self.ask = self._members[0].client.ask
        self._wait, self._errand, self._lock = wait, Errand(stop), threading.Lock()
        # All three are since the last success.
        self._failures = 0
        self._failing_since: float | None = None
        self.trouble: str | None = None
        self.refusals: list[EndpointRefused] = []

    def for_errand(self, errand: Errand, wait: float) -> "Pool":
        """One that knows how busy the endpoints are as this one does, and stops or gives up by itself."""
        pool = Pool({self._members[0].client: 1}, wait, errand.stop)
        pool._members, pool._lock, pool._errand = list(self._members), self._lock, errand
        return pool

    def weigh(self) -> int:
        """Share the pages out as the endpoints have asked. Returns how many they want at once."""
        stated = [member.client.seats for member in self._members]
        for member, seats in zip(self._members, stated, strict=True):
            member.weight = seats or max(stated) or member.weight
        return sum(member.weight for member in self._members)

    def check(self, say: Callable[[str], None]) -> None:
        """Raise if there is no server at all. One that is there but not ready is waited for."""
        absent: list[TryAgain] = []
        faults: list[FleetError] = []

        def look(member: PooledClient) -> None:
            try:
                member.client.check()
            except EndpointRefused as error:
                self._drop(member, error)
            except TryAgain as error:
                absent.extend([error] if isinstance(error, Unreachable) else [])
                self._rest(member)
            except PageRefused:
                pass
            except FleetError as error:
                faults.append(error)

        threads = [threading.Thread(target=look, args=(member,), daemon=True) for member in self._members]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        if faults:
            raise faults[0]
        if len(absent) == len(self._members):
            raise (
                self.refusals[0] if self.refusals else FleetError(f"{absent[0]}. Check that it runs, and the network.")
            )
        for error in absent:
            say(f"{error}. It is tried again now and then.")

    def has_others(self, trail: Trail) -> bool:
        """Whether the page may yet reach a replica that has not seen it."""
        with self._lock:
            return any(each not in trail.tried or each in trail.avoid or each.weight > 1 for each in self._members)

    def read(self, page: Page, sampling: Sampling = AS_GIVEN, trail: Trail | None = None) -> Reading:
        """One reply, good or bad. PageRefused gives up this page, and any other FleetError the batch."""
        trail = trail or Trail()
        attempts = failures = 0
        member: PooledClient | None = None
        while True:
            member, asked_to_wait = self._take(member, trail), 0.0
            try:
                reading = member.client.read(page, sampling, trail.avoid.get(member), self._errand)
            except EndpointRefused as error:
                self._drop(member, error)
                continue
            except TryAgain as error:
                if self._errand.stop.is_set():
                    raise Stopped from None
                if isinstance(error, OverLimit):
                    asked_to_wait = min(error.seconds, self._wait) * random.uniform(1, 1.25)
                if isinstance(error, Unavailable):
                    # The replica that was avoided may be the only one left.
                    trail.avoid.pop(member, None)
                self._rest(member)
                self._endure(error)
                attempts += not isinstance(error, Unavailable)
                if attempts == ATTEMPTS:
                    raise PageRefused(f"{ATTEMPTS} attempts failed. At the last, {error}") from None
            else:
                self._answered(member, reading, trail)
                return reading
            finally:
                with self._lock:
                    member.busy -= 1
            failures += 1
            self._errand.stop.wait(max(pause(failures), asked_to_wait))

    def _answered(self, member: PooledClient, reading: Reading, trail: Trail) -> None:
        is_bad = bool(reading.faults) and not reading.doubt
        if is_bad:
            trail.add(member, reading)
            self._rest(member)
        with self._lock:
            self._failures, self._failing_since, self.trouble = 0, None, None
            if not is_bad:
                member.failures, member.rests_until = 0, 0.0

    def _take(self, last: PooledClient | None, trail: Trail) -> PooledClient:
        if self._errand.stop.is_set():
            raise Stopped
        with self._lock:
            if not self._members:
                raise self.refusals[0]
            now = time.monotonic()

            def load(each: PooledClient) -> tuple[bool, bool, bool, bool, float]:
                # One that has failed would draw every page, being idle. It gets one at a time until it reads again.
                shunned = each.rests_until > now or bool(each.failures and each.busy)
                # A page's attempts must not all be spent on the same broken endpoint.
                return each is last, each in trail.suspect, shunned, each in trail.tried, (each.busy + 1) / each.weight

            member = min(self._members, key=load)
            member.busy += 1
            return member

    def _rest(self, member: PooledClient) -> None:
        with self._lock:
            if member.rests_until <= time.monotonic():
                member.failures += 1
                member.rests_until = time.monotonic() + pause(member.failures)

    def _endure(self, error: TryAgain) -> None:
        with self._lock:
            self.trouble = str(error)
            self._failing_since = self._failing_since or time.monotonic()
            self._failures += 1
            # So few may all be one slow page's, which must not stop the others.
            is_general = isinstance(error, Unavailable) or self._failures > ATTEMPTS
            if is_general and time.monotonic() - self._failing_since > self._wait:
                raise FleetError(f"No page could be read for {self._wait:g} s: {error}. Run it again to go on.")

    def _drop(self, member: PooledClient, error: EndpointRefused) -> None:
        with self._lock:
            if member in self._members:
                self._members.remove(member)
                self.refusals.append(error)
