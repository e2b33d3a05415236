"""Prometheus's scrape targets. Replicas stay on loopback, so their metrics pass through the front."""

from collections.abc import Callable, Iterator, Mapping

from ocrfleet.onhost.layout import GATEWAY
from ocrfleet.site.recipe import CALLERS
from ocrfleet.state.snapshot import Installation
from ocrfleet.state.status import host_and_port


def target(where: tuple[str, int, bool], path: str, **labels: object) -> dict[str, object]:
    address, port, tls = where
    special = {"__metrics_path__": path, "__scheme__": "https" if tls else "http"}
    return {"targets": [host_and_port(address, port)], "labels": {**special, **{k: str(v) for k, v in labels.items()}}}


def targets(found: Mapping[str, Installation], address: Callable[[str], str]) -> Iterator[dict[str, object]]:
    """In the form of Prometheus's file-based discovery."""
    for host, installation in found.items():
        if gateway := installation.proxies.get(GATEWAY):
            yield target((address(host), gateway.ports[0], gateway.tls), "/metrics", host=host, kind="gateway")
        # Each of a host's proxies gives the totals of them all.
        for proxy in [each for each in installation.proxies.values() if each.running and each.knows_teams][:1]:
            yield target((address(host), proxy.ports[0], proxy.tls), "/metrics/usage", host=host, kind="usage")
        for name, service in installation.services.items():
            front = installation.proxies.get(name)
            fronted = [device for device, replica in service.replicas.items() if not replica.direct]
            labels = {"host": host, "service": name}
            if front and fronted:
                where = address(host), front.ports[0], front.tls
                yield target(where, "/metrics", **labels, kind="front")
                for device in fronted:
                    for kind in ["gate"] if service.replicas[device].engine in CALLERS else ["replica", "gate"]:
                        yield target(where, f"/metrics/{kind}/{device}", **labels, kind=kind, device=device)
            for device, replica in service.replicas.items():
                if replica.direct and replica.port and replica.engine != "pipeline":
                    yield target(
                        (address(host), replica.port, False), "/metrics", **labels, kind="replica", device=device
                    )
