"""The site's own pages: how the running release reads them, and whether a canary reads them worse.

A model that samples reads a page differently each time. So the canary's best of several tries is held against the
running release's worst.
"""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Callable

from .. import files, records
from ..errors import HostError
from ..layout import Json
from ..serve.replica import LocalReplica
from . import gate, scoring

BASELINE_READINGS, TRIES = 3, 5
# Edits that never count, so that a short page has some room.
SLACK_EDITS, SLACK_SECONDS = 2, 1


def read(settings: Json, page: Json) -> Json:
    """Without a prompt in `ask`, each release is asked in its own way."""
    began = time.monotonic()
    text, capped = gate.read({**settings, "gate": {**settings["gate"], **page["ask"]}}, page["image"])
    return {"text": text, "loops": capped or scoring.loops(text), "seconds": time.monotonic() - began}


def baseline(service: str, device: int, page: Json) -> list[Json]:
    """The first reading is made alone, since it is the one that is timed."""
    settings = LocalReplica(service, device).settings
    first = read(settings, page)
    with ThreadPoolExecutor() as threads:
        return [first, *threads.map(lambda _: read(settings, page), range(BASELINE_READINGS - 1))]


def stage(service: str, device: int, number: int, page: Json) -> None:
    """In memory, and for root alone."""
    folder = LocalReplica(service, device).golden_folder
    if number == 0:
        files.remove(folder)
        folder.parent.mkdir(exist_ok=True)
        folder.mkdir(mode=0o700)
    records.write(folder / "pages" / f"{number:04}.json", page, 0o600)


def fault_in(page: Json, reading: Json, limits: Json) -> str | None:
    """How one reading is worse than all of the baseline's."""
    if all(each["loops"] for each in page["baseline"]):
        return None
    if reading["loops"]:
        return None if any(each["loops"] for each in page["baseline"]) else "it loops or is cut off"
    now, before = scoring.plain(reading["text"]), [scoring.plain(each["text"]) for each in page["baseline"]]
    if page["expected"] is not None:
        wanted = scoring.plain(page["expected"])
        edits, worst = scoring.distance(wanted, now), max(scoring.distance(wanted, each) for each in before)
        length = max(len(wanted), 1)
        if edits > worst + max(SLACK_EDITS, limits["max_worse"] * length):
            return f"error rate {edits / length:.2f}, was {worst / length:.2f}"
        return None
    edits, noise = (
        min(scoring.distance(each, now) for each in before),
        max(scoring.distance(before[0], each) for each in before),
    )
    length = max(len(before[0]), 1)
    if edits > noise + max(SLACK_EDITS, limits["max_difference"] * length):
        return f"{edits / length:.0%} of its text differs"
    return None


def allowance(pages: list[Json]) -> int:
    """Pages that may come out worse: none, unless the running release is seen to sample."""
    samples = any(len({scoring.plain(each["text"]) for each in page["baseline"]}) > 1 for page in pages)
    return (len(pages) + 5) // 10 if samples else 0


def slowness(pages: list[Json], seconds: list[float], limits: Json) -> str | None:
    before = sum(page["baseline"][0]["seconds"] for page in pages)
    if limits["max_slowdown"] and sum(seconds) > limits["max_slowdown"] * before + SLACK_SECONDS:
        return f"they take {sum(seconds):.1f} s, and took {before:.1f} s"
    return None


def compare(pages: list[Json], limits: Json, reader: Callable[[Json], Json]) -> tuple[list[Json], str | None]:
    """The pages that came out worse, and why the canary fails, if it does."""
    worse, seconds, allowed = [], [], allowance(pages)
    for page in pages:
        for _ in range(TRIES):
            reading = reader(page)
            fault = fault_in(page, reading, limits)
            if not fault:
                break
        seconds.append(reading["seconds"])
        if fault:
            worse.append(
                {"name": page["name"], "fault": fault, "before": page["baseline"][0]["text"], "now": reading["text"]}
            )
        if len(worse) > allowed:
            return worse, "; ".join(f"{each['name']}: {each['fault']}" for each in worse)
    if slowness(pages, seconds, limits):
        # An engine that has just started may still have been compiling for these sizes.
        seconds = [min(first, reader(page)["seconds"]) for page, first in zip(pages, seconds)]
    return [], slowness(pages, seconds, limits)


def examine(replica: LocalReplica, settings: Json, limits: Json) -> None:
    """The error goes into logs, so the pages' text is kept apart for `collect`."""
    pages = [records.read(path) for path in files.children(replica.golden_folder / "pages")]
    worse, fault = compare(pages, limits, lambda page: read(settings, page))
    if fault:
        records.write(replica.golden_folder / "worse.json", {"pages": worse}, 0o600)
        raise HostError(f"it reads the golden pages worse than the running release: {fault}")


def collect(service: str, device: int) -> list[Json]:
    folder = LocalReplica(service, device).golden_folder
    worse: list[Json] = records.read(folder / "worse.json").get("pages", [])
    files.remove(folder)
    return worse
