"""The commands that plan a change and carry it out."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ocrfleet.cli.output import JsonOption, YesOption, print_json
from ocrfleet.cli.selection import BundleOption, DeviceOption, LimitOption, ServiceOption, chosen_hosts, chosen_services
from ocrfleet.errors import InputError
from ocrfleet.rollout.collector import collect_seldom
from ocrfleet.site.findings import checked_waivers

if TYPE_CHECKING:
    from ocrfleet.rollout.run import Run

WaiveOption = Annotated[list[str] | None, typer.Option(metavar="CHECK", help="Waive a check for this run.")]
RepinOption = Annotated[bool, typer.Option("--repin", help="Accept files that differ from their pins in fleet.lock.")]
DeepOption = Annotated[bool, typer.Option("--deep", help="Compare the hash of every file on the hosts.")]
TrialOption = Annotated[
    str | None, typer.Option(metavar="N|N%", help="Move only so many replicas to the new release, and hold there.")
]


def use_gevent() -> None:
    """Before pyinfra is imported: unpatched, its timeouts never fire and its hosts take turns."""
    from importlib import metadata

    from gevent import monkey

    # gevent looks for plugins 25 times, and each look reads every installed package's metadata.
    scan = metadata.entry_points
    metadata.entry_points = scan().select
    try:
        monkey.patch_all()
    finally:
        metadata.entry_points = scan


def planned(
    limit: Sequence[str] | None,
    service: Sequence[str] | None,
    waive: Sequence[str] | None,
    repin: bool,
    deep: bool,
    bundle: Path | None,
    trial: str | None = None,
    promote: bool = False,
) -> "Run":
    collect_seldom()
    use_gevent()
    from ocrfleet.cli import engine
    from ocrfleet.plan.trials.rules import Intent
    from ocrfleet.rollout.deploying import deploy_run, open_sources
    from ocrfleet.sitefile import load_site

    waived, intent = checked_waivers(waive or ()), Intent.of(trial, promote)
    site = load_site(check_flags="flags" not in waived)
    services = site.with_upstreams(chosen_services(site, service))
    hosts, sources = chosen_hosts(site, services, limit), open_sources(site, repin, bundle)
    return deploy_run(engine.connect(site, hosts), site, services, waived, sources, deep, intent)


def plan(
    limit: LimitOption = None,
    service: ServiceOption = None,
    waive: WaiveOption = None,
    repin: RepinOption = False,
    deep: DeepOption = False,
    bundle: BundleOption = None,
    trial: TrialOption = None,
    check: Annotated[bool, typer.Option("--check", help="Exit 3 if a deploy would change something.")] = False,
    json: JsonOption = False,
) -> None:
    """Run preflight and show what a deploy would do. Changes nothing."""
    result = planned(limit, service, waive, repin, deep, bundle, trial).plan
    from ocrfleet.plan.describe import as_json, as_text

    if json:
        print_json(as_json(result))
    else:
        print(as_text(result))
    if result.blocked or result.left_out or (result.faults and not result.changes):
        sys.exit(1)
    if check and result.changes:
        sys.exit(3)


def deploy(
    limit: LimitOption = None,
    service: ServiceOption = None,
    waive: WaiveOption = None,
    repin: RepinOption = False,
    deep: DeepOption = False,
    bundle: BundleOption = None,
    trial: TrialOption = None,
    yes: YesOption = False,
    json: JsonOption = False,
) -> None:
    """Bring the hosts to what the site file says, without losing a request."""
    run = planned(limit, service, waive, repin, deep, bundle, trial)
    from ocrfleet.cli import deploy_file, engine

    engine.carry_out(run, yes, json, deploy_file.own_file(run.fleet.file))


def promote(
    service: ServiceOption = None,
    waive: WaiveOption = None,
    bundle: BundleOption = None,
    yes: YesOption = False,
    json: JsonOption = False,
) -> None:
    """Finish a trial: move all other replicas to its release."""
    run = planned(None, service, waive, False, False, bundle, promote=True)
    from ocrfleet.cli import deploy_file, engine

    engine.carry_out(run, yes, json, deploy_file.own_file(run.fleet.file))


def rollback(
    limit: LimitOption = None,
    service: ServiceOption = None,
    waive: WaiveOption = None,
    yes: YesOption = False,
    json: JsonOption = False,
) -> None:
    """End a trial, or go back to the previous release. Deploys then refuse the release that was left."""
    use_gevent()
    from ocrfleet.cli import engine
    from ocrfleet.hardware.vendors import ACCELERATORS
    from ocrfleet.plan.rollback.planner import plan_rollback
    from ocrfleet.rollout.run import Run
    from ocrfleet.sitefile import load_fleet

    fleet, waived = load_fleet(), checked_waivers(waive or ())
    services = chosen_services(fleet, service)
    hosts = chosen_hosts(fleet, services, limit, gateways=False)
    state, survey = engine.look(fleet, hosts, services, ACCELERATORS)
    result = plan_rollback(fleet, survey, waived, named=bool(service))
    engine.carry_out(Run(state, fleet, survey, result, waived=waived), yes, json)


def restart(
    limit: LimitOption = None,
    service: ServiceOption = None,
    device: DeviceOption = None,
    waive: WaiveOption = None,
    yes: YesOption = False,
    json: JsonOption = False,
) -> None:
    """Restart replicas in waves, on the release that they have."""
    use_gevent()
    from ocrfleet.cli import engine
    from ocrfleet.plan.restart import plan_restart
    from ocrfleet.rollout.run import Run
    from ocrfleet.sitefile import load_fleet

    fleet, waived = load_fleet(), checked_waivers(waive or ())
    services = chosen_services(fleet, service)
    state, survey = engine.look(fleet, chosen_hosts(fleet, services, limit, gateways=False), services)
    result = plan_restart(fleet, survey, device or (), waived)
    if not result.changes:
        raise InputError("No replica matches. See ocrfleet status.")
    engine.carry_out(Run(state, fleet, survey, result, waived=waived), yes, json)


def remove(
    limit: LimitOption = None,
    service: ServiceOption = None,
    waive: WaiveOption = None,
    yes: YesOption = False,
    json: JsonOption = False,
) -> None:
    """Drain and uninstall. --limit and --service may name what the site file no longer has."""
    use_gevent()
    from ocrfleet.cli import engine
    from ocrfleet.cli.selection import hosts_to_clear
    from ocrfleet.plan.remove import plan_removal
    from ocrfleet.rollout.run import Run
    from ocrfleet.sitefile import load_fleet

    fleet, waived = load_fleet(), checked_waivers(waive or ())
    hosts = hosts_to_clear(fleet, limit)
    state, survey = engine.look(fleet, list(dict.fromkeys([*hosts, *fleet.gateways])), [])
    known = {*fleet.members, *(name for snapshot in survey.snapshots.values() for name in snapshot.services)}
    if unknown := set(service or ()) - known:
        raise InputError(f"There is no service {min(unknown)}. The services are {', '.join(sorted(known))}.")
    result = plan_removal(fleet, survey, hosts, service or ())
    engine.carry_out(Run(state, fleet, survey, result, waived=waived), yes, json)
