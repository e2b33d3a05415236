"""The plan that uninstalls services, or all of ocrfleet, from hosts."""

from collections.abc import Collection, Iterator

from ocrfleet.onhost.build import uninstall
from ocrfleet.onhost.layout import GATEWAY
from ocrfleet.plan import upkeep
from ocrfleet.plan.model import Call, Phase, Plan, Survey
from ocrfleet.plan.traffic import firewall, proxies
from ocrfleet.plan.traffic.order import called_ports, keeping_ports, planned
from ocrfleet.plan.traffic.proxies import Certificate
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Fleet
from ocrfleet.state.ledger import newest_ledger
from ocrfleet.state.snapshot import Snapshot


def check_alias(fleet: Fleet, survey: Survey, snapshot: Snapshot) -> Iterator[Problem]:
    """For a name that the site file lacks. Where a host of the site does not answer, its machine's id must do."""
    answered = {**survey.elsewhere(), **survey.snapshots}
    machines = newest_ledger(each.ledger for each in snapshot.services.values()).machines
    for host in fleet.all_hosts:
        if host in answered:
            same = snapshot.boot is not None and answered[host].boot == snapshot.boot
        else:
            same = snapshot.owner is not None and machines.get(host) == snapshot.owner.machine
        if same:
            problem = f"it is the same machine as {host}, which the site file still has"
            yield Problem("machine", "run", problem, f"If you do mean to clear it, run ocrfleet remove --limit {host}")


def removed_wholly(fleet: Fleet, survey: Survey, hosts: Collection[str], service: str) -> bool:
    others = [host for host in fleet.members.get(service, ()) if host not in hosts]
    answered = {**survey.elsewhere(), **survey.snapshots} if others else {}
    return all(host in answered and not answered[host].service(service).replicas for host in others)


def plan_removal(fleet: Fleet, survey: Survey, hosts: Collection[str], services: Collection[str]) -> Plan:
    """Remove `services`, or all if none is named, from `hosts`. The survey's other hosts are gateways."""
    plan = upkeep.start_plan(survey)
    cleared = {host: snapshot for host, snapshot in survey.snapshots.items() if host in hosts}
    going = {host: [name for name in cleared[host].services if not services or name in services] for host in cleared}
    names = {name for each in going.values() for name in each}
    plan.removed = {name for name in names if removed_wholly(fleet, survey, hosts, name)}
    for host, snapshot in survey.snapshots.items():
        if host not in fleet.all_hosts:
            plan.report(host, check_alias(fleet, survey, snapshot))
        stored, routes = proxies.stored_routes(snapshot), {}
        for name, route in stored.items():
            leaving = hosts if not services or name in services else ()
            members = {each: member for each, member in route.members.items() if each not in leaving}
            if members and (services or host not in hosts):
                routes[name] = route.model_copy(update={"members": members})
        if snapshot.root and routes != stored:
            tls, state = Certificate(snapshot.proxies[GATEWAY].tls), snapshot
            # Pipelines finish their documents through the routes that they call.
            wide = keeping_ports(routes, stored, dict.fromkeys(stored, called_ports(cleared.values())))
            if wide:
                # The units' program reads the configuration that this version writes.
                upkeep.plan_base(plan, host, snapshot.root, snapshot)
            for phase, step in ((Phase.GATEWAY, wide), (Phase.CLOSE, routes)):
                state = planned(plan, host, phase, proxies.gateway_call(step, snapshot.root, state, tls), state)
        staying = firewall.installed_ports(snapshot, snapshot.services.keys() - going.get(host, ()))
        staying |= {port for route in routes.values() for port in (route.port, *route.old_ports)}
        firewall.plan_closing(plan, host, snapshot, staying)
        if host not in hosts:
            continue
        for name in going[host]:
            upkeep.plan_service_removal(plan, host, name, snapshot)
        if snapshot.epoch and not routes and len(going[host]) == len(snapshot.services):
            plan.add(host, Phase.PRUNE, Call("remove all of ocrfleet's files and users", uninstall.host, {}))
        elif snapshot.root:
            upkeep.plan_pruning(plan, host, snapshot.root, snapshot)
    return plan
