"""drain and undrain."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

import typer

from ocrfleet.cli.output import YesOption, confirm, end_with
from ocrfleet.cli.selection import (
    DeviceOption,
    ServiceOption,
    chosen_hosts,
    chosen_services,
)
from ocrfleet.errors import FleetError, InputError
from ocrfleet.onhost.layout import is_among
from ocrfleet.site.findings import Finding

if TYPE_CHECKING:
    from ocrfleet.state.snapshot import Installation

HostsArgument = Annotated[list[str], typer.Argument(help="Hosts or globs. HOST:DEVICE is one card.")]
# An engine may take this long to start, or a switch that holds the host's lock to end.
START_SECONDS = 3600


def cards(words: list[str], devices: list[int] | None, service: list[str] | None) -> dict[str, list[int]]:
    """Each host's devices. An empty list is all of them."""
    from ocrfleet.sitefile import load_fleet

    fleet = load_fleet()
    wanted: dict[str, list[list[int]]] = {}
    for word in words:
        pattern, _, number = word.rpartition(":") if word.count(":") == 1 else (word, "", "")
        if word.count(":") == 1 and not number.isdecimal():
            raise InputError(f"{word}: a card is HOST:NUMBER, as in {pattern}:0.")
        numbers = [*(devices or ()), *([int(number)] if number else ())]
        for host in chosen_hosts(fleet, chosen_services(fleet, service), [pattern], gateways=False):
            wanted.setdefault(host, []).append(numbers)
    return {host: sorted({n for each in lists for n in each}) if all(lists) else [] for host, lists in wanted.items()}


def change_pool(verb: str, wanted: Mapping[str, list[int]], service: list[str] | None, yes: bool, **more: str) -> None:
    from ocrfleet.onhost.serve import draining
    from ocrfleet.plan.preflight.ownership import find_strangers
    from ocrfleet.rollout.controller import other_hosts, own_key_hash
    from ocrfleet.sitefile import load_fleet
    from ocrfleet.ssh import remote
    from ocrfleet.ssh.installations import read_installations
    from ocrfleet.ssh.program import deployer_name

    fleet = load_fleet()
    found, failures = read_installations(fleet, wanted, fleet.ssh.timeout)
    elsewhere = other_hosts(fleet, wanted)
    if strangers := find_strangers(fleet.name, own_key_hash(fleet), found, elsewhere):
        raise FleetError("\n".join(str(Finding(*each)) for each in strangers.items()))

    def stays_ready(host: str, name: str, installation: "Installation") -> bool:
        replicas = installation.service(name).replicas
        return any(each.ready and not (host in wanted and is_among(n, wanted[host])) for n, each in replicas.items())

    for host, installation in found.items():
        services = {name: each for name, each in installation.services.items() if not service or name in service}
        present = {number for each in services.values() for number in each.replicas}
        if (missing := set(wanted[host]) - present) or not present:
            which = f" on device {min(missing)}" if missing else ""
            raise InputError(f"{host} has no replica{which}. See ocrfleet status.")
        print(f"{verb} {host} device {', '.join(map(str, wanted[host] or sorted(present)))}", file=sys.stderr)
        for name in services if verb == "drain" else ():
            if stays_ready(host, name, installation):
                continue
            pool = {**elsewhere(), **found} if fleet.gateways else {}
            if not any(stays_ready(other, name, each) for other, each in pool.items()):
                print(f"Downtime: {name} on {host} will answer 503.", file=sys.stderr)
    if found and not yes:
        confirm()

    def change(host: str) -> object:
        arguments = {"services": service or [], "devices": wanted[host], "by": deployer_name(), **more}
        return remote.call(
            fleet, host, draining.drain if verb == "drain" else draining.undrain, arguments, fleet.ssh.timeout
        )

    failures |= remote.on_hosts(found, change, 2 * fleet.rollout.drain_timeout + START_SECONDS)[1]
    end_with(failures)


def drain(
    hosts: HostsArgument,
    device: DeviceOption = None,
    service: ServiceOption = None,
    reason: Annotated[str, typer.Option(help="Shown by status.")] = "",
    yes: YesOption = False,
) -> None:
    """Take cards or hosts out of the pool once their requests are done. They stay out across deploys and reboots."""
    change_pool("drain", cards(hosts, device, service), service, yes, reason=reason)


def undrain(
    hosts: HostsArgument, device: DeviceOption = None, service: ServiceOption = None, yes: YesOption = False
) -> None:
    """Gate drained or quarantined replicas, and let them back in."""
    change_pool("undrain", cards(hosts, device, service), service, yes)
