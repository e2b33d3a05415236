"""Judging a plan by what will be serving afterwards. Every run's plan goes through `judge`."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ocrfleet.onhost.layout import GATEWAY
from ocrfleet.plan.forecast import after
from ocrfleet.plan.model import Plan, Survey
from ocrfleet.plan.preflight.ownership import some
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Fleet
from ocrfleet.site.recipe import CALLERS
from ocrfleet.state.certificates import terms_of
from ocrfleet.state.paths import client_ids, offers
from ocrfleet.state.snapshot import Installation, Installations, Proxy, Replica
from ocrfleet.state.status import url


class Entrance(NamedTuple):
    """A port at which a service is reached."""

    service: str
    host: str
    port: int
    gateway: bool
    tls: bool = False
    engine: str | None = None
    keyed: bool = True


def front_of(installation: Installation, service: str) -> Proxy | None:
    """It runs only while it has replicas."""
    fronted = any(not each.direct for each in installation.service(service).replicas.values())
    return installation.proxies.get(service) if fronted else None


def routes_of(installation: Installation) -> dict[str, Any]:
    return installation.proxies[GATEWAY].routes if GATEWAY in installation.proxies else {}


def entrances(found: Installations) -> Iterator[Entrance]:
    for host, installation in found.items():
        for service, route in routes_of(installation).items():
            tls, keyed = installation.proxies[GATEWAY].tls, route.get("api_key", True)
            for port in (route["port"], *route.get("old_ports", ())):
                yield Entrance(service, host, port, True, tls, route.get("engine"), keyed)
        for service, installed in installation.services.items():
            replicas = list(installed.replicas.values())
            if front := front_of(installation, service):
                for port in front.ports:
                    yield Entrance(service, host, port, False, front.tls, replicas[0].engine, front.api_key)
            for each in replicas:
                if each.direct and each.port:
                    yield Entrance(service, host, each.port, False, engine=each.engine)


def ready_services(found: Installations, survey: Survey) -> set[str]:
    """Those with a replica that can serve. A pipeline's cannot without the port at which it calls its VLM."""
    doors = {(survey.address(each.host), each.port) for each in entrances(found)}
    known = {survey.address(host) for host in found}

    def serves(host: str, replica: Replica) -> bool:
        if not (replica.ready and replica.vlm):
            return replica.ready
        origin = urlsplit(replica.vlm.origin)
        address = survey.address(host) if origin.hostname == "127.0.0.1" else origin.hostname
        return address not in known or (address, origin.port) in doors

    return {
        service
        for host, installation in found.items()
        for service, installed in installation.services.items()
        if any(serves(host, each) for each in installed.replicas.values())
    }


def ready_routes(found: Installations, before: Installations) -> dict[tuple[str, str], bool]:
    """By gateway and service: whether a member's front has a ready replica, at the port that the gateway uses.

    One that does not answer us counts while the gateway reaches it, and gets no key that such a host would refuse.
    """

    def serves(gateway: str, host: str, service: str, port: int) -> bool:
        if host not in found:
            seen = before[gateway].proxies[GATEWAY].members if GATEWAY in before[gateway].proxies else {}
            same_keys = client_ids(found[gateway].keys) <= client_ids(before[gateway].keys)
            return same_keys and seen.get(f"{service}.{host}", "unknown") is None
        front = front_of(found[host], service)
        return bool(front and port in front.ports and offers(found[host], service))

    return {
        (gateway, service): any(serves(gateway, host, service, each["port"]) for host, each in route["members"].items())
        for gateway, installation in found.items()
        for service, route in routes_of(installation).items()
    }


def emptied_services(plan: Plan, before: Installations, later: Installations, survey: Survey) -> dict[str, str]:
    """Each with what it would lack. The site's other hosts are asked only where their part may matter."""

    def emptied(rest: Installations) -> dict[str, str]:
        was, will = {**rest, **before}, {**rest, **later}
        routed = ready_routes(was, was)
        lacks = {
            service: f"no ready replica behind {gateway}"
            for (gateway, service), ready in ready_routes(will, was).items()
            if routed.get((gateway, service)) and not ready
        }
        lacks |= dict.fromkeys(sorted(ready_services(was, survey) - ready_services(will, survey)), "no ready replica")
        return {service: what for service, what in lacks.items() if service not in plan.removed}

    def offered(found: Installations) -> set[object]:
        fronts = {(host, service) for host, each in found.items() for service in each.services if offers(each, service)}
        return {*fronts, *(each[:3] for each in entrances(found))}

    return emptied(survey.elsewhere()) if offered(before) - offered(later) or emptied({}) else {}


def ended_urls(before: Installations, later: Installations, fleet: Fleet, survey: Survey) -> Iterator[str]:
    def link(each: Entrance) -> str:
        return url(survey.address(each.host), each.port, each.engine, each.tls)

    was, will = list(entrances(before)), list(entrances(later))
    # Behind a gateway, a front's URL is not what clients use.
    pooled = {each.service for each in was if each.gateway}
    hidden = {each.service for each in was} if any(host not in before for host in fleet.gateways) else pooled
    staying = {(each.service, link(each)): each for each in will}
    successors = {each[:2]: link(each) for each in reversed(will) if each.gateway or each.service not in pooled}
    successors |= {(each.service, ""): link(each) for each in sorted(will, key=lambda each: each.gateway)}
    ended: dict[str, list[str]] = {}
    for each in was:
        if each.gateway or each.service not in hidden or not front_of(before[each.host], each.service):
            same = staying.get((each.service, link(each)))
            successor = successors.get(each[:2]) or successors.get((each.service, ""))
            if not same:
                ended.setdefault(each.service, []).append(link(each) + (f" (use {successor})" if successor else ""))
            elif same.keyed and not each.keyed:
                yield f"{each.service}: {link(each)} will refuse clients that send no API key"
    yield from (f"{service}: clients lose {some(links)}" for service, links in ended.items())


def model_names(found: Installations) -> set[tuple[str, str]]:
    return {
        (service, name)
        for installation in found.values()
        for service, installed in installation.services.items()
        for each in installed.replicas.values()
        if each.engine not in CALLERS
        for name in (each.model, *(installation.proxies[service].names if service in installation.proxies else ()))
        if name
    }


def client_keys(found: Installations) -> set[str]:
    return {key for each in found.values() for key in client_ids(each.keys)}


def endings(before: Installations, later: Installations, fleet: Fleet, survey: Survey) -> Iterator[str]:
    """What clients may be using, and this plan ends."""
    yield from ended_urls(before, later, fleet, survey)
    names = model_names(later)
    for service, name in sorted(model_names(before) - names):
        if staying := sorted(other for each, other in names if each == service):
            yield f'{service}: the model name "{name}" ends with this run. Clients must ask for "{staying[0]}"'
    if kept := client_keys(later):
        for key in sorted(client_keys(before) - kept):
            yield f"clients that send the API key {key} will be refused"


def check_certificate(old: str | None, new: str | None, address: str) -> Iterator[Problem]:
    if old and new and terms_of(old).covers(address) and not terms_of(new).covers(address):
        problem = f"the new TLS certificate does not name {address}, as the present one does"
        yield Problem("certificate", "run", problem, "Get one that does")


def judge(plan: Plan, fleet: Fleet, survey: Survey, waived: Collection[str]) -> None:
    if plan.blocked or not plan.changes:
        return
    before = {**survey.snapshots, **survey.taken}
    later = after(plan, before)
    for service, what in emptied_services(plan, before, later, survey).items():
        if "floor" in {*waived, *plan.waivers.get(service, ())}:
            plan.downtime.append(f"{service} will have {what}")
        else:
            remedy = "Bring its other replicas back first (see ocrfleet status)"
            plan.report(service, [Problem("floor", "run", f"this would leave it with {what}", remedy)], service)
    for host, installation in later.items():
        old, new = before[host].certificate, installation.certificate
        if old and new and old != new and any(proxy.tls for proxy in before[host].proxies.values()):
            if "certificate" not in {*waived, *fleet.settings(host).waive}:
                plan.report(host, check_certificate(old, new, survey.address(host)))
            if lost := [name for name in terms_of(old).names if not terms_of(new).covers(name)]:
                plan.downtime.append(f"{host}: the new TLS certificate no longer names {some(lost)}")
    plan.downtime += endings(before, later, fleet, survey)
