"""Giving Podman or Docker an image whose files are in the store, with no archive on the disk."""

from __future__ import annotations

import contextlib
import io
import json
import os
import subprocess
import tarfile
import threading
from pathlib import Path
from typing import IO, Sequence

from .. import files, system
from ..errors import HostError
from ..layout import Json
from ..transfer import store
from . import scratch

# Among an image's files, the name of the one that lists the others.
MANIFEST = "manifest"
LOAD_SECONDS = 3600


class Image:
    def __init__(self, root: str, blobs: Sequence[Json]) -> None:
        self.root = root
        self.manifest = store.blob_path(root, next(blob["sha256"] for blob in blobs if blob["name"] == MANIFEST))
        listed = json.loads(self.manifest.read_bytes())
        self.config, *self.layers = (each["digest"].partition(":")[2] for each in (listed["config"], *listed["layers"]))
        self.folder = f"ocrfleet-loaded-{self.config[:12]}"
        # Old versions of Podman give an image from a folder this name unasked, so it is the one to clean up.
        self.name = f"localhost/{self.folder}:latest"

    @property
    def parts(self) -> dict[str, Path]:
        return {sha256: store.blob_path(self.root, sha256) for sha256 in (self.config, *self.layers)}

    def write_archive(self, stream: IO[bytes]) -> None:
        """As `docker save` wrote it before OCI layouts, which every version reads. Layers may stay compressed."""
        listing = json.dumps([{"Config": self.config, "RepoTags": [self.name], "Layers": self.layers}]).encode()
        with tarfile.open(fileobj=stream, mode="w|") as archive:
            entry = tarfile.TarInfo("manifest.json")
            entry.size = len(listing)
            archive.addfile(entry, io.BytesIO(listing))
            for name, path in self.parts.items():
                entry = tarfile.TarInfo(name)
                entry.size = path.stat().st_size
                with open(path, "rb") as part:
                    archive.addfile(entry, part)


def into_podman(image: Image, scratch: Path) -> None:
    """`podman load` would copy its input to a file, and unpack every layer beside that. A folder it reads in place."""
    folder = scratch / image.folder
    files.write(folder / "version", "Directory Transport Version: 1.1\n")
    for name, path in {"manifest.json": image.manifest, **image.parts}.items():
        (folder / name).symlink_to(path)
    system.run(["podman", "pull", "--quiet", f"dir:{folder.name}"], LOAD_SECONDS, scratch, {"TMPDIR": str(scratch)})
    system.run(["podman", "tag", image.config, image.name])


def into_docker(image: Image, scratch: Path) -> None:
    environment = {**os.environ, "PATH": system.search_path(), "LC_ALL": "C", "TMPDIR": str(scratch)}
    with open(scratch / "output", "wb") as output:
        process = subprocess.Popen(
            ["docker", "load", "--quiet"], stdin=subprocess.PIPE, stdout=output, stderr=output, env=environment
        )
    deadline = threading.Timer(LOAD_SECONDS, process.kill)
    deadline.start()
    try:
        assert process.stdin
        # If it stops reading, its own message says why.
        with contextlib.suppress(BrokenPipeError), process.stdin:
            image.write_archive(process.stdin)
    finally:
        status = process.wait()
        deadline.cancel()
    if status:
        raise HostError(f"docker failed: {(files.read_text(scratch / 'output') or '').strip() or f'status {status}'}")


def load(engine: str, image: Image) -> None:
    with scratch.folder(image.root, "image") as folder:
        (into_podman if engine == "podman" else into_docker)(image, folder)
