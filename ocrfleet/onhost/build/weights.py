"""Laying out a model folder from verified files."""

from __future__ import annotations

import os
from pathlib import Path

from .. import files, system
from ..errors import HostError
from ..layout import ENGINE_USER, Json
from ..transfer import store
from . import trees


def place(root: str, path: str, blobs: list[Json]) -> None:
    tree = Path(path)
    if trees.is_sealed(tree):
        return
    hashes = {blob["name"]: blob["sha256"] for blob in blobs}
    with trees.building(tree, list(hashes.values()), hashes):
        for name, sha256 in hashes.items():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            # A hard link, so that releases which share a file store it once.
            os.link(store.blob_path(root, sha256), tree / name)
    trees.reseal(root)


def listing(folder: str) -> list[Json]:
    """A model that the host has already. Hidden folders hold only what git and the hubs' clients keep."""
    if not os.path.isdir(folder):
        raise HostError(f"{folder} is no folder on this host. Mount it, or correct weights.host_path")
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(parent, name) for name in names):
            name = str(path.relative_to(folder))
            found.append({"name": name, "sha256": files.file_sha256(path), "size": path.stat().st_size})
    return found


def link(path: str, folder: str, blobs: list[Json], as_root: bool) -> None:
    """A model folder of links to files that the host has already, once each has been verified."""
    tree, linked = Path(path), {}
    if trees.is_sealed(tree):
        return
    for blob in blobs:
        file = Path(folder, blob["name"])
        if not file.is_file():
            raise HostError(f"{file} is missing. Mount {folder} on this host, or put the file there")
        linked[blob["name"]] = [*trees.stamp_of(file), blob["sha256"]]
        if files.file_sha256(file) != blob["sha256"]:
            raise HostError(
                f"{file} differs from its pin in fleet.lock. Restore it or, if the change is meant, deploy with --repin"
            )
    argv = ["runuser", "-u", ENGINE_USER, "--", "head", "-qc0", "--", *(Path(folder, name) for name in linked)]
    if not as_root and system.attempt(argv)[0]:
        raise HostError(f"the user {ENGINE_USER} cannot read all of {folder}. Let it, as with chmod -R a+rX")
    with trees.discarded_on_failure(tree):
        trees.begin(tree)
        for name in linked:
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).symlink_to(Path(folder, name))
        trees.seal(tree, [], linked=linked)
