"""Runtimes and model folders: built at their final path, and counted only once sealed."""

from __future__ import annotations

import contextlib
import os
import time
from pathlib import Path
from typing import Iterator, Mapping, Sequence

from .. import files, records, system
from ..errors import HostError
from ..layout import Json
from ..serve import containers

KINDS = ("runtimes", "weights")
SEAL, UNFINISHED = ".ocrfleet-seal.json", ".ocrfleet-unfinished"


def walk(folder: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    waiting = [(folder, "")]
    while waiting:
        path, prefix = waiting.pop()
        with os.scandir(path) as entries:
            for entry in entries:
                # Whoever runs the runtime's Python as root leaves bytecode behind, and the engines never read it.
                if entry.name in (SEAL, "__pycache__"):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    waiting.append((entry.path, f"{prefix}{entry.name}/"))
                else:
                    yield prefix + entry.name, entry


def stamp(entry: os.DirEntry[str]) -> list[object]:
    status = entry.stat(follow_symlinks=False)
    return [status.st_size, int(status.st_mtime), status.st_mode]


def stamp_of(file: Path) -> list[object]:
    """Of what a link leads to."""
    status = file.stat()
    return [status.st_size, status.st_mtime_ns]


def content(entry: os.DirEntry[str]) -> str:
    return os.readlink(entry.path) if entry.is_symlink() else files.file_sha256(Path(entry.path))


def is_sealed(tree: Path) -> bool:
    return (tree / SEAL).exists()


def flush(tree: Path) -> None:
    """Write out the disk that holds the tree. The host's others may be busy, or a dead network mount."""
    if system.attempt(["sync", "--file-system", tree], 3600)[0]:
        os.sync()


def begin(tree: Path) -> None:
    files.remove(tree)
    tree.mkdir(parents=True)
    (tree / UNFINISHED).touch()


def seal(tree: Path, blobs: Sequence[str], known: Mapping[str, str] | None = None, linked: Json | None = None) -> None:
    """`known` holds hashes that need no computing, and `linked` the stamp and hash of what each link leads to."""
    (tree / UNFINISHED).unlink()
    listing = {name: [*stamp(entry), (known or {}).get(name) or content(entry)] for name, entry in walk(str(tree))}
    # The seal must not reach the disk before what it vouches for.
    flush(tree)
    records.write(tree / SEAL, {"blobs": list(blobs), "files": listing, **({"linked": linked} if linked else {})})


@contextlib.contextmanager
def discarded_on_failure(tree: Path) -> Iterator[None]:
    try:
        yield
    except BaseException:
        files.remove(tree)
        raise


@contextlib.contextmanager
def building(tree: Path, blobs: Sequence[str], known: Mapping[str, str] | None = None) -> Iterator[None]:
    """Give an empty folder to fill, then seal it."""
    with discarded_on_failure(tree):
        begin(tree)
        yield
        seal(tree, blobs, known)


@contextlib.contextmanager
def unfinished(path: str) -> Iterator[Path]:
    """For one step of a build that has several."""
    tree = Path(path)
    if not (tree / UNFINISHED).exists():
        raise HostError(f"{path} is not being built. Run the deploy again")
    with discarded_on_failure(tree):
        yield tree


def damage(tree: Path, deep: bool = False) -> str | None:
    """The first way in which a sealed tree has changed: by size and time, or with `deep` by content too.

    An edit can restore a file's time, but not that of its inode, so a file whose inode is newer than the seal is read.
    """
    try:
        record = records.read(tree / SEAL)
        listing = record["files"]
    except (HostError, KeyError):
        return f"{tree / SEAL} is damaged"
    sealed_at = (tree / SEAL).stat().st_mtime_ns
    for name, entry in walk(str(tree)):
        sealed = listing.pop(name, None)
        if sealed is None:
            return f"{entry.path} was added"
        suspect = deep or entry.stat(follow_symlinks=False).st_ctime_ns > sealed_at
        if sealed[:3] != stamp(entry) or (suspect and sealed[3] != content(entry)):
            return f"{entry.path} was changed"
    if listing:
        return f"{tree / min(listing)} is missing"
    for name, (*was, sha256) in record.get("linked", {}).items():
        file = tree / name
        if not os.access(file, os.R_OK) or ((deep or stamp_of(file) != was) and files.file_sha256(file) != sha256):
            return f"{os.readlink(file)} was changed, or is gone"
    if (tree / "bin/python").is_symlink() and not (tree / "bin/python").exists():
        return f"the Python that {tree} was built on is gone"
    return containers.fault(tree)


def reseal(root: str) -> None:
    """Linking or unlinking a shared file touches its inode. Once it has been read, later probes need not read it."""
    for tree in files.children(Path(root) / "weights"):
        now = time.time_ns()
        if is_sealed(tree) and not damage(tree):
            os.utime(tree / SEAL, ns=(now, now))


def survey(root: str, deep: bool = False) -> dict[str, str | None]:
    """Each sealed tree's path, and its damage."""
    return {
        str(tree): damage(tree, deep) for kind in KINDS for tree in files.children(Path(root) / kind) if is_sealed(tree)
    }
