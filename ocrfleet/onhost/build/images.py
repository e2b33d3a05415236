"""A runtime that is a container image: pulled by digest or sent, with wheels and patches laid over it once."""

from __future__ import annotations

import importlib.util
import json
import sys
import tempfile
from pathlib import Path
from typing import Sequence

from .. import files, records, system
from ..errors import HostError
from ..layout import Json, agent_link, image_tag
from ..serve import containers
from ..server import note
from . import image_loading, runtime, trees
from .patches import apply_pinned, imported_home

PULL_SECONDS = 4 * 3600


def pull(engine: str, source: str, plain_http: bool) -> None:
    note(f"pulling {source}")
    # Docker takes this from insecure-registries in its daemon.json instead.
    options = ["--tls-verify=false"] if plain_http and engine == "podman" else []
    try:
        system.run([engine, "pull", *options, source], PULL_SECONDS)
    except HostError as error:
        remedy = "name one in mirrors.registry, or set transfer.images to controller"
        raise HostError(f"{error}\nIf the host cannot reach that registry, {remedy}") from None


def try_out(engine: str, arguments: list[str]) -> None:
    """Run a short command as a replica would be run, so that a host that cannot fails before any replica stops."""
    status, output = system.attempt([engine, "run", *arguments], 600)
    if status and "start new thread" in output:
        cause = "Before 20.10.10, Docker's seccomp profile forbids that in newer images"
        raise HostError(f"the image cannot start a thread. {cause}. Upgrade {engine}, or set container.engine")
    if status:
        tail = "\n".join(output.strip().splitlines()[-8:]) or f"exit status {status}"
        raise HostError(f"{tail}\nMend that on the host, or choose the other engine with container.engine")


def derive(root: str, tree: Path, engine: str, source: str, job: Json) -> None:
    note(f"making an image with {len(job['wheels'])} wheels and {len(job['patches'])} patches")
    name = f"ocrfleet-build-{tree.name}"
    files.write(tree / "job.json", json.dumps(job))
    system.attempt([engine, "rm", "--force", name])
    try:
        options = ["--name", name, "--user=0", "--network=none", "--security-opt=label=disable", f"-v={root}:{root}:ro"]
        inside = ["-I", "-B", agent_link(root), "images.inside", root, tree / "job.json"]
        system.run([engine, "run", *options, "--entrypoint=python3", source, *inside], 3600)
        system.run([engine, "commit", name, image_tag(tree.name)], 3600)
    finally:
        system.attempt([engine, "rm", "--force", name])


def inside(root: str, job_file: str) -> None:
    """Runs in the image, with its own Python."""
    job = json.loads(Path(job_file).read_text(encoding="utf-8"))
    if job["wheels"]:
        with tempfile.TemporaryDirectory() as scratch:
            target = ["--system", "--break-system-packages", "--python", sys.executable]
            uv = runtime.Installer(root, job["installer"], Path(scratch))
            # paddlepaddle-gpu and its like fill the same folder as the CPU build, and must not be mixed with it.
            uv.run("pip", "uninstall", *target, *(f"{wheel['name'].split('-')[0]}-gpu" for wheel in job["wheels"]))
            uv.install(job["wheels"], target)
        importlib.invalidate_caches()
    for patch in job["patches"]:
        apply_pinned(root, patch, imported_home)


def build(
    root: str,
    path: str,
    engine: str,
    source: str,
    plain_http: bool,
    installer: str,
    wheels: list[Json],
    patches: list[Json],
    sent: Sequence[Json] = (),
) -> None:
    """With the image's files in `sent`, no registry is asked."""
    tree = Path(path)
    if trees.is_sealed(tree):
        return
    tag = image_tag(tree.name)
    image = image_loading.Image(root, sent) if sent else None
    source = image.name if image else source
    record = {"engine": engine, "tag": tag, "source": source}
    if not containers.image_id(engine, source):
        containers.note_pull(engine, source)
        if image:
            note("loading the image")
            image_loading.load(engine, image)
        else:
            pull(engine, source, plain_http)
    # The layers stay, so that an image that shares some costs only the others.
    blobs = [*wheels, *sent, *(patch["diff"] for patch in patches if patch["diff"])]
    with trees.building(tree, [installer, *(blob["sha256"] for blob in blobs)]):
        if wheels or patches:
            derive(root, tree, engine, source, {"installer": installer, "wheels": wheels, "patches": patches})
        else:
            system.run([engine, "tag", source, tag])
        records.write(tree / containers.RECORD, {**record, "id": containers.image_id(engine, tag)})
