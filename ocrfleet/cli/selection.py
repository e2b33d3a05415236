"""The options that choose hosts, services, devices and sources."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from ocrfleet.errors import InputError
from ocrfleet.site.hostnames import host_name
from ocrfleet.site.model import Fleet
from ocrfleet.site.selection import matching

LimitOption = Annotated[
    list[str] | None, typer.Option(metavar="HOST", help="Only these hosts: a name, a glob, a service or 'gateways'.")
]
ServiceOption = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only these services.")]
DeviceOption = Annotated[list[int] | None, typer.Option(metavar="N", min=0, help="Only these devices.")]
BundleOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Take every pin and file from this bundle.")]
# With a ceiling, since timers overflow.
TimeoutOption = Annotated[float, typer.Option(min=0.1, max=100_000_000, help="Seconds to wait for a host.")]


def chosen_services(fleet: Fleet, names: Sequence[str] | None) -> list[str]:
    if unknown := set(names or ()) - fleet.members.keys():
        raise InputError(f"{fleet.file} has no service {min(unknown)}. It has {', '.join(fleet.members)}.")
    return [name for name in fleet.members if not names or name in names]


def patterns(limit: Sequence[str] | None) -> list[str]:
    return [pattern.strip() for word in limit or ["*"] for pattern in word.split(",")]


def chosen_hosts(
    fleet: Fleet, services: Sequence[str], limit: Sequence[str] | None, gateways: bool = True
) -> list[str]:
    named: dict[str, Sequence[str]] = {name: fleet.members[name] for name in services}
    if gateways and fleet.gateways:
        named["gateways"] = fleet.gateways
    return matching(patterns(limit), named)


def hosts_to_clear(fleet: Fleet, limit: Sequence[str] | None) -> list[str]:
    """A host that has left the site file must be named in full."""
    hosts: list[str] = []
    for pattern in patterns(limit):
        if pattern in (*fleet.members, "gateways") or set(pattern) & set("*?["):
            hosts += chosen_hosts(fleet, list(fleet.members), [pattern])
            continue
        try:
            hosts.append(host_name(pattern))
        except ValueError as error:
            raise InputError(f"--limit: {error}.") from None
    return list(dict.fromkeys(hosts))
