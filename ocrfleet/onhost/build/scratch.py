"""A working folder under the root, since a host's /tmp may be small or noexec."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Iterator, Sequence

from .. import files
from ..layout import Json
from ..transfer import store


@contextlib.contextmanager
def folder(root: str, purpose: str) -> Iterator[Path]:
    """An empty one. Only the lease's holder uses any, so all that is there was left by an interrupted run."""
    scratch = Path(root) / "scratch"
    files.remove(scratch)
    try:
        (scratch / purpose).mkdir(parents=True)
        yield scratch / purpose
    finally:
        files.remove(scratch)


@contextlib.contextmanager
def holding(root: str, purpose: str, blobs: Sequence[Json]) -> Iterator[tuple[Path, list[Path]]]:
    """The folder, and in it these files of the store under their own names, by which installers know them."""
    with folder(root, purpose) as top:
        paths = {blob["sha256"]: top / blob["sha256"][:16] / Path(blob["name"]).name for blob in blobs}
        for sha256, path in paths.items():
            path.parent.mkdir()
            os.link(store.blob_path(root, sha256), path)
        yield top, list(paths.values())
