"""The options that choose hosts, services, devices and sources."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ocrfleet.errors import FleetError, InputError
from ocrfleet.site.hostnames import host_name
from ocrfleet.site.model import Fleet
from ocrfleet.site.selection import matching

if TYPE_CHECKING:
    from ocrfleet.state.snapshot import Installation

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


def own_installations(fleet: Fleet) -> "tuple[dict[str, Installation], dict[str, str]]":
    """What all hosts say, and why the others are silent. A host of another site is refused."""
    from ocrfleet.plan.preflight.ownership import find_strangers
    from ocrfleet.rollout.controller import own_key_hash
    from ocrfleet.site.findings import Finding
    from ocrfleet.ssh.installations import read_installations

    found, silent = read_installations(fleet, fleet.all_hosts, fleet.ssh.timeout)
    if strangers := find_strangers(fleet.name, own_key_hash(fleet), found, dict):
        raise FleetError("\n".join(str(Finding(*each)) for each in strangers.items()))
    return found, silent
