"""Sending pages to engines as a benchmark's load. Nothing is written to the host."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import re
import resource
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import Callable, Sequence, Tuple

from .. import lease
from ..errors import HostError
from ..layout import Json
from ..serve.replica import ASIDE, IN, LocalReplica
from . import gate, load, scoring

# Where a request's body takes a new id each time, so that vLLM has the image in none of its caches.
FRESH = "@ocrfleet-fresh-id@"
TOKEN_LIMIT = re.compile(rb'^\{"max_tokens": \d+, ')
PAGE_SECONDS = 600
# From a client's number and a body to the status and the answer. It raises OSError when there is none.
Post = Callable[[int, bytes], Tuple[int, str]]
# The bodies of an experiment, which lasts as long as this process.
_kept: list[str] = []


def reply_to(status: int, content: str) -> load.Reply:
    try:
        text, capped = gate.answer(status, content)
    except HostError:
        return load.Reply(load.ERROR, f"HTTP {status}: {content[:300]}")
    # JSON can hold half of a surrogate pair, and a report cannot.
    text = text.encode(errors="replace").decode()
    tokens = (json.loads(content).get("usage") or {}).get("completion_tokens") or 0
    return load.Reply(load.LOOP if scoring.loops(text) else load.CUT_OFF if capped else load.READ, text, tokens)


def reader(post: Post, bodies: Sequence[str]) -> load.Reader:
    """The bodies are ready-made, so that the load costs its sender little."""
    pieces = [body.encode().split(FRESH.encode()) for body in bodies]

    def read(client: int, number: int) -> load.Reply:
        page, fresh = pieces[number % len(pieces)], uuid.uuid4().hex.encode()
        try:
            status, content = post(client, fresh.join(page))
            if status == 400 and "max_tokens" in content:
                # The page leaves less of the model's context than the limit. With none, the server takes what is left.
                page[0] = TOKEN_LIMIT.sub(b"{", page[0])
                status, content = post(client, fresh.join(page))
            return reply_to(status, content)
        except (OSError, http.client.HTTPException, ValueError, AttributeError, TypeError) as error:
            return load.Reply(load.ERROR, str(error) or type(error).__name__)

    return read


def post_to(port: int, path: str) -> Post:
    headers = gate.own_headers()

    def post(client: int, body: bytes) -> tuple[int, str]:
        # A new connection each time: an idle one would hold up a drain.
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PAGE_SECONDS)) as connection:
            connection.request("POST", path, body, headers)
            response = connection.getresponse()
            return response.status, response.read().decode(errors="replace")

    return post


def allow_connections() -> None:
    """The usual limit of 1,024 open files is too few for 16 replicas with 64 clients each."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65535), most))


def measure(
    card: Sequence[LocalReplica],
    path: str,
    bodies: Sequence[str],
    levels: list[int],
    seconds: float,
    stopped: Callable[[], bool],
) -> Json:
    """The clients are divided between the replicas of `card`."""
    starts = {each: each.live for each in card}
    if any(start.get("stage") not in (IN, ASIDE) for start in starts.values()):
        return {"error": "it is not running"}
    allow_connections()
    posts = [post_to(start["port"], path) for start in starts.values()]
    read = reader(lambda client, body: posts[client % len(posts)](client, body), bodies)

    def gone() -> Json | None:
        """Our load must not keep a replica from draining."""
        for each, start in starts.items():
            live = each.live
            if live.get("start") != start.get("start") or live.get("stage") not in (IN, ASIDE):
                return {"error": live.get("error") or "it was stopped while it was measured"}
        return None

    result = load.sweep(read, len(bodies), levels, seconds, lambda: stopped() or bool(gone()))
    return gone() or result


def replicas(
    service: str, devices: list[int], path: str, bodies: list[str], levels: list[int], seconds: float
) -> list[Json]:
    """All at once, since that is how they share the host's processors when they serve."""
    hung_up = threading.Event()

    def watch() -> None:
        while os.read(sys.stdin.fileno(), 4096):
            pass
        hung_up.set()

    def one(device: int) -> Json:
        return measure([LocalReplica(service, device)], path, bodies, levels, seconds, hung_up.is_set)

    threading.Thread(target=watch, daemon=True).start()
    with ThreadPoolExecutor(len(devices)) as threads:
        return list(threads.map(one, devices))


def keep(bodies: list[str]) -> None:
    _kept[:] = bodies


def in_experiment(
    service: str, devices: list[int], path: str, levels: list[int], seconds: float, timeout: float
) -> Json:
    """With the bodies that were kept, until the lease's holder hangs up or has been silent for `timeout`."""
    card = [LocalReplica(service, device) for device in devices]
    return measure(card, path, _kept, levels, seconds, lambda: lease.silence() > timeout)
