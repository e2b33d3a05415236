"""The lines that the proxies log for requests."""

from __future__ import annotations

import json
import re
import subprocess
from typing import Iterable, Iterator, NamedTuple

from .. import system
from ..layout import Json

# The log-format in the proxies' template.
LINE = re.compile(
    r"\S+ POST \S+ (?P<status>-?\d+) (?P<server>\S+) queued=(?P<queued>-?\d+) total=\+?(?P<total>-?\d+) \S+ "
    r"end=(?P<end>\S)\S key=(?P<name>\S+) pages=(?P<pages>\S+)"
)


class Request(NamedTuple):
    # BACKEND/SERVER.
    server: str
    # The name of its key, or "-" if it is counted where it entered the fleet.
    payer: str
    is_served: bool
    # Whether its client hung up before the reply began.
    is_abandoned: bool
    pages: int
    # From its leaving the queue to the end of its reply.
    milliseconds: int


def parse(line: str) -> Request | None:
    found = LINE.fullmatch(line)
    if not found:
        return None
    # A client may hang up as soon as it has the whole reply, so only a break on our side is an error.
    is_served = found["status"].startswith("2") and found["end"] in "-C"
    # -1 is a request that never reached a server.
    queued = int(found["queued"])
    return Request(
        server=found["server"],
        payer=found["name"],
        is_served=is_served,
        is_abandoned=found["end"] == "C" and not is_served,
        pages=int(found["pages"]) if is_served and found["pages"].isdigit() else 0,
        milliseconds=max(int(found["total"]) - queued, 0) if queued >= 0 else 0,
    )


def after(cursor: str | None, found: Iterable[Json]) -> Iterator[Json]:
    return (entry for entry in found if entry["__CURSOR"] != cursor)


def entries(units: Iterable[str], cursor: str | None, beginning: str) -> Iterator[Json]:
    """The journal's entries after `cursor`. With none, `beginning` is journalctl's option for where to start."""
    argv = ["journalctl", "--quiet", "--no-pager", "--output=json", "--output-fields=MESSAGE"]
    # Not --after-cursor, which some versions let skip a line when the cursor's own is gone.
    argv += [f"--cursor={cursor}" if cursor else beginning, *(f"_SYSTEMD_UNIT={unit}" for unit in units)]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, env={"PATH": system.search_path()}) as journal:
        yield from after(cursor, map(json.loads, journal.stdout or ()))
