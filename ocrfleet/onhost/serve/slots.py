"""Whose turn it is to start: one engine first to warm the compile cache, then a few at a time, one to a card."""

from __future__ import annotations

import re
from pathlib import Path

from .. import files, records, system
from ..layout import RUN, SERVICES, Json
from .replica import LocalReplica

AT_ONCE = 4
STARTING = RUN / "starting.d"
# A driver may take seconds to free a dead engine's memory.
FREE_SECONDS, SLACK_MIB = 60, 512


def warm_file(replica: LocalReplica) -> Path:
    return SERVICES / replica.service / "warm.json"


def cache_key(settings: Json) -> str:
    return f"{settings['runtime']} {settings['weights']}"


def may_start(mine: Json, others: list[Json], warm: bool) -> bool:
    if len(others) >= AT_ONCE or any(other["card"] == mine["card"] for other in others):
        return False
    return warm or all(other["cache"] != mine["cache"] for other in others)


def take(replica: LocalReplica, settings: Json) -> bool:
    mine = {"card": [settings["accelerator"], settings["card"]], "cache": cache_key(settings)}
    with files.locked("slots"):
        others = [records.read(path) for path in files.children(STARTING) if path.name != replica.unit]
        if not may_start(mine, others, mine["cache"] in records.read(warm_file(replica)).get("caches", [])):
            return False
        records.write(STARTING / replica.unit, mine)
    return True


def give_back(replica: LocalReplica) -> None:
    with files.locked("slots"):
        files.remove(STARTING / replica.unit)


def mark_warm(replica: LocalReplica, settings: Json) -> None:
    with files.locked("slots"):
        caches = records.read(warm_file(replica)).get("caches", [])
        if cache_key(settings) not in caches:
            records.write(warm_file(replica), {"caches": [*caches[-7:], cache_key(settings)]})


def memory_used(settings: Json, outputs: dict[str, str], timeout: float) -> int | None:
    """MiB in use on the device, read as the accelerator's module on the controller said to. `outputs` is a cache."""
    gauge = settings.get("memory_gauge")
    if not gauge:
        return None
    tool = gauge["argv"][0]
    if tool not in outputs:
        outputs[tool] = system.attempt(gauge["argv"], timeout)[1]
    match = re.search(gauge["pattern"], outputs[tool], re.MULTILINE)
    return int(match.group(1)) if match else None


def wait_for_memory(replica: LocalReplica, settings: Json) -> None:
    """Wait until the device is as empty as before the last start or, where replicas share it, has room for this one."""
    idle = settings.get("others_mib") or replica.live.get("idle_mib")
    readings = []

    def is_free() -> bool:
        readings.append(memory_used(settings, {}, 30))
        return idle is None or (readings[-1] or 0) <= idle + SLACK_MIB

    system.wait_until(is_free, FREE_SECONDS, 1)
    replica.note(idle_mib=readings[-1])
