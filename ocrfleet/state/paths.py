"""What keeps clients from being served, from what the hosts say of their proxies, keys and certificates."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timezone

from ocrfleet.onhost.layout import GATEWAY
from ocrfleet.state.certificates import terms_of
from ocrfleet.state.keys import KeySet, newest_keys
from ocrfleet.state.snapshot import Installation, Installations

DEPLOY = "Run ocrfleet deploy"


@dataclass(frozen=True)
class Fault:
    host: str
    service: str | None
    cause: str
    remedy: str
    # The host that a gateway cannot use.
    member: str | None = None

    def __str__(self) -> str:
        return f"{self.host}: {self.cause}. {self.remedy}."


def offers(installation: Installation, service: str) -> bool:
    """Whether the host has a replica that its front should send requests to."""
    return any(each.ready and not each.direct for each in installation.service(service).replicas.values())


def members_in_doubt(found: Installations) -> set[str]:
    """Hosts that a gateway does not reach, and of which `found` says nothing."""
    gateways = [each.proxies[GATEWAY] for each in found.values() if GATEWAY in each.proxies]
    down = {member.partition(".")[2] for gateway in gateways for member, fault in gateway.members.items() if fault}
    return down - found.keys()


def of_gateway(host: str, found: Installations) -> Iterator[Fault]:
    gateway = found[host].proxies[GATEWAY]
    if not gateway.running:
        yield Fault(host, None, "the gateway is not running", DEPLOY)
        return
    for service, route in gateway.routes.items():
        serving = [name for name in route["members"] if name in found and offers(found[name], service)]
        lost = [name for name in serving if gateway.members.get(f"{service}.{name}")]
        for name in lost:
            place, why = route["members"][name], gateway.members[f"{service}.{name}"]
            cause = f"the gateway cannot use {name} at {place['address']}:{place['port']} for {service}: {why}"
            yield Fault(host, service, cause, "Check that host's `address` and firewall, and deploy", name)
        if serving and not lost and (fault := gateway.entrances.get(service)):
            yield Fault(host, service, f"the gateway does not serve {service}: {fault}", "See ocrfleet logs")


def of_floating_address(found: Installations) -> Iterator[Fault]:
    """That no gateway has it shows only where all of them were asked."""
    sharing = {host: each.floating for host, each in found.items() if each.floating}
    holders = [host for host, each in sharing.items() if each.holds]
    gateways = {
        host for each in found.values() for service in each.services.values() for host in service.ledger.gateways
    }
    for host, each in sharing.items():
        if not each.running and not each.withdrawn and found[host].proxies[GATEWAY].running:
            yield Fault(host, None, f"keepalived, which floats {each.addresses[0]}, is not running", DEPLOY)
        elif len(holders) > 1 and each.holds:
            cause = f"{len(holders)} gateways have {each.addresses[0]} at once"
            yield Fault(host, None, cause, "Let IP protocol 112 (VRRP) through between them, and see ocrfleet status")
        elif not holders and gateways and gateways <= found.keys():
            yield Fault(host, None, f"no gateway has {each.addresses[0]}", "See ocrfleet logs")


def of_fronts(host: str, installation: Installation) -> Iterator[Fault]:
    for service in installation.services:
        front = installation.proxies.get(service)
        if not offers(installation, service):
            continue
        if not (front and front.running):
            yield Fault(host, service, f"the front of {service} is not running", DEPLOY)
        elif fault := front.entrances.get(service):
            yield Fault(host, service, f"the front of {service} does not serve: {fault}", "See ocrfleet logs")


def client_ids(keys: KeySet | None) -> set[str]:
    return {key.id for key in keys.of_clients} if keys else set()


def of_keys(found: Installations) -> Iterator[Fault]:
    wanted = client_ids(newest_keys(each.keys for each in found.values()))
    for host, installation in found.items():
        if installation.keys and installation.proxies:
            ids = client_ids(installation.keys)
            if lacking := sorted(wanted - ids):
                yield Fault(host, None, f"it does not accept the API key {', '.join(lacking)}", DEPLOY)
            if retired := sorted(ids - wanted):
                yield Fault(host, None, f"it still accepts the retired API key {', '.join(retired)}", DEPLOY)


def of_certificates(found: Installations, near_end: bool) -> Iterator[Fault]:
    """Those that clients refuse, or with `near_end` those that they soon will."""
    now = datetime.now(timezone.utc)
    for host, installation in found.items():
        if installation.certificate and any(proxy.tls for proxy in installation.proxies.values()):
            terms = terms_of(installation.certificate)
            if cause := terms.warning(now) if near_end else terms.fault(now):
                yield Fault(host, None, f"its TLS certificate {cause}", "Point `tls` at a new one, and deploy")


def faults_of(
    found: Installations, services: Collection[str], elsewhere: Callable[[], Installations] = dict
) -> list[Fault]:
    """Those of these services, or of all. The site's other hosts are asked only whether they should be reachable."""
    known = {**(elsewhere() if members_in_doubt(found) else {}), **found}
    faults = [*of_keys(known), *of_certificates(found, near_end=False), *of_floating_address(found)]
    for host, installation in found.items():
        faults += of_fronts(host, installation)
        faults += of_gateway(host, known) if GATEWAY in installation.proxies else ()
    return [each for each in faults if each.host in found and (not services or each.service in (None, *services))]


def idle_services(found: Installations, members: Mapping[str, Collection[str]]) -> Iterator[Fault]:
    """Deployed services with no ready replica, where all their hosts were asked and nobody has drained them all."""
    for service, hosts in members.items():
        if all(host in found for host in hosts):
            states = {each.state for host in hosts for each in found[host].service(service).replicas.values()}
            if states - {"drained"} and "ready" not in states:
                yield Fault(service, service, "no replica is ready", "See ocrfleet doctor")
