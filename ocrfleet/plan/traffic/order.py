"""The order in which a deploy changes fronts and gateways.

What is new opens before anything uses it, and what is old closes after its last user has moved. A front's users are
gateways and pipelines, and a gateway's are pipelines.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from ocrfleet.onhost.files import sha256
from ocrfleet.onhost.layout import GATEWAY, device_of
from ocrfleet.onhost.serve.proxy import install
from ocrfleet.plan.forecast import installed_proxy
from ocrfleet.plan.model import Call, Phase, Plan, Survey
from ocrfleet.plan.preflight.fit import Fit
from ocrfleet.plan.traffic import floating, proxies
from ocrfleet.plan.traffic.proxies import Certificate, Member, Route
from ocrfleet.release.model import Release
from ocrfleet.site.argv import flags_by_name
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Service, Site
from ocrfleet.state.ledger import Ledger
from ocrfleet.state.snapshot import Snapshot

Routes = dict[str, Route]


def planned(plan: Plan, host: str, phase: Phase, call: Call | None, snapshot: Snapshot) -> Snapshot:
    """Add a proxy's call, and give the host as that leaves it."""
    if not call:
        return snapshot
    plan.add(host, phase, call)
    name = str(call.arguments["name"])
    others = {other: proxy for other, proxy in snapshot.proxies.items() if other != name}
    if call.function is not install:
        return snapshot.model_copy(update={"proxies": others})
    pem = call.arguments["tls"]
    changes = {"proxies": {**others, name: installed_proxy(call)}, **({"tls": sha256(str(pem))} if pem else {})}
    return snapshot.model_copy(update=changes)


def called_ports(snapshots: Iterable[Snapshot]) -> set[int]:
    """The ports at which these hosts' pipelines call their VLMs now."""
    replicas = (each for host in snapshots for service in host.services.values() for each in service.replicas.values())
    return {urlsplit(each.vlm.origin).port or 80 for each in replicas if each.vlm}


def keeping_ports(routes: Routes, stored: Routes, ports: Mapping[str, Collection[int]]) -> Routes:
    """`routes`, with those of each service's present `ports` that nothing else takes."""
    taken, kept = {route.port for route in routes.values()}, dict(routes)
    for name, old in stored.items():
        if open_ports := sorted({old.port, *old.old_ports} & set(ports.get(name, ())) - taken):
            route = routes.get(name, old)
            kept[name] = route.model_copy(
                update={"old_ports": tuple(port for port in open_ports if port != route.port)}
            )
    return kept


def names_of(release: Release) -> list[str]:
    return [release.model, *flags_by_name(release.flags).get("--served-model-name", [])[1:]]


@dataclass
class Traffic:
    site: Site
    survey: Survey
    plan: Plan
    tls: Certificate
    fits: list[Fit]
    # Services whose departures are put off.
    waiting: Collection[str]
    # What each service of the run has afterwards.
    ledgers: Mapping[str, Ledger]
    releases: Mapping[str, Release]

    def __post_init__(self) -> None:
        self.fronted = {(fit.service.name, fit.host) for fit in self.fits if fit.usable}
        self.stored = {host: proxies.stored_routes(each) for host, each in self.survey.snapshots.items()}
        self.routes = {host: self.wanted_routes(host) for host in self.site.gateways if host in self.stored}
        self.moving = {rollout.service for rollout in self.plan.rollouts if rollout.moves}
        # What each host's proxies listen on afterwards.
        self.ports: dict[str, set[int]] = {host: set() for host in self.stored}

    def wanted_routes(self, gateway: str) -> Routes:
        """A member moves only to where its front will be, or has been seen from this gateway."""
        routes, tried = {}, self.survey.snapshots[gateway].tried_members
        for name, service in self.site.services.items():
            known = self.stored[gateway].get(name)
            if known and (name not in self.survey.services or name in self.waiting):
                routes[name] = known.model_copy(update={"old_ports": ()})
            elif service.expose == "front":
                # Listing a host that is not serving yet does no harm: it gets requests once its front offers replicas.
                members = {host: Member(address=self.survey.address(host), port=service.port) for host in service.hosts}
                for host, old in known.members.items() if known else ():
                    if host in members and (name, host) not in self.fronted and tried.get(f"{name}.{host}", "untried"):
                        members[host] = old
                routes[name] = Route.of(service, members)
        return routes

    def callers(self, service: str) -> list[Service]:
        return [each for each in self.site.services.values() if each.vlm == service]

    def callers_follow(self, service: str) -> bool:
        """Whether this run takes every pipeline that calls the service to where the site file has it."""
        whole = {(fit.service.name, fit.host) for fit in self.fits if fit.usable == fit.chosen}
        callers = self.callers(service)
        return all(each.name not in self.waiting and (each.name, h) in whole for each in callers for h in each.hosts)

    def check_members(self, gateway: str, routes: Routes) -> None:
        snapshot = self.survey.snapshots[gateway]
        for name, route in routes.items():
            first: dict[tuple[str, int], str] = {}
            for host, member in route.members.items():
                front = self.survey.snapshots[host].proxies.get(name) if host in self.stored else None
                listens = front and front.running and not front.tls and member.port in front.ports
                fault = snapshot.tried_members.get(f"{name}.{host}") if listens else None
                other = first.setdefault((member.address, member.port), host)
                if other != host:
                    problem = f"it has the same address as {other}, {member.address}"
                elif (
                    fault
                    and member.address == self.survey.address(host)
                    and member.port == self.site.services[name].port
                ):
                    problem = f"{gateway} cannot reach its front at {member.address}:{member.port}: {fault}"
                else:
                    continue
                self.plan.report(
                    host, [Problem("address", "run", problem, "Check its `address` and its firewall")], name
                )

    def plan_gateway(self, host: str) -> None:
        snapshot, stored, root = self.survey.snapshots[host], self.stored[host], self.site.root
        routes = self.routes.get(host, {})
        self.check_members(host, routes)
        in_use = called_ports(self.survey.snapshots.values()) if stored else set()
        unfollowed = {name: [old.port, *old.old_ports] for name, old in stored.items() if not self.callers_follow(name)}
        last = keeping_ports(routes, stored, unfollowed if routes else {})
        wide = keeping_ports(routes, stored, {name: [*in_use, *unfollowed.get(name, ())] for name in stored})
        # Pipelines call the first gateway or the one that has the floating address, and are gated through it.
        needed = [name for name in routes if any(each.name in self.moving for each in self.callers(name))]
        if needed and (host == self.site.gateways[0] or self.site.gateway_address) and not self.tls.enabled:
            early = dict(stored)
            for name in needed:
                members = wide[name].members | (stored[name].members if name in stored else {})
                early[name] = wide[name].model_copy(update={"members": members})
            # Another service may be leaving the port that one of these moves to.
            ports = {early[name].port for name in needed}
            early = {name: each for name, each in early.items() if each.port not in ports or name in wide}
            if early != stored or snapshot.proxies[GATEWAY].tls or snapshot.proxies[GATEWAY].drift:
                call = proxies.gateway_call(early, root, snapshot, self.tls)
                snapshot = planned(self.plan, host, Phase.ROUTE, call, snapshot)
        for phase, step in ((Phase.GATEWAY, wide), (Phase.CLOSE, last)):
            snapshot = planned(self.plan, host, phase, proxies.gateway_call(step, root, snapshot, self.tls), snapshot)
        if last:
            floating.plan_address(self.plan, self.site, self.survey, host, all(map(self.callers_follow, last)))
        self.ports[host] |= {port for route in last.values() for port in (route.port, *route.old_ports)}
        self.plan.notes += [
            f"{host} keeps port {port} open for {name}, until a deploy moves all the pipelines that call it"
            for name, route in last.items()
            for port in route.old_ports
        ]

    def model_names(self, service: Service) -> list[str]:
        """The service's own, and those of the releases that a rollback can reach or a replica is left on."""
        ledger, own = self.ledgers[service.name], self.releases[service.name]
        installed = [each.service(service.name) for each in self.survey.snapshots.values()]
        kept = {*ledger.left, *(name for entry in ledger.history for name in entry)}
        kept |= {
            each.release
            for fit in self.fits
            if fit.service.name == service.name
            for number, each in fit.snapshot.service(service.name).replicas.items()
            if number not in fit.usable and each.release
        }
        releases = {name: each.releases[name] for each in installed for name in kept & each.releases.keys()}
        names = {name for release in (own, *releases.values()) for name in names_of(release)}
        fronts = [each.proxies[service.name] for each in self.survey.snapshots.values() if service.name in each.proxies]
        if not all(host in self.survey.snapshots for host in service.hosts):
            names |= {name for front in fronts for name in front.names}
        running = {each.model for host in installed for each in host.replicas.values() if each.model}
        for old in sorted(running & names - set(names_of(own))):
            self.plan.notes.append(
                f'{service.name} answers to both "{old}" and "{own.model}". The old name ends when its release is no '
                f"longer kept, which is {self.site.rollout.keep - 1} releases after this one"
            )
        return sorted(names)

    def plan_front(self, fit: Fit, names: list[str], users_follow: bool) -> None:
        service, snapshot = fit.service, fit.snapshot
        tls, front = Certificate() if self.site.gateways else self.tls, snapshot.proxies.get(service.name)
        present = front.ports if front and front.running else []
        routes = [each[service.name] for each in self.routes.values() if service.name in each]
        routed = {route.members[fit.host].port for route in routes if fit.host in route.members}
        old = [port for port in present if port != service.port]
        kept = [port for port in old if port in routed or not users_follow]

        def step(phase: Phase, ports: list[int], names: list[str], tls: Certificate) -> Snapshot:
            listening = [service.port, *ports]
            call = proxies.front_call(
                service, fit.chosen, fit.base_port, listening, names, self.site.root, snapshot, tls
            )
            return planned(self.plan, fit.host, phase, call, snapshot)

        is_large = max(map(device_of, fit.chosen)) >= proxies.LISTED_DEVICES
        if not (front and front.running) or is_large or service.replicas_per_device > front.per_device:
            snapshot = step(Phase.FRONT, old, names, tls)
        elif service.name in self.moving and (set(names) - set(front.names) or (old and self.callers(service.name))):
            # A front that works is otherwise changed only once the release has proved itself.
            snapshot = step(Phase.FRONT, old, sorted({*names, *front.names}), Certificate(front.tls))
        elif old and any(each.name in self.moving for each in self.callers(service.name)):
            snapshot = step(Phase.FRONT, old, names, Certificate(front.tls))
        snapshot = step(Phase.FRONT_UPDATE, old if self.site.gateways else kept, names, tls)
        step(Phase.CLOSE, kept, names, tls)
        self.ports[fit.host] |= {service.port, *kept}
        if kept:
            self.plan.notes.append(
                f"{fit.host} keeps port {', '.join(map(str, kept))} open for {service.name}, "
                "until a deploy reaches it together with all the gateways and pipelines that use it"
            )

    def plan_all(self) -> None:
        for host in self.stored:
            self.plan_gateway(host)
        for name in self.releases:
            service = self.site.services[name]
            if service.expose == "front":
                names = self.model_names(service)
                follow = self.callers_follow(name) and all(host in self.routes for host in self.site.gateways)
                for fit in self.fits:
                    if fit.service.name == service.name and fit.usable:
                        self.plan_front(fit, names, follow)
