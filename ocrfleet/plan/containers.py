"""Running a replica in a container: which engine, and with what."""

from collections.abc import Iterator

from ocrfleet.core.accelerators import Launch
from ocrfleet.core.findings import Problem
from ocrfleet.core.recipe import Container
from ocrfleet.core.site import Service
from ocrfleet.core.snapshot import Machine
from ocrfleet.onhost import layout
from ocrfleet.plan.render import render

# Where a container sees its instance's files.
INSTANCE = "/ocrfleet"


def engine_for(service: Service, machine: Machine) -> str | None:
    """Podman comes first, since `docker` may be its alias. A host with neither gets Podman."""
    if not service.image:
        return None
    if service.container.engine != "auto":
        return service.container.engine
    return "docker" if machine.tools.get("docker") and not machine.tools.get("podman") else "podman"


def check_engine(service: Service, machine: Machine) -> Iterator[Problem]:
    if engine_for(service, machine) == "docker" and not machine.tools.get("docker"):
        yield Problem("container", "run", "there is no docker", "Install it, set container.engine to auto")


def launcher(
    service: str, device: int, container: Container, launch: Launch, trees: tuple[str, str], cpus: str | None, key: bool
) -> str:
    """The script on the host. Flags and variables are in a second one, so that no value shows in a command line."""
    runtime, weights = trees
    home = layout.container_home(service)
    arguments = [
        "--rm",
        f"--name={layout.container_name(service, device)}",
        f"--cidfile={layout.container_id_file(service, device)}",
        # The engine binds the host's loopback, and its output reaches the journal through this command.
        "--network=host",
        "--log-driver=none",
        # The vendors' images are made for root, but need none of the host's privileges.
        "--user=0",
        "--security-opt=no-new-privileges",
        "--security-opt=label=disable",
        "--cap-drop=NET_RAW",
        "--cap-drop=MKNOD",
        f"--shm-size={container.shm_size}",
        *([f"--cpuset-cpus={cpus}"] if cpus else []),
        *([f"--env={layout.CLIENT_KEY_VARIABLE}"] if key else []),
        *launch.container_options[container.engine],
        f"--volume={layout.SERVICES}/{service}/{device}/current:{INSTANCE}:ro",
        f"--volume={weights}:{weights}:ro",
        f"--volume={home}:{home}",
        f"--workdir={home}",
        "--entrypoint=/bin/bash",
        layout.image_tag(runtime.rsplit("/", 1)[1]),
        f"{INSTANCE}/inside",
    ]
    mounts = list(dict.fromkeys([*launch.container_mounts, *container.mounts]))
    return render("container", engine=container.engine, mounts=mounts, arguments=arguments)
