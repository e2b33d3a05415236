"""The files that releases are built from, kept once under their hash."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Sequence

from .. import files
from ..errors import HostError

MODE = 0o444


def blob_path(root: str, sha256: str) -> Path:
    return Path(root) / "store" / sha256


def partial_path(root: str, sha256: str) -> Path:
    return blob_path(root, sha256).with_suffix(".part")


def partial_size(root: str, sha256: str) -> int:
    partial = partial_path(root, sha256)
    return partial.stat().st_size if partial.exists() else 0


def missing(root: str, hashes: Sequence[str]) -> dict[str, int]:
    """The files that are absent or damaged, each with the offset to send it from."""
    offsets = {}
    for sha256 in hashes:
        path = blob_path(root, sha256)
        if not path.exists() or files.file_sha256(path) != sha256:
            files.remove(path)
            offsets[sha256] = partial_size(root, sha256)
        else:
            # Model folders link to this file, so a new generation would inherit a mode that someone changed.
            path.chmod(MODE)
    return offsets


def append(root: str, sha256: str, offset: int, data: bytes) -> None:
    partial = partial_path(root, sha256)
    try:
        partial.parent.mkdir(parents=True, exist_ok=True)
        with open(partial, "ab") as stream:
            stream.truncate(offset)
            stream.write(data)
    except OSError as error:
        # What is serving may need the room.
        files.remove(partial)
        raise HostError(f"could not write to {partial.parent}: {error.strerror}. Free some space") from None


def finish(root: str, sha256: str) -> bool:
    """Keep the file if it arrived whole."""
    partial = partial_path(root, sha256)
    if files.file_sha256(partial) != sha256:
        partial.unlink()
        return False
    with open(partial, "rb") as stream:
        os.fsync(stream.fileno())
    partial.chmod(MODE)
    partial.replace(blob_path(root, sha256))
    return True
