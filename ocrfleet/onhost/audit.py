"""The host's own account of who changed what: one JSON object a line."""

from __future__ import annotations

import contextlib
import json
import os
import time

from .layout import AUDIT_LOG, FORMAT


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def record(event: str, **details: object) -> None:
    line = json.dumps({"format": FORMAT, "time": now(), "event": event, **details}) + "\n"
    # A full disk must not stop a revert.
    with contextlib.suppress(OSError):
        descriptor = os.open(AUDIT_LOG, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        with open(descriptor, "w", encoding="utf-8") as log:
            log.write(line)
