"""Our units' journal, for the controller."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import threading
from typing import Iterator

from .. import system
from ..errors import HostError
from ..layout import Json
from ..server import send

# The front asks every second.
POLL = re.compile(r'"GET /(?:health|metrics) HTTP/1\.[01]" 200')


def end_with_connection(reader: subprocess.Popen[bytes]) -> None:
    sys.stdin.buffer.read()
    reader.kill()
    os._exit(0)


def entries(units: list[str], options: list[str], polls: bool) -> Iterator[Json]:
    command = [system.which("journalctl") or "journalctl", "--no-pager", "--quiet", "--all", "--output=json", *options]
    pipe = subprocess.PIPE
    with subprocess.Popen([*command, *(f"--unit={unit}" for unit in units)], stdout=pipe, stderr=pipe) as reader:
        assert reader.stdout and reader.stderr
        if "--follow" in options:
            threading.Thread(target=end_with_connection, args=(reader,), daemon=True).start()
        try:
            for line in reader.stdout:
                entry = json.loads(line)
                message = entry.get("MESSAGE") or ""
                # Text that is not UTF-8, or has colour codes, comes as bytes.
                text = message if isinstance(message, str) else bytes(message).decode(errors="replace")
                if polls or not POLL.search(text):
                    unit = entry.get("UNIT") or entry.get("_SYSTEMD_UNIT") or ""
                    time = int(entry["__REALTIME_TIMESTAMP"]) / 1e6
                    yield {"time": time, "unit": unit, "text": text, "cursor": entry["__CURSOR"]}
            complaint = reader.stderr.read().decode(errors="replace").strip()
            # That is its answer to a pattern which matches no unit.
            if reader.wait() and "No data available" not in complaint:
                raise HostError(f"journalctl: {complaint}")
        finally:
            reader.kill()


def last(units: list[str], count: int, since: str | None = None, polls: bool = False) -> list[Json]:
    found: list[Json] = []
    for entry in entries(units, ["--reverse", *([f"--since={since}"] if since else [])], polls):
        if len(found) >= count:
            break
        found.append(entry)
    return found[::-1]


def follow(units: list[str], cursor: str | None, polls: bool) -> None:
    """Until the controller closes the connection."""
    start = [f"--after-cursor={cursor}", "--no-tail"] if cursor else ["--lines=0"]
    for entry in entries(units, ["--follow", *start], polls):
        send({"entry": entry})
