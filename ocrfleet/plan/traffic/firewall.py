"""The ports that clients and gateways need, where the host's firewall closes them.

The zone is that of the interface with the host's `address`, or else of the one with the default route. Zones that are
bound to source addresses are not looked at. A port that a rich rule opens to some sources counts as open.

The rules that we add are recorded in `/var/lib/ocrfleet/firewall.json`. They go when their port is no longer needed,
and on `remove`. A rule that was there before stays. A rollback opens nothing, and warns. Other firewalls are not
detected. firewalld 1.3 has run in the lab, and ufw has not.
"""

from collections.abc import Collection, Iterable

from ocrfleet.onhost.serve import firewall
from ocrfleet.plan.model import Call, Phase, Plan
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Service
from ocrfleet.state.snapshot import Firewall, Snapshot


def service_ports(service: Service, replicas: int) -> range:
    return range(service.port, service.port + (replicas if service.expose == "direct" else 1))


def installed_ports(snapshot: Snapshot, services: Collection[str]) -> set[int]:
    fronts = {port for name in services if name in snapshot.proxies for port in snapshot.proxies[name].ports}
    replicas = [each for name in services for each in snapshot.service(name).replicas.values()]
    return fronts | {each.port for each in replicas if each.direct and each.port}


def listed(ports: Iterable[int]) -> str:
    return ", ".join(map(str, ports))


def closed_ports(wall: Firewall, ports: Iterable[int]) -> list[int]:
    return sorted(port for port in ports if not any(low <= port <= high for low, high in wall.open))


def check_closed(snapshot: Snapshot, ports: Iterable[int]) -> list[Problem]:
    wall = snapshot.machine.firewall
    if not wall or not (closed := closed_ports(wall, ports)):
        return []
    if wall.kind == "ufw":
        remedy = "Run: " + " && ".join(f"ufw allow {port}/tcp" for port in closed)
    else:
        options = " ".join([*([f"--zone={wall.zone}"] if wall.zone else []), *(f"--add-port={n}/tcp" for n in closed)])
        remedy = f'Deploy with "firewall: open", or run: firewall-cmd {options} && firewall-cmd --permanent {options}'
    return [Problem("firewall", "warning", f"{wall.kind} keeps other machines from port {listed(closed)}", remedy)]


def plan_opening(plan: Plan, host: str, snapshot: Snapshot, ports: Collection[int], may_open: bool) -> list[Problem]:
    """Open what is closed, or else say how."""
    wall = snapshot.machine.firewall
    if not (may_open and wall and wall.zone):
        return check_closed(snapshot, ports)
    if closed := closed_ports(wall, ports):
        summary = f"open port {listed(closed)} in firewalld's zone {wall.zone}"
        plan.add(host, Phase.FRONT, Call(summary, firewall.open_ports, {"zone": wall.zone, "ports": closed}))
    return []


def plan_closing(plan: Plan, host: str, snapshot: Snapshot, needed: Collection[int]) -> None:
    if ports := [port for port in snapshot.opened_ports if port not in needed]:
        summary = f"close port {listed(ports)} in firewalld again"
        plan.add(host, Phase.PRUNE, Call(summary, firewall.close_ports, {"ports": ports}))
