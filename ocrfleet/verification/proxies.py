"""Fronts and gateways, and the API key that they ask for."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import partial
from typing import Any

from ocrfleet.onhost import layout
from ocrfleet.onhost.probe import survey
from ocrfleet.onhost.serve import proxy
from ocrfleet.plan.model import Call
from ocrfleet.plan.traffic.proxies import Certificate, Member, Route, front_call, gateway_call
from ocrfleet.site.model import Service, Site
from ocrfleet.site.recipe import CALLERS
from ocrfleet.ssh.addresses import address
from ocrfleet.ssh.remote import call
from ocrfleet.state.certificates import terms_of
from ocrfleet.state.keys import key_hash
from ocrfleet.state.snapshot import Installation, Machine, Snapshot
from ocrfleet.verification import units
from ocrfleet.verification.check import Skip, refuse, require
from ocrfleet.verification.remembered import remembered
from ocrfleet.verification.remote import Remote

UNLISTED = ("/invocations", "/version", "/docs")
# A shorter key may be in a log by chance.
TELLING_KEY_LENGTH = 12


@dataclass
class ProxyChecks:
    remote: Remote
    site: Site
    key: str | None
    name: str
    ports: list[int]
    tls: bool
    # Plans the proxy for a host that has none, which gives its wanted files.
    plan: Callable[[str, Snapshot, Certificate], Call | None]
    # Whether an operator has drained all that is behind it.
    drained: bool = False

    @property
    def unit(self) -> str:
        return layout.proxy_unit(self.name)

    @remembered
    def wanted(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"tools": {"haproxy": self.remote.host.find_command("haproxy")}}
        machine = Machine.model_construct(None, **fields)
        bare = Snapshot(machine=machine, python=self.remote.record(layout.HOST_FILE)["python"])
        planned = self.plan(self.site.root, bare, Certificate(self.tls))
        assert planned
        return dict(planned.arguments)

    def unedited(self, kind: str, path: object) -> str:
        return units.unedited(self.remote, path, self.wanted[kind])

    def listens(self) -> str:
        sockets = [each for port in self.ports for each in self.remote.listeners(port, self.unit)]
        return ", ".join(f"{each.address}:{each.port}" for each in sockets)

    def behind(self, port: int) -> list[Service]:
        if self.name != layout.GATEWAY:
            return [self.site.services[self.name]]
        fronted = (each for each in self.site.services.values() if each.expose == "front")
        return [each for each in fronted if port == each.port_on_gateways]

    def keyed_route(self, port: int) -> str:
        """The proxy's own stands in where the model is open, and for a pipeline, which has no route that is free."""
        keyed = all(each.api_key and each.engine not in CALLERS for each in self.behind(port))
        return "/v1/models" if keyed else "/metrics"

    @property
    def keyless_ports(self) -> list[int]:
        return [port for port in self.ports if not any(each.api_key for each in self.behind(port))]

    def expect(self, status: int, path: str, key: str | None, what: str, port: int) -> None:
        # First, so that no stranger is sent the key.
        self.remote.listeners(port, self.unit)
        found, _ = self.remote.request(port, path, self.site.ssh.timeout, key=key, tls=self.tls)
        require(found == status, f"{path} on port {port} answers {found}, not {status}, {what}")

    def refuses(self) -> str:
        for port in self.ports:
            self.expect(401, self.keyed_route(port), None, "without a key", port)
            self.expect(401, self.keyed_route(port), "not-the-key", "to a wrong key", port)
        but = f" (on port {', '.join(map(str, self.keyless_ports))} for /metrics only)" if self.keyless_ports else ""
        return f"401 without a key, and to a wrong one{but}"

    def is_open(self) -> str:
        ports = [port for port in self.keyless_ports if self.behind(port)[0].engine not in CALLERS]
        if self.drained or not ports:
            raise Skip("its replicas are drained" if ports else "it has no route that is free")
        for port in ports:
            self.expect(200, "/v1/models", None, "without a key, though api_key is false", port)
        return "200 without a key, as api_key is false"

    def accepts(self) -> str:
        if not self.key or self.drained:
            raise Skip("its replicas are drained" if self.key else "this controller has no API key")
        for port in self.ports:
            self.expect(200, self.keyed_route(port), self.key, "to this controller's key", port)
        return "200 to this controller's key"

    def hides_routes(self) -> str:
        for path in UNLISTED:
            for port in self.ports:
                self.expect(404, path, self.key, "though it is no listed route", port)
        return f"404 for {', '.join(UNLISTED)}"

    def reaches_members(self) -> str:
        """By the gateway's own checks, which use the addresses and keys that it has loaded."""
        members = self.state.proxies[layout.GATEWAY].members
        refuse(f"it cannot use {name}: {fault}" for name, fault in members.items() if fault)
        return f"it reaches all {len(members)} members"

    def certificate(self) -> str:
        require(self.state.certificate, f"{layout.TLS} holds no certificate")
        terms, now = terms_of(self.state.certificate or ""), datetime.now(timezone.utc)
        warning = terms.warning(now)
        # One that is made to last a few days is not near its end on the first.
        spent = terms.ends - now < (terms.ends - terms.begins) / 3
        fault = terms.fault(now) or (warning if spent else None)
        require(not fault, f"the TLS certificate {fault}. Point `tls` at a new one, and deploy")
        return f"it {warning}" if warning else f"it is valid until {terms.ends:%Y-%m-%d}"

    @remembered
    def state(self) -> Installation:
        return Installation(**call(self.site, self.remote.name, survey.state, {}, self.site.ssh.timeout))

    def checks(self) -> Iterator[tuple[str, Callable[[], str]]]:
        kind = "gateway" if self.name == layout.GATEWAY else "front"
        yield f"{kind}-enabled", partial(units.enabled, self.remote, self.unit)
        yield f"{kind}-running", partial(units.running, self.remote, self.unit)
        yield f"{kind}-unit", partial(self.unedited, "unit", layout.UNITS / self.unit)
        yield f"{kind}-drop-ins", partial(units.no_drop_ins, self.remote, self.unit)
        yield f"{kind}-config", partial(self.unedited, "config", layout.ETC / f"{self.name}.cfg")
        yield f"{kind}-port", self.listens
        yield "key-required", self.refuses
        yield "key-accepted", self.accepts
        if self.keyless_ports:
            yield "keyless", self.is_open
        yield "routes", self.hides_routes
        if self.name == layout.GATEWAY:
            yield "gateway-members", self.reaches_members
        if self.tls:
            yield "certificate", self.certificate


def front(
    remote: Remote, site: Site, key: str | None, service: Service, devices: Collection[int], base: int, drained: bool
) -> ProxyChecks:
    def plan(root: str, bare: Snapshot, tls: Certificate) -> Call | None:
        # What earlier releases needed is the host's to know.
        record = remote.record(proxy.RECORDS / f"{service.name}.json")
        names, most = (
            {service.model, *record.get("names", ())},
            max(service.replicas_per_device, record.get("per_device", 1)),
        )
        roomy = service.model_copy(update={"replicas_per_device": most})
        return front_call(roomy, devices, base, [service.port], sorted(names), root, bare, tls)

    return ProxyChecks(remote, site, key, service.name, [service.port], site.fronts_have_tls, plan, drained)


def gateway(remote: Remote, site: Site, key: str | None) -> ProxyChecks | None:
    routes = {
        name: Route.of(
            service, {host: Member(address=address(site, host), port=service.port) for host in service.hosts}
        )
        for name, service in site.services.items()
        if service.expose == "front"
    }
    ports = sorted({route.port for route in routes.values()})
    plan = partial(gateway_call, routes)
    return ProxyChecks(remote, site, key, layout.GATEWAY, ports, bool(site.tls), plan) if routes else None


def key_hashes(remote: Remote, key: str | None) -> str:
    """A running proxy has these in memory, so the file's loss would show only at its next start."""
    found = set(remote.text(layout.KEYS).split())
    recorded = {each["sha256"] for each in (remote.record(layout.HOST_FILE).get("keys") or {}).get("keys", [])}
    require(found and found == recorded, f"{layout.KEYS} does not hold the hashes of the fleet's keys")
    require(not key or key_hash(key) in found, f"{layout.KEYS} lacks this controller's key. See: ocrfleet key --help")
    return f"it accepts {', '.join(sorted(each[:8] for each in found))}"


def key_is_secret(remote: Remote, key: str | None) -> str:
    if not key or len(key) < TELLING_KEY_LENGTH:
        raise Skip("the key is too short to search for" if key else "this controller has no API key")
    places = remote.python("leaks", str(layout.AUDIT_LOG), stdin=key.encode(), timeout=120).splitlines()
    require(not places, f"the API key shows in {', '.join(places)}. Rotate it: ocrfleet key --help")
    return "the key is in no command line or log"
