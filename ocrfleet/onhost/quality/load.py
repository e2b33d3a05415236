"""A closed loop of clients and its figures, for a replica on its host and for the fleet from the controller."""

from __future__ import annotations

import itertools
import math
import statistics
import threading
import time
from typing import Callable, NamedTuple, Sequence

from ..layout import Json

# What came of a request. Only the first counts as a page.
READ, ERROR, LOOP, CUT_OFF = "read", "error", "loop", "cut_off"
# A server that refuses at once must not be hammered.
PAUSE_AFTER_ERROR = 0.2
WARM_UP_PAGES, SAMPLES, SAMPLE_LENGTH = 3, 3, 2000


class Reply(NamedTuple):
    outcome: str
    # Or the error.
    text: str
    tokens: int = 0


class Request(NamedTuple):
    began: float
    ended: float
    reply: Reply


# It takes the client's number and the request's, and raises nothing.
Reader = Callable[[int, int], Reply]


class Tally:
    """Some clients, each of which asks again as soon as it has its answer.

    The window opens when each has had one answer, since the first requests all arrive together. The load stays on
    until those that began in the window are done, since they would otherwise end on an emptier server.
    """

    def __init__(self, read: Reader, clients: int, seconds: float, stopped: Callable[[], bool]) -> None:
        self.read, self.clients, self.seconds, self.stopped = read, clients, seconds, stopped
        self.lock, self.numbers = threading.Lock(), itertools.count()
        self.requests: list[Request] = []
        self.opened = math.inf
        self.arriving, self.measuring = set(range(clients)), set(range(clients))

    def client(self, me: int) -> None:
        while self.measuring and not self.stopped():
            began = time.monotonic()
            reply = self.read(me, next(self.numbers))
            ended = time.monotonic()
            with self.lock:
                text = reply.text[:300] if reply.outcome == ERROR else ""
                self.requests.append(Request(began, ended, reply._replace(text=text)))
                self.arriving.discard(me)
                if not self.arriving:
                    self.opened = min(self.opened, ended)
                if ended >= self.opened + self.seconds:
                    self.measuring.discard(me)
            if reply.outcome == ERROR:
                time.sleep(PAUSE_AFTER_ERROR)

    def run(self) -> Json:
        threads = [threading.Thread(target=self.client, args=(me,), daemon=True) for me in range(self.clients)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        return {"concurrency": self.clients, **figures(self.requests, self.opened, self.seconds)}


def percentile(ordered: Sequence[float], share: float) -> float | None:
    """By nearest rank, so that it is a time which some page took."""
    return round(ordered[math.ceil(share * len(ordered)) - 1], 4) if ordered else None


def figures(requests: Sequence[Request], opened: float, seconds: float) -> Json:
    """A page that straddles an edge adds to the rate the share of its time that lies inside the window."""
    closed = opened + seconds
    shares = [
        (max(0.0, min(each.ended, closed) - max(each.began, opened)) / max(each.ended - each.began, 1e-9), each.reply)
        for each in requests
        if each.reply.outcome == READ
    ]
    # By their start, since long requests are the likeliest to straddle an edge. No failure goes uncounted.
    times = sorted(r.ended - r.began for r in requests if r.reply.outcome == READ and opened <= r.began < closed)
    outcomes = [each.reply.outcome for each in requests]
    spread = statistics.stdev(times) / statistics.mean(times) / math.sqrt(len(times)) if len(times) > 1 else None
    return {
        "pages_per_second": round(sum(share for share, _ in shares) / seconds, 4),
        "tokens_per_second": round(sum(share * reply.tokens for share, reply in shares) / seconds, 1),
        # The rate's standard error, as a share of it.
        "noise": spread and round(spread, 4),
        "p50": percentile(times, 0.5),
        "p90": percentile(times, 0.9),
        "p99": percentile(times, 0.99),
        "pages": len(times),
        "requests": len(requests),
        "errors": outcomes.count(ERROR),
        "loops": outcomes.count(LOOP),
        "cut_off": outcomes.count(CUT_OFF),
        "first_error": next((each.reply.text for each in requests if each.reply.outcome == ERROR), None),
    }


def sweep(
    read: Reader, pages: int, levels: Sequence[int], seconds: float, stopped: Callable[[], bool] = lambda: False
) -> Json:
    """Warm up, which also gives the samples, then run a step at each concurrency."""
    replies: list[Reply] = []
    for number in range(WARM_UP_PAGES):
        if not stopped():
            replies.append(read(number, number))
    if not replies or all(reply.outcome == ERROR for reply in replies):
        return {"error": replies[0].text if replies else "it was interrupted"}
    samples = [
        {"page": page, "outcome": reply.outcome, "text": reply.text[:SAMPLE_LENGTH]}
        for page, reply in enumerate(replies[: min(pages, SAMPLES)])
    ]
    steps = []
    for clients in levels:
        steps.append(Tally(read, clients, seconds, stopped).run())
        if stopped():
            return {"error": "it was interrupted"}
        if steps[-1]["errors"] == steps[-1]["requests"]:
            return {"steps": steps, "samples": samples, "error": steps[-1]["first_error"]}
    return {"steps": steps, "samples": samples}
