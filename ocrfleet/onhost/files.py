"""Writes that a crash cannot leave half done, and locks that a crash frees."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import shutil
from pathlib import Path
from typing import Iterator

from .layout import RUN


def sha256(data: str | bytes) -> str:
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()


def file_sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as stream:
        for block in iter(lambda: stream.read(1 << 20), b""):
            digest.update(block)
    return digest.hexdigest()


def read_text(path: Path) -> str | None:
    try:
        return path.read_bytes().decode(errors="replace")
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ProcessLookupError):
        return None


def write(path: Path, content: str | bytes, mode: int = 0o644, group: str | None = None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
            stream.flush()
            os.fsync(stream.fileno())
        if group:
            shutil.chown(temporary, group=group)
        temporary.chmod(mode)
        temporary.replace(path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            temporary.unlink()
    sync(path.parent)


def twin(path: Path) -> Path:
    """The second copy of a record that no deploy could write anew."""
    return path.with_name(f".{path.name}.twin")


def link(path: Path, target: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    remove(temporary)
    temporary.symlink_to(target)
    temporary.replace(path)
    sync(path.parent)


def read_link(path: Path) -> str | None:
    return os.readlink(path) if path.is_symlink() else None


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        for each in (path, twin(path)):
            with contextlib.suppress(FileNotFoundError):
                each.unlink()


def children(folder: Path) -> list[Path]:
    try:
        return sorted(child for child in folder.iterdir() if not child.name.startswith("."))
    except (FileNotFoundError, NotADirectoryError):
        return []


def sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def open_lock(name: str) -> int:
    """Only root may open a lock: anyone who can open one can hold it."""
    RUN.mkdir(exist_ok=True)
    return os.open(RUN / f"{name}.lock", os.O_RDWR | os.O_CREAT, 0o600)


@contextlib.contextmanager
def locked(name: str, mode: int = fcntl.LOCK_EX) -> Iterator[None]:
    descriptor = open_lock(name)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)
