"""logs and history."""

import json as jsonlib
import re
import threading
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any

import typer

from ocrfleet.cli.output import JsonOption, end_with, print_errors, print_json, print_table
from ocrfleet.cli.selection import (
    DeviceOption,
    LimitOption,
    ServiceOption,
    TimeoutOption,
    chosen_hosts,
    chosen_services,
)
from ocrfleet.onhost.layout import MOST_PER_DEVICE, is_among, replica_unit, replicas_on

LinesOption = Annotated[int, typer.Option("--lines", "-n", min=0, help="How many of the latest.")]
# A log holds what clients sent, which must not steer the terminal.
CONTROLS = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def unit_patterns(services: Sequence[str] | None, devices: Sequence[int] | None) -> list[str]:
    names = services or ["*"]
    if devices:
        numbers = [number for number in replicas_on(devices, MOST_PER_DEVICE) if is_among(number, devices)]
        return [replica_unit(name, number) for name in names for number in numbers]
    return (
        [f"ocrfleet-{name}{rest}" for name in names for rest in ("@*", "-front*", "-switch@*")]
        if services
        else ["ocrfleet-*"]
    )


def logs(
    hosts: Annotated[list[str] | None, typer.Argument(help="Hosts or globs. Default: all.")] = None,
    limit: LimitOption = None,
    service: ServiceOption = None,
    device: DeviceOption = None,
    lines: LinesOption = 100,
    since: Annotated[str | None, typer.Option(help='As for journalctl, such as "1 hour ago".')] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on with new lines.")] = False,
    polls: Annotated[bool, typer.Option("--polls", help="Show health checks too.")] = False,
    timeout: TimeoutOption = 15,
    json: JsonOption = False,
) -> None:
    """Show the logs of replicas and proxies, merged by time."""
    from ocrfleet.onhost.probe import logs as journal
    from ocrfleet.sitefile import load_fleet
    from ocrfleet.ssh import remote

    fleet = load_fleet()
    names = chosen_hosts(fleet, chosen_services(fleet, service), [*(hosts or ()), *(limit or ())])
    common, printing = {"units": unit_patterns(service, device), "polls": polls}, threading.Lock()

    def show(host: str, entry: Mapping[str, Any]) -> None:
        time = datetime.fromtimestamp(entry["time"]).astimezone().isoformat(timespec="milliseconds")
        unit = entry["unit"].removeprefix("ocrfleet-").removesuffix(".service")
        row = {"time": time, "host": host, "unit": unit, "text": CONTROLS.sub("", entry["text"])}
        with printing:
            print(jsonlib.dumps(row, ensure_ascii=False) if json else " ".join(row.values()), flush=True)

    def latest(host: str) -> list[dict[str, Any]]:
        return list(remote.call(fleet, host, journal.last, {**common, "count": lines, "since": since}, timeout))

    def stream(host: str) -> None:
        cursor = found[host][-1]["cursor"] if found[host] else None
        remote.call(
            fleet, host, journal.follow, {**common, "cursor": cursor}, timeout, lambda m: show(host, m["entry"])
        )

    found, errors = remote.on_hosts(names, latest, timeout)
    merged = sorted(((host, entry) for host in found for entry in found[host]), key=lambda pair: pair[1]["time"])
    for host, entry in merged[max(0, len(merged) - lines) :]:
        show(host, entry)
    if follow:
        print_errors(errors)
        errors = remote.on_hosts(found, stream, None)[1] or errors
    end_with(errors)


def history(
    limit: LimitOption = None,
    service: ServiceOption = None,
    lines: LinesOption = 50,
    timeout: TimeoutOption = 15,
    json: JsonOption = False,
) -> None:
    """Show who changed what, from the hosts' audit logs."""
    from ocrfleet.onhost import audit
    from ocrfleet.sitefile import load_fleet
    from ocrfleet.ssh import remote

    fleet = load_fleet()
    names = chosen_hosts(fleet, chosen_services(fleet, service), limit, gateways=not service)
    found, errors = remote.on_hosts(
        names, lambda h: remote.call(fleet, h, audit.last, {"count": lines}, timeout), timeout
    )
    events = sorted(({"host": host, **event} for host in found for event in found[host]), key=lambda e: e["time"])
    events = [event for event in events if not service or event.get("service") in (None, *service)]
    events = events[max(0, len(events) - lines) :]
    if json:
        print_json({"events": events})
    else:
        main = ("time", "host", "by", "event")
        rest = [
            " ".join(f"{k}={v}" for k, v in event.items() if k not in main and v not in (None, "")) for event in events
        ]
        rows = [[*map(event.get, main), details] for event, details in zip(events, rest, strict=True)]
        print_table([*(key.upper() for key in main), "DETAILS"], rows)
    end_with(errors)
