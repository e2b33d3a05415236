"""Filling a model folder of the user's own. Other files in it are left alone."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from .. import files
from ..layout import Json
from ..transfer import store
from .staging import staged


def lacking(path: str, blobs: list[Json]) -> list[str]:
    def is_there(file: Path, size: int, sha256: str) -> bool:
        return file.is_file() and file.stat().st_size == size and files.file_sha256(file) == sha256

    return [each["name"] for each in blobs if not is_there(Path(path) / each["name"], each["size"], each["sha256"])]


def fill(root: str, path: str, blobs: list[Json]) -> None:
    with staged(root, [blob["sha256"] for blob in blobs]):
        placed: dict[str, Path] = {}
        for blob in blobs:
            file, source = Path(path) / blob["name"], store.blob_path(root, blob["sha256"])
            if blob["sha256"] in placed:
                shutil.copyfile(placed[blob["sha256"]], source)
            file.parent.mkdir(parents=True, exist_ok=True)
            source.chmod(0o644)
            os.replace(source, file)
            placed[blob["sha256"]] = file
