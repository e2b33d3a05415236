"""Fronts and gateways: their configuration, and whether a host's differs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ocrfleet.hardware.placement import loopback_port
from ocrfleet.onhost.files import sha256
from ocrfleet.onhost.layout import GATEWAY, device_of, replicas_on
from ocrfleet.onhost.serve import proxy
from ocrfleet.plan.model import Call
from ocrfleet.plan.render import render, render_once
from ocrfleet.plan.staging.instances import agent_command
from ocrfleet.release.contents import digest
from ocrfleet.site.model import Service
from ocrfleet.site.recipe import Model, Recipe
from ocrfleet.state.snapshot import Snapshot

# vLLM's usual max-num-seqs. More requests than that wait in the proxy, where any replica can take them.
DEFAULT_CONCURRENCY = 256
# Pages in flight that keep a replica with no max-num-seqs busy.
USUAL_SEATS = 32
# A front lists this many devices, in use or not, so that adding one needs no reload.
LISTED_DEVICES = 16


class Member(Model):
    address: str
    port: int

    @property
    def place(self) -> str:
        return f"{self.address}:{self.port}"


class Route(Model):
    """A service on a gateway. Services of one model share a pool."""

    model: str
    port: int
    max_body_mb: int
    members: dict[str, Member]
    engine: str = "vllm"
    api_key: bool = True
    # Earlier ports, which pipelines may still call.
    old_ports: tuple[int, ...] = ()

    @classmethod
    def of(cls, service: Service, members: dict[str, Member]) -> "Route":
        return cls(
            model=service.model,
            port=service.port_on_gateways,
            max_body_mb=service.max_body_mb,
            members=members,
            engine=service.engine,
            api_key=service.api_key,
        )


@dataclass(frozen=True)
class Certificate:
    """Whether a proxy speaks TLS. Without `pem`, the host keeps the certificate that it has."""

    enabled: bool = False
    pem: str | None = None


def install_call(
    name: str,
    config: str,
    details: Mapping[str, Any],
    root: str,
    snapshot: Snapshot,
    tls: Certificate,
    keyless: Collection[int],
) -> Call | None:
    haproxy = snapshot.machine.tools["haproxy"] or "/usr/sbin/haproxy"
    unit = render_once("proxy.service", name=name, root=root, agent=agent_command(root, snapshot), haproxy=haproxy)
    found = snapshot.proxies.get(name)
    if not found:
        reason = "new"
    elif found.ports != details["ports"]:
        reason = f"port {', '.join(map(str, found.ports))} -> {', '.join(map(str, details['ports']))}"
    elif (found.config, found.unit) != (sha256(config), sha256(unit)):
        reason = "changed configuration"
    elif tls.pem and snapshot.tls != sha256(tls.pem):
        reason = "changed certificate"
    elif found.drift:
        reason = found.drift
    else:
        return None
    what = "the gateway" if name == GATEWAY else f"the front of {name}"
    arguments = {
        "name": name,
        "config": config,
        "unit": unit,
        "details": {**details, "tls": tls.enabled, "knows_teams": True},
        "tls": tls.pem,
    }
    note = f", with no API key on port {', '.join(map(str, keyless))}" if keyless else ""
    return Call(f"configure {what} ({reason}){note}", proxy.install, arguments)


def seats_of(recipe: Recipe | None) -> int:
    """How many pages to have in flight for each replica. Some wait at the proxy, so that no place stays free."""
    if recipe and recipe.engine == "pipeline":
        # With one, the next page arrives while that is parsed.
        return max(2, recipe.pipeline.pages_at_once)
    limit = recipe.serve.get("max-num-seqs") if recipe else None
    seats = limit if isinstance(limit, int) and limit > 0 else USUAL_SEATS
    return seats + max(1, seats // 4)


@lru_cache
def front_config(base_port: int, count: int, per_device: int, **values: object) -> str:
    ports = {number: loopback_port(base_port, number) for number in replicas_on(range(count), per_device)}
    return render("front.cfg", ports=ports, **values)


def front_call(
    service: Service,
    devices: Collection[int],
    base_port: int,
    ports: Sequence[int],
    names: Sequence[str],
    root: str,
    snapshot: Snapshot,
    tls: Certificate,
) -> Call | None:
    """`ports` begin with the service's own. `names` are all the model names that it answers to."""
    concurrency = seats_of(service) if service.engine == "pipeline" else service.serve.get("max-num-seqs")
    count = max(LISTED_DEVICES, max(map(device_of, devices), default=0) + 1)
    # Never fewer than before, since a rollback changes no front.
    front = snapshot.proxies.get(service.name)
    per_device = max(service.replicas_per_device, front.per_device if front else 1)
    config = front_config(
        base_port,
        count,
        per_device,
        name=service.name,
        engine=service.engine,
        api_key=service.api_key,
        listening=tuple(ports),
        names=tuple(map(sha256, names)),
        tls=tls.enabled,
        max_body_mb=service.max_body_mb,
        concurrency=concurrency if isinstance(concurrency, int) and concurrency > 0 else DEFAULT_CONCURRENCY,
        seats=seats_of(service),
    )
    details = {"ports": list(ports), "names": list(names), "api_key": service.api_key, "per_device": per_device}
    return install_call(service.name, config, details, root, snapshot, tls, [] if service.api_key else ports)


def stored_routes(snapshot: Snapshot) -> dict[str, Route]:
    gateway = snapshot.proxies.get(GATEWAY)
    return {name: Route(**route) for name, route in gateway.routes.items()} if gateway else {}


def gateway_call(routes: Mapping[str, Route], root: str, snapshot: Snapshot, tls: Certificate) -> Call | None:
    if not routes:
        return Call("remove the gateway", proxy.uninstall, {"name": GATEWAY}) if GATEWAY in snapshot.proxies else None
    listeners: dict[int, Mapping[str, object]] = {}
    pools: dict[str, dict[str, Member]] = {}
    for name, route in sorted(routes.items()):
        pool = f"pool-{digest(route.model)}"
        # After a run on one service, those that share a port or a pool may disagree. The key stays until all agree.
        keyed = any(each.api_key for each in routes.values() if each.port == route.port or each.model == route.model)
        listener = {"pool": pool, "max_body_mb": route.max_body_mb, "engine": route.engine, "api_key": keyed}
        listeners |= dict.fromkeys([route.port, *route.old_ports], listener)
        # The address is in the name, since HAProxy's saved state would otherwise bring an old one back.
        servers = {
            f"{name}.{host}.{digest(each.model_dump())[:6]}": each for host, each in sorted(route.members.items())
        }
        pools[pool] = {**pools.get(pool, {}), **servers}
    opened = sorted(name for name, route in routes.items() if not route.api_key)
    config = render("gateway.cfg", name=GATEWAY, listeners=listeners, pools=pools, tls=tls.enabled, opened=opened)
    details = {
        "ports": list(listeners),
        "routes": {name: route.model_dump(mode="json", exclude_defaults=True) for name, route in routes.items()},
    }
    keyless = [port for port, listener in listeners.items() if not listener["api_key"]]
    return install_call(GATEWAY, config, details, root, snapshot, tls, keyless)
