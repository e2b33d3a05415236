"""Writes that a crash cannot leave half done, and locks that a crash frees."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
import shutil
import zlib
from pathlib import Path
from typing import Iterator

from .errors import HostError
from .layout import FORMAT, RUN, STATE, Json

CHECKED = '{"format": "crc32 '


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


def checksum(text: str) -> str:
    """A record's beginning. Its key is repeated with the version, so a program without sums keeps no stale one."""
    return f'{CHECKED}{zlib.crc32(text.encode()):08x}", '


def parse(path: Path, text: str) -> Json:
    content: Json = json.loads(text)
    version = content.pop("format", FORMAT) if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise ValueError("it is no record")
    if version > FORMAT:
        raise HostError(f"{path} was written by a newer ocrfleet. Upgrade ocrfleet on the controller")
    if text.startswith(CHECKED) and not text.startswith(checksum(text[len(checksum("")) :])):
        raise ValueError("its checksum is wrong")
    return content


def twin(path: Path) -> Path:
    """The second copy of a record that no deploy could write anew."""
    return path.with_name(f".{path.name}.twin")


def read_json(path: Path) -> Json:
    """The file's content, or nothing when there is no such file."""
    text = read_text(path)
    if text is None:
        return {}
    try:
        return parse(path, text)
    except ValueError as error:
        with contextlib.suppress(ValueError):
            return parse(path, read_text(twin(path)) or "")
        raise HostError(f"{path} is damaged ({error}). Delete it, and deploy again") from None


def is_damaged(path: Path) -> bool:
    try:
        parse(path, path.read_bytes().decode())
    except (ValueError, FileNotFoundError):
        return path.exists()
    return False


def record_text(content: Json) -> str:
    text = json.dumps({"format": FORMAT, **content})[1:]
    return checksum(text) + text


def write_json(path: Path, content: Json, mode: int = 0o644) -> None:
    text = record_text(content)
    if STATE in path.parents:
        write(twin(path), text, mode)
    write(path, text, mode)


def update_json(path: Path, **changes: object) -> None:
    write_json(path, {**read_json(path), **changes}, 0o600)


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
