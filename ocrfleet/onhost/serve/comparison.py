"""While a trial is open: what the replicas of each release have served, from the front's log and the engines."""

from __future__ import annotations

import contextlib
import math
import re
import time
from pathlib import Path

from .. import files, records
from ..layout import SERVICES, Json, proxy_unit, release_of
from . import proxy_log, replica
from .replica import ASIDE, IN, LEAVING, LocalReplica

# Each bucket of latency ends this much later than the one before.
STEP = 1.05
SERVER = re.compile(r"replicas/(?:replica|spare)(\d+)")
CUT_OFF = re.compile(rb'^vllm:request_success_total\{[^}]*finished_reason="length"[^}]*\} (\S+)', re.MULTILINE)


def bucket_of(milliseconds: int) -> int:
    return round(math.log(max(milliseconds, 1), STEP))


def seconds_of(bucket: int) -> float:
    return STEP**bucket / 1000


def record_file(service: str) -> Path:
    return SERVICES / service / "comparison.json"


def figures_of(record: Json, release: str) -> Json:
    figures: Json = record["releases"].setdefault(release, {"requests": 0, "errors": 0, "latency": {}})
    return figures


def add_request(record: Json, line: str, logged: float, running: dict[int, tuple[str, float]]) -> None:
    """`running` has each replica's release, and since when. What it served before that was another's."""
    request = proxy_log.parse(line)
    server = request and SERVER.fullmatch(request.server)
    if not request or not server or request.is_abandoned:
        return
    release, since = running.get(int(server.group(1)), ("", math.inf))
    if logged >= max(since, record["began"]):
        figures = figures_of(record, release)
        figures["requests"] += 1
        figures["errors"] += not request.is_served
        if request.is_served:
            bucket = str(bucket_of(request.milliseconds))
            figures["latency"][bucket] = figures["latency"].get(bucket, 0) + 1


def add_cut_off(record: Json, each: LocalReplica, is_first: bool) -> None:
    """An engine counts from its own start."""
    # Late, since HTTP is slow to import.
    import http.client

    from ..quality import gate

    live = each.live
    if live.get("stage") not in (IN, LEAVING, ASIDE) or not live.get("started"):
        return
    with contextlib.suppress(OSError, http.client.HTTPException):
        counts = CUT_OFF.findall(gate.request(live["port"], "/metrics", 3)[1])
        if counts:
            count = round(sum(map(float, counts)))
            start, seen = record["counted"].get(str(each.device), (live["start"], count if is_first else 0))
            figures = figures_of(record, release_of(live["started"]))
            figures["cut_off"] = figures.get("cut_off", 0) + count - (seen if start == live["start"] else 0)
            record["counted"][str(each.device)] = live["start"], count


def collect(service: str) -> Json:
    """By release. It starts afresh with each trial."""
    trial = records.read(SERVICES / service / "service.json").get("ledger", {}).get("trial")
    if not trial:
        return {}
    with files.locked("comparison"):
        record = records.read(record_file(service))
        is_first = record.get("since") != trial["since"]
        if is_first:
            record = {"since": trial["since"], "began": time.time(), "releases": {}, "counted": {}, "cursor": None}
        replicas = [each for each in replica.of_service(service) if each.current]
        running = {
            each.device: (release_of(each.current or ""), (each.folder / "current").lstat().st_mtime)
            for each in replicas
        }
        for entry in proxy_log.entries([proxy_unit(service)], record["cursor"], f"--since=@{int(record['began'])}"):
            add_request(record, str(entry.get("MESSAGE")), int(entry["__REALTIME_TIMESTAMP"]) / 1e6, running)
            record["cursor"] = entry["__CURSOR"]
        for each in replicas:
            add_cut_off(record, each, is_first)
        # With a full disk, the same lines are read again.
        with contextlib.suppress(OSError):
            records.write(record_file(service), record, 0o600)
        releases: Json = record["releases"]
        return releases


def collect_all() -> Json:
    return {service: collect(service) for service in replica.service_names()}


def begin(service: str, ledger: Json) -> None:
    records.update(SERVICES / service / "service.json", ledger=ledger)
    collect(service)
