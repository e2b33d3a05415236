"""What each key has used: the proxies' log lines, added up and kept, since the journal forgets.

A resident unit adds them up now and then, and gives the totals to Prometheus through the proxies.
"""

from __future__ import annotations

import contextlib
import shutil
import signal
import socket
import sys
import time
from typing import Iterable

from .. import files, records, system
from ..layout import GATEWAY, HOST_FILE, PROXY_USER, USAGE_FILE, USAGE_SOCKET, Json, agent_link, proxy_unit
from . import comparison, gauges, proxy_log, replica, units

UNIT = "ocrfleet-usage.service"
ROUND_SECONDS = 30
FIGURES = ("requests", "pages", "errors", "seconds")


def add(totals: Json, line: str) -> None:
    request = proxy_log.parse(line)
    if request and request.payer != "-":
        figures = totals.setdefault(request.payer, dict.fromkeys(FIGURES, 0))
        figures["requests"] += 1
        figures["errors"] += not request.is_served
        figures["pages"] += request.pages
        figures["seconds"] = round(figures["seconds"] + request.milliseconds / 1000, 3)


def added(record: Json, entries: Iterable[Json]) -> Json:
    totals, cursor = record.get("keys", {}), record.get("cursor")
    for entry in entries:
        add(totals, str(entry.get("MESSAGE")))
        cursor = entry["__CURSOR"]
    return {"keys": totals, "cursor": cursor}


def collect() -> Json:
    """The totals and the cursor are in one file, so no crash counts a line twice."""
    with files.locked("usage"):
        record = records.read(USAGE_FILE)
        proxies = [proxy_unit(name) for name in (GATEWAY, *replica.service_names())]
        after = added(record, proxy_log.entries(proxies, record.get("cursor"), "--boot"))
        if after["keys"] and after["cursor"] != record.get("cursor"):
            # With a full disk, the same lines are read again.
            with contextlib.suppress(OSError):
                records.write(USAGE_FILE, after, 0o600)
        totals: Json = after["keys"]
        return totals


def current() -> Json:
    system.attempt(["journalctl", "--sync"], 10)
    return collect() if records.read(HOST_FILE) else {}


def metrics(totals: Json) -> str:
    return "".join(
        f"# TYPE ocrfleet_key_{figure}_total counter\n"
        + "".join(f'ocrfleet_key_{figure}_total{{key="{name}"}} {each[figure]}\n' for name, each in totals.items())
        for figure in FIGURES
    )


def answer(connection: socket.socket) -> None:
    with connection, contextlib.suppress(OSError):
        connection.settimeout(5)
        connection.recv(65536)
        body = metrics(collect()) + gauges.metrics()
        head = f"HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\nContent-Length: {len(body)}\r\n\r\n"
        connection.sendall((head + body).encode())


def run() -> None:
    """It ends when ocrfleet's program has changed, and systemd starts the new one."""
    link = agent_link(records.read(HOST_FILE)["root"])
    program = files.read_link(link)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    files.remove(USAGE_SOCKET)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(USAGE_SOCKET))
        shutil.chown(USAGE_SOCKET, PROXY_USER)
        listener.listen()
        listener.settimeout(ROUND_SECONDS)
        collected = time.monotonic()
        try:
            while files.read_link(link) == program:
                with contextlib.suppress(socket.timeout):
                    answer(listener.accept()[0])
                if time.monotonic() - collected >= ROUND_SECONDS:
                    collected = time.monotonic()
                    collect()
                    comparison.collect_all()
        finally:
            current()
            comparison.collect_all()


def start() -> None:
    units.start_resident(UNIT, "usage.run")


def stop() -> None:
    system.attempt(["systemctl", "stop", UNIT])
