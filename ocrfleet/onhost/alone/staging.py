"""A store for the files of one operation. It is kept after a broken upload, so that the next run resumes."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Iterator, Sequence

from .. import files
from ..build import trees
from ..errors import HostError
from ..transfer import store


def refuse_release(path: str) -> None:
    if trees.is_sealed(Path(path)):
        raise HostError(f"{path} is part of a release, which never changes. Change its recipe in the site file")


def prepare(root: str, path: str, hashes: list[str]) -> list[str]:
    """Those of the files that must still be uploaded."""
    refuse_release(path)
    (Path(root) / "store").mkdir(parents=True, exist_ok=True)
    return list(store.missing(root, hashes))


@contextlib.contextmanager
def staged(root: str, hashes: Sequence[str]) -> Iterator[None]:
    try:
        if store.missing(root, hashes):
            raise HostError("a file was damaged on its way to the host. Run it again")
        yield
    finally:
        files.remove(Path(root))
