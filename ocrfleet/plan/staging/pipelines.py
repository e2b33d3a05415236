"""How a layout pipeline reaches the VLM service that reads its blocks."""

from collections.abc import Callable

from ocrfleet.release.model import Upstream
from ocrfleet.site.model import Service, Site
from ocrfleet.state.status import host_and_port


def upstream_of(service: Service, site: Site, address: Callable[[str], str]) -> Upstream | None:
    if not service.vlm:
        return None
    vlm = site.services[service.vlm]
    if site.gateways and not site.tls and vlm.expose == "front":
        where = host_and_port(address(site.gateways[0]), vlm.port_on_gateways)
    else:
        where = host_and_port("127.0.0.1" if set(service.hosts) <= set(vlm.hosts) else address(vlm.hosts[0]), vlm.port)
    return Upstream(origin=f"http://{where}", model=vlm.model)
