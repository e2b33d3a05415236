"""What each key has used: the proxies' log lines, added up and kept, since the journal forgets.

A resident unit adds them up now and then, and gives the totals to Prometheus through the proxies.
"""

from __future__ import annotations

import contextlib
import json
import re
import shutil
import signal
import socket
import subprocess
import sys
from typing import Iterable

from .. import files, records, system
from ..layout import GATEWAY, HOST_FILE, PROXY_USER, USAGE_FILE, USAGE_SOCKET, Json, agent_link, proxy_unit
from . import replica, units

UNIT = "ocrfleet-usage.service"
ROUND_SECONDS = 30
FIGURES = ("requests", "pages", "errors", "seconds")
# The proxies' log-format. A request that is not counted there has the key "-".
LINE = re.compile(
    r"\S+ POST \S+ (?P<status>-?\d+) \S+ queued=(?P<queued>-?\d+) total=\+?(?P<total>-?\d+) \S+ "
    r"end=(?P<end>\S)\S key=(?P<name>\w\S*) pages=(?P<pages>\S+)"
)


def add(totals: Json, line: str) -> None:
    found = LINE.fullmatch(line)
    if not found:
        return
    # A client may hang up as soon as it has the whole reply, so only a break on our side is an error.
    is_served = found["status"].startswith("2") and found["end"] in "-C"
    # -1 is a request that never reached a server.
    queued = int(found["queued"])
    figures = totals.setdefault(found["name"], dict.fromkeys(FIGURES, 0))
    figures["requests"] += 1
    figures["errors"] += not is_served
    figures["pages"] += int(found["pages"]) if is_served and found["pages"].isdigit() else 0
    figures["seconds"] = round(
        figures["seconds"] + (max(int(found["total"]) - queued, 0) / 1000 if queued >= 0 else 0), 3
    )


def added(record: Json, entries: Iterable[Json]) -> Json:
    """With the journal's entries from the record's cursor on."""
    totals, cursor = record.get("keys", {}), record.get("cursor")
    for entry in entries:
        if entry["__CURSOR"] != record.get("cursor"):
            add(totals, str(entry.get("MESSAGE")))
        cursor = entry["__CURSOR"]
    return {"keys": totals, "cursor": cursor}


def collect() -> Json:
    """The totals and the cursor are in one file, so no crash counts a line twice."""
    with files.locked("usage"):
        record = records.read(USAGE_FILE)
        argv = ["journalctl", "--quiet", "--no-pager", "--output=json", "--output-fields=MESSAGE"]
        # Not --after-cursor, which some versions let skip a line when the cursor's own is gone.
        argv += [f"--cursor={record['cursor']}"] if record.get("cursor") else ["--boot"]
        argv += [f"_SYSTEMD_UNIT={proxy_unit(name)}" for name in (GATEWAY, *replica.service_names())]
        with subprocess.Popen(argv, stdout=subprocess.PIPE, env={"PATH": system.search_path()}) as journal:
            after = added(record, map(json.loads, journal.stdout or ()))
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
        body = metrics(collect())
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
        try:
            while files.read_link(link) == program:
                try:
                    answer(listener.accept()[0])
                except socket.timeout:
                    collect()
        finally:
            current()


def start() -> None:
    units.start_resident(UNIT, "usage.run")


def stop() -> None:
    system.attempt(["systemctl", "stop", UNIT])
