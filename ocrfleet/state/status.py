"""The fleet's endpoints and replicas, from what its hosts say."""

from collections.abc import Callable, Collection, Iterator, Mapping

from ocrfleet.onhost.layout import GATEWAY, device_of
from ocrfleet.site.asking import PIPELINE_ROUTE
from ocrfleet.state.snapshot import Installation

Row = dict[str, object]


def host_and_port(address: str, port: int) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def url(address: str, port: int, engine: str | None, tls: bool = False) -> str:
    path = PIPELINE_ROUTE if engine == "pipeline" else "/v1"
    return f"{'https' if tls else 'http'}://{host_and_port(address, port)}{path}"


def endpoints(found: Mapping[str, Installation], services: Collection[str], address: Callable[[str], str]) -> list[Row]:
    """The floating address first, and then the gateways."""
    floating: list[Row] = []
    gateways: list[Row] = []
    hosts: list[Row] = []
    for host, installation in found.items():
        gateway = installation.proxies.get(GATEWAY)
        tls = bool(gateway and gateway.tls)
        for name, route in gateway.routes.items() if gateway and gateway.running else ():
            link = url(address(host), route["port"], route.get("engine"), tls)
            # A rollback changes the model's name and leaves the gateway as it is.
            members = [found[member].service(name) for member in route["members"] if member in found]
            models = [each.model for member in members for each in member.replicas.values() if each.model]
            model = route["model"] if route["model"] in models or not models else models[0]
            gateways.append({"service": name, "url": link, "model": model, "host": host})
            if installation.floating and installation.floating.holds:
                link = url(installation.floating.addresses[0], route["port"], route.get("engine"), tls)
                floating.append({**gateways[-1], "url": link})
        for name, service in installation.services.items():
            front = installation.proxies.get(name)
            replicas = list(service.replicas.values())
            links = {
                url(address(host), each.port, each.engine): each.model for each in replicas if each.direct and each.port
            }
            if front and front.running and replicas:
                links[url(address(host), front.ports[0], replicas[0].engine, front.tls)] = replicas[0].model
            hosts += [{"service": name, "url": link, "model": model, "host": host} for link, model in links.items()]
    return [row for row in floating + gateways + hosts if not services or row["service"] in services]


def replicas(found: Mapping[str, Installation], services: Collection[str]) -> Iterator[Row]:
    for host, installation in found.items():
        for name, service in installation.services.items():
            if services and name not in services:
                continue
            front = installation.proxies.get(name)
            for device, replica in service.replicas.items():
                cut_off = replica.ready and not replica.direct and not (front and front.running)
                yield {
                    "host": host,
                    "service": name,
                    "device": device_of(device),
                    "replica": device,
                    "release": replica.release,
                    "state": "no-front" if cut_off else replica.state,
                    "requests": replica.requests,
                    "memory_mib": installation.memory.get(name, {}).get(device),
                    "changed": replica.changed,
                    "since": replica.since,
                    "error": replica.aside_reason or replica.error or replica.warning,
                }
