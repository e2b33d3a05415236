"""What the probe must find out on a host, for the recipes that run there."""

from collections.abc import Callable, Iterable, Sequence

from ocrfleet.hardware.vendors import ACCELERATORS
from ocrfleet.site.model import Service, Site


def wants(
    accelerators: Iterable[str], services: Sequence[Service] = (), python: str | None = None
) -> dict[str, object]:
    vendors = [ACCELERATORS[name] for name in accelerators]
    return {
        "commands": {name: argv for vendor in vendors for name, argv in vendor.commands.items()},
        "files": {name: globs for vendor in vendors for name, globs in vendor.files.items()},
        "nodes": [glob for vendor in vendors for glob in vendor.nodes],
        "pythons": sorted({service.python for service in services if not service.image}),
        "python": python,
        "containers": any(service.image for service in services),
        "packages": {
            "apt": [name for service in services for name in service.os_packages.apt],
            "dnf": [name for service in services for name in service.os_packages.dnf],
        },
    }


def site_wants(
    site: Site, services: Iterable[str], host: str, address: Callable[[str], str] | None = None
) -> dict[str, object]:
    """With `address`, a gateway also tries the places to which the site file has moved its members."""
    here = [site.services[name] for name in services if host in site.members[name]]
    settings = site.settings(host)
    wanted = wants({service.accelerator for service in here}, here, settings.python)
    if address and host in site.gateways:
        wanted["routes"] = {
            name: {"members": {each: {"address": address(each), "port": service.port} for each in service.hosts}}
            for name in services
            if (service := site.services[name]).expose == "front"
        }
    if site.gateway_address and host in site.gateways:
        wanted["floating"] = site.gateway_address
    # The firewall's zone depends on it.
    return {**wanted, "address": settings.address or host}
