"""Where a service of the site file reads pages, and with how many replicas."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from ocrfleet.errors import FleetError, InputError
from ocrfleet.onhost.layout import replicas_on
from ocrfleet.reading.asking.endpoint import Endpoint
from ocrfleet.rollout.key_file import VARIABLE, key_path, key_source, read_key
from ocrfleet.site.model import Service, Site
from ocrfleet.site.recipe import Recipe
from ocrfleet.ssh.addresses import address
from ocrfleet.ssh.installations import read_installations
from ocrfleet.state import status

SSH_SECONDS = 10
# For `devices: all` on a host that cannot be asked.
USUAL_DEVICES = 8


@dataclass(frozen=True)
class Target:
    # How to ask. There is none for a URL whose model we do not know.
    recipe: Recipe | None
    # Each with the number of ready replicas behind it. All gateways have the same ones.
    endpoints: dict[Endpoint, int]
    replicas: int
    notes: tuple[str, ...] = ()


def choose_services(site: Site, name: str | None, layout: bool) -> list[Service]:
    """The named service, or all if they serve one model. With `layout`, the pipelines in front of them, if any."""
    if name is not None and name not in site.services:
        raise InputError(f"{site.file} has no service {name}. It has {', '.join(site.services)}.")
    # A documents service reads as `ocr` does, so `ocr` goes to the service behind it.
    if name and site.services[name].engine == "documents":
        name = site.services[name].vlm
    if name and (vlm := site.services[name].vlm):
        return [site.services[name if layout else vlm]]
    readers = [each for each in site.services.values() if not each.vlm and name in (None, each.name)]
    models = {each.model for each in readers}
    if len(models) > 1:
        raise InputError(f"{site.file} serves several models. Choose with --service: {', '.join(site.services)}.")
    pipelines = [each for each in site.services.values() if each.engine == "pipeline"]
    pipelines = [each for each in pipelines if site.chain(each.name)[-1].model in models]
    return pipelines if layout and pipelines else readers


def discover(site: Site, services: Sequence[Service], timeout: float = SSH_SECONDS) -> Target:
    """Gateways, or else every front and direct port. The site file speaks for hosts that SSH does not reach."""
    names = [service.name for service in services]
    fronted = [service for service in services if service.expose == "front"]
    gateways = site.gateways if fronted else []
    # On a gateway, services of one model share a pool.
    models = {service.model for service in fronted if gateways}
    pooled = [s for s in site.services.values() if s.name in names or (s.model in models and s.expose == "front")]
    hosts = list(dict.fromkeys([*gateways, *(host for service in pooled for host in service.hosts)]))
    try:
        found, silent = read_installations(site, hosts, timeout)
    except FleetError as error:
        found, silent = {}, dict.fromkeys(hosts, str(error).rstrip("."))

    states = status.replicas(found, [service.name for service in pooled])
    ready = Counter((row["service"], row["host"]) for row in states if row["state"] == "ready")
    ready.update({(s.name, host): len(_devices(site, s, host)) for s in pooled for host in s.hosts if host in silent})
    rows = status.endpoints(found, names, partial(address, site))
    rows += [row for service in services for row in written_endpoints(site, service) if row["host"] in silent]
    # A gateway may run replicas as well, whose front has another port.
    doors = {row["url"] for service in fronted for row in _gateway_rows(site, service)}
    doors |= {row["url"] for row in rows if row["host"] not in site.services[str(row["service"])].hosts}
    behind = sum(count for (name, _), count in ready.items() if site.services[str(name)].expose == "front")
    through_gateways = {row["host"]: row for row in rows if row["url"] in doors}

    endpoints = {endpoint_of(site, row): behind for row in through_gateways.values()}
    replicas = behind if through_gateways else 0
    for row in rows:
        is_direct = site.services[str(row["service"])].expose == "direct"
        if is_direct or not through_gateways:
            count = ready[row["service"], row["host"]]
            endpoints[endpoint_of(site, row)] = share = min(count, 1) if is_direct else count
            replicas += share
    if not endpoints:
        advice = "Run ocrfleet deploy" + (", or pass --task ocr to read without layout" if services[0].vlm else "")
        raise FleetError(f"No host serves {' or '.join(names)}. {advice}.")
    notes = [
        f"SSH did not reach {len(silent)} of {len(hosts)} hosts ({host}: {why}). The site file speaks for them."
        for host, why in list(silent.items())[:1]
    ]
    return Target(services[0], endpoints, replicas, tuple(notes))


def written_endpoints(site: Site, service: Service) -> Iterator[status.Row]:
    """As `status` would list them after a deploy."""
    yield from _gateway_rows(site, service)
    for host in service.hosts:
        is_direct = service.expose == "direct"
        tls = site.fronts_have_tls and not is_direct
        # Which further ports a host with `devices: all` has, only the host can tell.
        for offset in range(len(_devices(site, service, host)) if is_direct and service.devices != "all" else 1):
            yield _row(site, service, host, service.port + offset, tls)


def floating_endpoints(site: Site, service: Service) -> list[status.Row]:
    if not site.gateway_address or service.expose != "front":
        return []
    link = status.url(site.gateway_address, service.port_on_gateways, service.engine, bool(site.tls))
    return [{"service": service.name, "url": link, "model": service.model}]


def endpoint_of(site: Site, row: status.Row) -> Endpoint:
    url, model = str(row["url"]), str(row["model"])
    key = read_key(site)
    advice = f"The key came from {key_source(site)}." if key else f"Put the key in {key_path(site)} or {VARIABLE}."
    certificate = site.tls.cert if site.tls and site.tls.cert.is_file() else None
    return Endpoint(url, model, key, certificate, advice)


def _gateway_rows(site: Site, service: Service) -> list[status.Row]:
    port = service.port_on_gateways
    return [_row(site, service, host, port, bool(site.tls)) for host in site.gateways if service.expose == "front"]


def _row(site: Site, service: Service, host: str, port: int, tls: bool) -> status.Row:
    link = status.url(address(site, host), port, service.engine, tls)
    return {"service": service.name, "url": link, "model": service.model, "host": host}


def _devices(site: Site, service: Service, host: str) -> list[int]:
    usual = range(1 if service.accelerator == "cpu" else USUAL_DEVICES)
    numbers = usual if service.devices == "all" else service.devices
    return replicas_on(set(numbers) - set(site.settings(host).exclude_devices), service.replicas_per_device)
