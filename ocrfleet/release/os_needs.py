"""The OS packages that a site's hosts must have, as far as that is known without asking one."""

from collections.abc import Collection

from ocrfleet.site.model import Site
from ocrfleet.site.recipe import OsPackages

# CANN's installers call pip3.
PIP = "python3-pip"


def os_needs(site: Site, names: Collection[str]) -> OsPackages:
    services = [site.services[name] for name in names]
    both = {"haproxy"} if site.gateways or any(service.expose == "front" for service in services) else set()
    apt: set[str] = set()
    dnf: set[str] = set()
    for service in services:
        if service.image:
            # Docker's packages have many names, and it is never installed for the user.
            both |= set() if service.container.engine == "docker" else {"podman"}
            continue
        if site.cann and service.accelerator == "ascend":
            both.add(PIP)
        apt.update(service.os_packages.apt)
        dnf.update(service.os_packages.dnf)
        if any(not patch.lru_cache for patch in service.patches.values()):
            both.add("git")
        if service.requires.compiler and "compiler" not in service.waive:
            apt.add("g++")
            dnf.add("gcc-c++")
    return OsPackages(apt=sorted(both | apt), dnf=sorted(both | dnf))
