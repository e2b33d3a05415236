"""A working folder under the root, since a host's /tmp may be small or noexec."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Iterator, Sequence

from . import files, store
from .layout import Json


@contextlib.contextmanager
def holding(root: str, purpose: str, blobs: Sequence[Json]) -> Iterator[tuple[Path, list[Path]]]:
    """The folder, and in it these files of the store under their own names, by which installers know them."""
    folder = Path(root) / "scratch" / purpose
    files.remove(folder)
    try:
        folder.mkdir(parents=True)
        paths = {blob["sha256"]: folder / blob["sha256"][:16] / Path(blob["name"]).name for blob in blobs}
        for sha256, path in paths.items():
            path.parent.mkdir()
            os.link(store.blob_path(root, sha256), path)
        yield folder, list(paths.values())
    finally:
        files.remove(folder)
