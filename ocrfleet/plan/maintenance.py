"""The order in which hosts are maintained, and what clients lose while one is out."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from urllib.parse import urlsplit

from ocrfleet.onhost.layout import GATEWAY
from ocrfleet.plan.model import Survey
from ocrfleet.plan.waves.order import allowance
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Site
from ocrfleet.state.ledger import newest_ledger
from ocrfleet.state.snapshot import Installations

# After so long, the same command counts as a new job, unless a host is still out for it.
REMEMBERED = timedelta(days=1)


def in_turn(hosts: Sequence[str], found: Installations, job: str, now: str) -> tuple[list[str], list[str]]:
    """The hosts that are still to do, and those that an earlier run of the same job has done.

    One that is out goes first, since its return makes room. The floating address moves once, by its holder going last.
    """

    def moment(stamp: str) -> datetime:
        return datetime.strptime(stamp, "%Y-%m-%dT%H:%M:%SZ")

    def rank(host: str) -> tuple[bool, bool, bool]:
        each = found[host]
        return not each.maintenance.open, GATEWAY in each.proxies, bool(each.floating and each.floating.holds)

    marks = {host: found[host].maintenance.done[job] for host in hosts if job in found[host].maintenance.done}
    is_unfinished = any(each.maintenance.open and each.maintenance.open.id == job for each in found.values())
    is_recent = bool(marks) and moment(now) - moment(max(marks.values())) < REMEMBERED
    done = [host for host in marks if (is_unfinished or is_recent) and not found[host].maintenance.open]
    return sorted((host for host in hosts if host not in done), key=rank), done


def ready_count(found: Installations, host: str, service: str) -> int:
    return sum(each.ready for each in found[host].service(service).replicas.values()) if host in found else 0


def check_floor(site: Site, found: Installations, host: str) -> Iterator[Problem]:
    """A host goes as a whole, however many replicas it has, but only while the limit leaves room for one more."""
    for name, hosts in site.members.items():
        if not ready_count(found, host, name):
            continue
        roster = newest_ledger(each.service(name).ledger for each in found.values()).roster
        counts = {h: len(found[h].service(name).replicas) if h in found else roster.get(h, 0) for h in hosts}
        down = sum(count - ready_count(found, other, name) for other, count in counts.items() if other != host)
        total = sum(counts.values())
        if down >= (allowed := allowance(site.rollout.max_unavailable, total)):
            problem = f"{down} of {total} replicas of {name} are down elsewhere and {allowed} may be, so it stays in"
            yield Problem("floor", "run", problem, "Bring them back (see ocrfleet status)")
    others = [other for other in site.gateways if other != host]
    if (
        host in site.gateways
        and (out := [other for other in others if not is_gateway(found, other)])
        and is_gateway(found, host)
    ):
        problem = f"the gateway {out[0]} is out, and gateways go one at a time"
        yield Problem("floor", "run", problem, "Bring it back (see ocrfleet status)")


def is_gateway(found: Installations, host: str) -> bool:
    each = found.get(host)
    return bool(each and GATEWAY in each.proxies and each.proxies[GATEWAY].running and not each.maintenance.open)


def callers_of(survey: Survey, host: str, ports: Sequence[int]) -> list[str]:
    """Services on other hosts that know no other way to what they call."""
    places = {(survey.address(host), port) for port in ports}
    return sorted(
        {
            name
            for other, installation in survey.snapshots.items()
            for name, service in installation.services.items()
            for each in service.replicas.values()
            if other != host and each.vlm and not each.vlm.others
            if (urlsplit(each.vlm.origin).hostname, urlsplit(each.vlm.origin).port or 80) in places
        }
    )


def downtime(site: Site, survey: Survey, host: str, reboots: bool) -> Iterator[str]:
    """A host that an earlier step brings back counts as serving."""
    found, own = survey.snapshots, survey.snapshots[host]

    def serves(other: str, name: str) -> bool:
        returns = other in found and found[other].maintenance.open and found[other].service(name).replicas
        return bool(ready_count(found, other, name) or returns)

    ports = []
    for name, service in own.services.items():
        if not ready_count(found, host, name):
            continue
        ports += own.proxies[name].ports if name in own.proxies else []
        if not any(serves(other, name) for other in site.members.get(name, ()) if other != host):
            yield f"{name} has nothing serving while {host} is out"
        elif not site.gateways or any(each.direct for each in service.replicas.values()):
            yield f"no gateway stands before {name} on {host}, so its address is down while it is out"
        elif reboots and any(each.engine == "documents" for each in service.replicas.values()):
            yield f"jobs and uploads that {name} keeps on {host} cannot be fetched while it reboots"
    if gateway := own.proxies.get(GATEWAY):
        ports += gateway.ports if reboots else []
        if own.floating and own.floating.holds:
            yield (
                f"{own.floating.addresses[0]} leaves {host} at a quiet moment. "
                "If none comes within a minute, the requests in flight fail"
            )
        elif reboots and len(site.gateways) == 1:
            yield f"{', '.join(gateway.routes)} has nothing serving while the only gateway, {host}, reboots"
        elif reboots and not own.floating:
            yield f"clients that know only the gateway {host} lose it while it reboots. See gateway_address"
    for name in callers_of(survey, host, ports):
        yield f"{name} has nothing serving while {host}, which it calls, is out"
