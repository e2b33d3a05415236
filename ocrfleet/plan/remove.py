"""The plan that uninstalls services, or all of ocrfleet, from hosts."""

from collections.abc import Collection

from ocrfleet.onhost.layout import GATEWAY
from ocrfleet.plan import firewall, proxies, upkeep
from ocrfleet.plan.model import Call, Phase, Plan, Survey
from ocrfleet.plan.proxies import Certificate


def plan_removal(survey: Survey, hosts: Collection[str], services: Collection[str]) -> Plan:
    """Remove `services`, or all if none is named, from `hosts`. The survey's other hosts are gateways."""
    plan = upkeep.start_plan(survey)
    for host, snapshot in survey.snapshots.items():
        routes = {}
        for name, route in proxies.stored_routes(snapshot).items():
            leaving = hosts if not services or name in services else ()
            members = {each: member for each, member in route.members.items() if each not in leaving}
            if members and (services or host not in hosts):
                routes[name] = route.model_copy(update={"members": members})
        if snapshot.root and routes != proxies.stored_routes(snapshot):
            tls = Certificate(snapshot.proxies[GATEWAY].tls)
            if call := proxies.gateway_call(routes, snapshot.root, snapshot, tls):
                plan.add(host, Phase.GATEWAY, call)
        going = [name for name in snapshot.services if host in hosts and (not services or name in services)]
        staying = firewall.installed_ports(snapshot, snapshot.services.keys() - going)
        firewall.plan_closing(plan, host, snapshot, staying | {route.port for route in routes.values()})
        if host not in hosts:
            continue
        for name in going:
            upkeep.plan_retirement(plan, host, name, snapshot.services[name].replicas, whole=True)
        if snapshot.epoch and not routes and len(going) == len(snapshot.services):
            plan.add(host, Phase.PRUNE, Call("remove all of ocrfleet's files and users", "uninstall.host", {}))
        elif snapshot.root:
            upkeep.plan_pruning(plan, host, snapshot.root, snapshot)
    return plan
