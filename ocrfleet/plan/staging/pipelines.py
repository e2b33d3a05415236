"""How a layout pipeline or a documents service reaches the service that it calls."""

from collections.abc import Callable

from ocrfleet.release.model import Upstream
from ocrfleet.site.model import Service, Site
from ocrfleet.state.status import host_and_port


def upstream_of(service: Service, site: Site, address: Callable[[str], str]) -> Upstream | None:
    """A pipeline can call one place only. A documents service calls all the gateways, or else all the fronts."""
    if not service.vlm:
        return None
    vlm, calls_all = site.services[service.vlm], service.engine == "documents"
    if site.gateways and not site.tls and vlm.expose == "front":
        hosts, port = site.gateways, vlm.port_on_gateways
    else:
        hosts, port = vlm.hosts, vlm.port
    is_local = hosts is vlm.hosts and set(service.hosts) <= set(hosts) and not (calls_all and len(hosts) > 1)
    addresses = ["127.0.0.1"] if is_local else [address(host) for host in (hosts if calls_all else hosts[:1])]
    if site.gateway_address and hosts is site.gateways and not calls_all:
        addresses = [site.gateway_address]
    origin, *others = (f"http://{host_and_port(each, port)}" for each in addresses)
    return Upstream(origin=origin, model=vlm.model, others=tuple(others), is_pipeline=vlm.engine == "pipeline")
