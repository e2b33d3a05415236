"""Running a replica in a container, and trying its image first."""

import shlex

from ocrfleet.hardware.vendors import ACCELERATORS, Launch
from ocrfleet.onhost import layout
from ocrfleet.onhost.build import images
from ocrfleet.onhost.serve.engine_keys import SHARED_KEYS
from ocrfleet.plan.model import Call
from ocrfleet.plan.preflight.fit import Fit
from ocrfleet.plan.render import render
from ocrfleet.release.model import Release

# Where a container sees its instance's files.
INSTANCE = "/ocrfleet"
CONFINEMENT = (
    # The engine binds the host's loopback, and its output reaches the journal through this command.
    "--network=host",
    "--log-driver=none",
    # The vendors' images are made for root, but need none of the host's privileges.
    "--user=0",
    "--security-opt=no-new-privileges",
    "--security-opt=label=disable",
    "--cap-drop=NET_RAW",
    "--cap-drop=MKNOD",
)
START_A_THREAD = "python3 -c 'import threading; threading.Thread().start()'"


def try_out_call(engine: str, runtime: str, fit: Fit) -> Call:
    """Where a device is bound to one container, a replica may be holding it, so this try gets none."""
    accelerator, number = ACCELERATORS[fit.service.accelerator], fit.usable[0]
    options, script = [], START_A_THREAD
    if accelerator.access_test and not accelerator.binds_to_namespace:
        launch = accelerator.launch(fit.snapshot.machine, number, fit.hardware.devices[number])
        options, script = launch.container_options[engine], f"{script} && {shlex.join(accelerator.access_test)}"
    tag = layout.image_tag(runtime.rsplit("/", 1)[1])
    arguments = ["--rm", *CONFINEMENT, *options, "--entrypoint=/bin/bash", tag, "-c", script]
    return Call(f"try the image under {engine}", images.try_out, {"engine": engine, "arguments": arguments})


def launcher(
    service: str,
    device: int,
    release: Release,
    launch: Launch,
    trees: tuple[str, str],
    cpus: str | None,
    memory_cap: int | None,
) -> str:
    """The script on the host. Flags and variables are in a second one, so that no value shows in a command line."""
    (runtime, weights), container = trees, release.container
    assert container
    home = layout.container_home(service)
    arguments = [
        "--rm",
        f"--name={layout.container_name(service, device)}",
        f"--cidfile={layout.container_id_file(service, device)}",
        *CONFINEMENT,
        f"--shm-size={container.shm_size}",
        *([f"--cpuset-cpus={cpus}"] if cpus else []),
        *([f"--env={layout.CLIENT_KEY_VARIABLE}"] if release.vlm else []),
        *([f"--env={layout.REPLICA_KEY_VARIABLE}"] if release.filter else []),
        *(f"--env={name}" for name in release.secrets),
        *([f"--volume={SHARED_KEYS.parent}:{SHARED_KEYS.parent}:ro"] if release.direct_key else []),
        *([f"--memory={memory_cap}"] if memory_cap else []),
        *launch.container_options[container.engine],
        f"--volume={layout.SERVICES}/{service}/{device}/current:{INSTANCE}:ro",
        f"--volume={weights}:{weights}:ro",
        f"--volume={home}:{home}",
        f"--workdir={home}",
        "--entrypoint=/bin/bash",
        layout.image_tag(runtime.rsplit("/", 1)[1]),
        f"{INSTANCE}/inside",
    ]
    mounts = list(dict.fromkeys([*launch.container_mounts, *container.mounts, *filter(None, [release.weights_path])]))
    return render("container", engine=container.engine, mounts=mounts, arguments=arguments)
