"""Laying out a model folder from verified files."""

from __future__ import annotations

import os
from pathlib import Path

from . import store, trees
from .layout import Json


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
