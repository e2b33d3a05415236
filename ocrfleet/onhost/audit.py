"""The host's own account of who changed what: one JSON object a line."""

from __future__ import annotations

import collections
import contextlib
import json
import os
import time

from .layout import AUDIT_LOG, FORMAT, Json


def stamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def clock() -> int:
    return int(time.time())


def now() -> str:
    return stamp(time.time())


def record(event: str, **details: object) -> None:
    line = json.dumps({"format": FORMAT, "time": now(), "event": event, **details}) + "\n"
    # A full disk must not stop a revert.
    with contextlib.suppress(OSError):
        descriptor = os.open(AUDIT_LOG, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        with open(descriptor, "w", encoding="utf-8") as log:
            log.write(line)


def last(count: int) -> list[Json]:
    events = []
    with contextlib.suppress(FileNotFoundError), open(AUDIT_LOG, encoding="utf-8", errors="replace") as log:
        for line in collections.deque(log, count):
            # A crash or a full disk can cut a line short.
            with contextlib.suppress(ValueError):
                events.append({key: value for key, value in json.loads(line).items() if key != "format"})
    return events
