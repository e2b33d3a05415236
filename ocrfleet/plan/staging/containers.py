"""Running a replica in a container, and trying its image first.

- The host needs no CANN, compiler or runtime Python, only the driver. Where `image` is a map, its chip picks from it.
- By default hosts pull the image by its pinned digest while staging, from the registry or a mirror: `mirrors:
  {registry: {quay.io: m.daocloud.io/quay.io}}`. Docker needs one without TLS under `insecure-registries`. For hosts
  that reach neither, send it through the controller.
- `packages` and `patches` make a derived image, once. The image needs `python3`, and `git` for a diff. A patch finds
  its package wherever the image installed it, editable checkouts included. Wheels are chosen for the image: set
  `python` to its Python, and `requires.glibc` to its glibc if that is not 2.35. A package `NAME` also replaces the
  image's `NAME-gpu`, as `paddlepaddle` must.
- The container gets its own card, the weights read-only, and a home for its caches. It is on the host's network, binds
  loopback, and is never privileged.
- On Ascend it also gets the driver's shared nodes and, read-only, its libraries and tools. CANN is the image's.
- Where hosts pull, preflight does not check the disk that holds the engine's images.

On an A2 host with several chips, vllm-ascend's `enable_cpu_binding` would give neighbours the same cores. It is turned
off there, and replicas get cores of their own.

`container.engine: auto` keeps the engine that a host's replicas already use. Otherwise it takes Docker if that is
running and fit, then Podman. A host with neither gets Podman.

- Docker needs a running daemon, and on NVIDIA the NVIDIA Container Toolkit.
- Podman must be 2.0 or later. On NVIDIA it must be 4.1 or later, and needs the toolkit's CDI file. Before 5.1, that
  file must be in a format older than 0.7.0.

Preflight stops on any of these, and says how to mend it. Before a new release is staged, its image is also tried: it
must start a thread, which an old Docker forbids in a new image, and on NVIDIA `nvidia-smi -L` must work in it. A
failure stops the run before any replica does.

With a bundle, or `transfer: {images: controller}`, hosts need no registry. The controller downloads the image for each
host's architecture, through `mirrors.registry` and with the login that `docker login` saved there. Downloads resume,
and every file is checked against the image's digest.

- Each layer is a file of its own, so one that images share is downloaded, sent and stored once.
- The runtime is the same as when the host pulls, so changing the setting restarts nothing.
- Podman reads the layers where they lie. Docker is given them as a stream; loading and removing were tried on 20.10.
- The layers stay under the root as long as the runtime does. Preflight wants five times their size free there, which
  covers the unpacked image if the engine keeps it on the same disk.
"""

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
