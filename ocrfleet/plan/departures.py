"""What a deploy takes away: devices, hosts, gateways and whole services."""

from collections.abc import Collection, Mapping

from ocrfleet.plan import upkeep
from ocrfleet.plan.model import Plan, Survey
from ocrfleet.plan.preflight.fit import Fit
from ocrfleet.plan.preflight.ownership import some
from ocrfleet.plan.traffic.proxies import Route, stored_routes
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Service, Site
from ocrfleet.state.ledger import Ledger, newest_ledger


def renamed(site: Site, survey: Survey, service: str, machines: Mapping[str, str]) -> set[str]:
    """Earlier names of machines that the site file has under another name now."""
    ledger = newest_ledger(each.service(service).ledger for each in survey.snapshots.values())
    ids = set(machines.values())
    routes = [stored_routes(survey.snapshots[host]).get(service) for host in site.gateways if host in survey.snapshots]
    members = {host: member for route in routes if route for host, member in route.members.items()}
    names = {host for host, machine in ledger.machines.items() if machine in ids} - set(site.all_hosts)
    if unknown := members.keys() - ledger.machines.keys() - set(site.all_hosts):
        addresses = set(map(survey.address, site.all_hosts))
        names |= {host for host in unknown if members[host].address in addresses}
    return names


def plan_departures(
    plan: Plan,
    site: Site,
    survey: Survey,
    service: Service,
    fits: list[Fit],
    ledger: Ledger,
    machines: Mapping[str, str],
) -> bool:
    """Devices and hosts leave only once those that join in the same run can serve. False if they must wait."""
    name, same = service.name, renamed(site, survey, service.name, machines)
    surplus = {fit.host: sorted(fit.snapshot.service(name).replicas.keys() - fit.chosen) for fit in fits}
    routes = [stored_routes(snapshot).get(name) for snapshot in survey.snapshots.values()]
    installed = [host for host, snapshot in survey.snapshots.items() if name in snapshot.services]
    former = {*ledger.roster, *installed, *(host for route in routes if route for host in route.members)}
    leaving = sorted(former - set(service.hosts) - same)
    unfit = [host for host in survey.unreachable if host in service.hosts and host not in former]
    for fit in fits:
        if not fit.chosen or set(fit.chosen) - set(fit.usable) - fit.snapshot.service(name).replicas.keys():
            unfit += [fit.host] if any(each.scope in ("host", "device") for each in fit.problems) else []
    if unfit and (leaving or any(surplus.values())):
        plan.notes.append(
            f"{name} keeps its present hosts and devices for now, because their replacements on {', '.join(unfit)} "
            "cannot serve yet"
        )
        return False
    for host, devices in surplus.items():
        upkeep.plan_retirement(plan, host, name, devices, whole=False, pipeline=bool(service.vlm))
    plan.notes += [
        f"{host} has left {name} and its gateways, but this run does not connect to it. "
        f"To stop its replicas, run: ocrfleet remove --limit {host} --service {name}"
        for host in leaving
        if host not in survey.snapshots
    ]
    for host in ledger.gateways:
        note = (
            f"{host} is no longer a gateway, but this run does not connect to it: it goes on serving, with keys that "
            f"go stale. To stop it, run: ocrfleet remove --limit {host}"
        )
        if host not in site.all_hosts and host not in same and note not in plan.notes:
            plan.notes.append(note)
    return True


def removal(what: str) -> Problem:
    """A copy of a site file has the site's name, so only what it would remove gives it away."""
    return Problem("removal", "run", what, "If this file is a copy, give it a name and hosts of its own")


def check_services(plan: Plan, site: Site, survey: Survey, waived: Collection[str]) -> None:
    gone: dict[str, list[str]] = {}
    for host, snapshot in survey.snapshots.items():
        for name in snapshot.services:
            if host in survey.taken or name not in site.services:
                plan.removed.add(name)
            if name not in site.services and host not in survey.taken and host not in survey.strangers:
                gone.setdefault(name, []).append(host)
    for name, hosts in gone.items() if "removal" not in waived else ():
        plan.report(name, [removal(f"{site.file.name} lacks this service, so it would leave {some(hosts)}")], name)


def check_routes(
    plan: Plan, site: Site, survey: Survey, routes: Mapping[str, Mapping[str, Route]], machines: Mapping[str, str]
) -> None:
    for host, snapshot in survey.snapshots.items():
        for name, old in stored_routes(snapshot).items() if host not in survey.taken else ():
            new = routes.get(host, {}).get(name)
            if not new or not old.members.keys() & {*new.members, *renamed(site, survey, name, machines)}:
                what = f"this would remove the gateway's last route to {name} on {some(list(old.members))}"
                plan.report(host, [removal(what)], name)
