"""Docker or Podman: which one a host's replicas get, and whether it is fit for them."""

from collections.abc import Iterator

from ocrfleet.hardware.vendors import ACCELERATORS
from ocrfleet.hardware.versions import is_older
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Service
from ocrfleet.state.snapshot import Machine, Snapshot

OLDEST_PODMAN = "2.0"
# What a system would install, by its ID and VERSION_ID, where that may be too old.
SYSTEM_PODMAN = {"openeuler 20.03": "0.10.1", "debian 11": "3.0.1", "ubuntu 22.04": "3.4.4", "ubuntu 24.04": "4.9.3"}


def engine_for(service: Service, snapshot: Snapshot) -> str | None:
    """The one that its replicas use already, else one that is there and fit, Docker first. With neither, Podman."""
    if not service.image:
        return None
    if service.container.engine != "auto":
        return service.container.engine
    machine, installed = snapshot.machine, snapshot.service(service.name)
    releases = (installed.releases.get(replica.release or "") for replica in installed.replicas.values())
    in_use = [release.container.engine for release in releases if release and release.container]
    there = [engine for engine in ("docker", "podman") if machine.tools.get(engine)]
    # `docker` may be Podman's alias, so beside Podman it counts only with a daemon.
    running = [engine for engine in there if engine == "podman" or machine.docker_runs]
    fit = [engine for engine in running if not any(check_engine(service, engine, machine))]
    return next((engine for engine in [*in_use, *fit, *running, *there] if engine in there), "podman")


def check_engine(service: Service, engine: str, machine: Machine, from_files: bool = False) -> Iterator[Problem]:
    """`from_files` says that a missing Podman would come from the site's own packages, in a version of their choice."""
    podman = machine.podman
    if not machine.tools.get("podman") and machine.system and not from_files:
        podman = SYSTEM_PODMAN.get(f"{machine.system.id} {machine.system.version}")
    if engine == "docker" and not machine.tools.get("docker"):
        yield Problem("container", "run", "there is no docker", "Install it, set container.engine to auto")
    elif engine == "docker" and not machine.docker_runs:
        yield Problem("container", "run", "Docker is not running", "Run systemctl enable --now docker")
    elif engine == "podman" and podman and is_older(podman, OLDEST_PODMAN):
        problem = f"this system's Podman is {podman}, and we need {OLDEST_PODMAN} or later"
        yield Problem("container", "run", problem, "Install Docker or a later Podman")
    yield from ACCELERATORS[service.accelerator].check_container(engine, podman, machine)
