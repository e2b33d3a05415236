"""`status` for people: a few lines for what is well, and then what needs attention."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ocrfleet.console.grouping import grouped, ranged
from ocrfleet.console.printable import blanked

WIDTH = 80
# With these, a healthy fleet of any size stays under 16 lines.
MOST_SERVICES, MOST_RELEASES = 4, 2
Row = Mapping[str, Any]


def wrapped(text: str) -> list[str]:
    return textwrap.wrap(blanked(text), WIDTH, subsequent_indent="    ", break_on_hyphens=False)


def fitted(text: str) -> str:
    return blanked(text if len(text) <= WIDTH else f"{text[: WIDTH - 3]}...")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def service_lines(name: str, replicas: Sequence[Row], links: Sequence[Row]) -> Iterator[str]:
    ready, hosts = sum(each["state"] == "ready" for each in replicas), len({each["host"] for each in replicas})
    releases = sorted({each["release"] for each in replicas if each["release"]})
    on = ", ".join(releases) if len(releases) <= MOST_RELEASES else counted(len(releases), "release")
    yield fitted(f"{name}: {ready} of {len(replicas)} ready on {counted(hosts, 'host')}, release {on}")
    if links:
        yield fitted(f"  url    {links[0]['url']}" + (f" and {len(links) - 1} more" if links[1:] else ""))
        yield fitted(f"  model  {links[0]['model']}")


def trial_lines(trial: Row) -> Iterator[str]:
    def share(count: int | None, side: Row) -> str:
        return "-" if count is None else f"{count} ({count / side['requests']:.1%})" if side["requests"] else str(count)

    def seconds(value: float | None) -> str:
        return "-" if value is None else f"{value:.2f} s"

    def line(*cells: object) -> str:
        widths = (7, 12, 8, 8, 11, 8, 8, 0)
        return fitted(" ".join(str(cell).ljust(width) for cell, width in zip(cells, widths, strict=True)).rstrip())

    yield f"Trial of {trial['service']}, since {trial['since']}:"
    yield line("", "RELEASE", "REPLICAS", "REQUESTS", "ERRORS", "MEDIAN", "95%", "CUT OFF")
    for name in ("running", "trial"):
        side = trial[name]
        counts = side["replicas"], side["requests"], share(side["errors"], side)
        times = seconds(side["p50"]), seconds(side["p95"])
        yield line(name, next(iter(side["releases"]), "-"), *counts, *times, share(side["cut_off"], side))
    yield "Finish it with ocrfleet promote, or end it with ocrfleet rollback."


def replica_troubles(replicas: Sequence[Row]) -> list[tuple[str, str]]:
    """A host's replicas that have the same trouble share a line."""
    alike: dict[tuple[str, str, str, str | None], list[str]] = {}
    for each in replicas:
        if each["state"] != "ready" or each["error"]:
            alike.setdefault((each["host"], each["service"], each["state"], each["error"]), []).append(
                str(each["replica"])
            )
    return [
        (host, f"{host} {service} device {', '.join(numbers)}: {state}" + (f": {error}" if error else ""))
        for (host, service, state, error), numbers in alike.items()
    ]


def attention(replicas: Sequence[Row], troubles: Sequence[tuple[str, str]]) -> list[str]:
    return [line for text in grouped([*replica_troubles(replicas), *troubles]) for line in wrapped(text)]


def summary(
    links: Sequence[Row], replicas: Sequence[Row], trials: Sequence[Row], troubles: Sequence[tuple[str, str]]
) -> Iterator[str]:
    names = list(dict.fromkeys(each["service"] for each in replicas))
    for name in names[:MOST_SERVICES]:
        own = [[each for each in rows if each["service"] == name] for rows in (replicas, links)]
        yield from service_lines(name, *own)
    if rest := [each for each in replicas if each["service"] in names[MOST_SERVICES:]]:
        ready = sum(each["state"] == "ready" for each in rest)
        yield fitted(f"{ready} of {len(rest)} ready in the other services: {ranged(names[MOST_SERVICES:])}")
    for trial in trials:
        yield from ["", *trial_lines(trial)]
    if lines := attention(replicas, troubles):
        yield from ["", "Needs attention:", *lines]
    elif replicas:
        yield "All is well. For every URL and replica: ocrfleet status --all"
