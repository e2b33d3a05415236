"""The JSON files on a host: each has a version and a checksum, and those that matter most a second copy."""

from __future__ import annotations

import contextlib
import json
import zlib
from pathlib import Path

from . import files
from .errors import HostError
from .layout import FORMAT, HOST_FILE, HOST_FORMAT, STATE, Json

CHECKED = '{"format": "crc32 '


def checksum(text: str) -> str:
    """A record's beginning. Its key is repeated with the version, so a program without sums keeps no stale one."""
    return f'{CHECKED}{zlib.crc32(text.encode()):08x}", '


def parse(path: Path, text: str) -> Json:
    content: Json = json.loads(text)
    version = content.pop("format", FORMAT) if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise ValueError("it is no record")
    if version > (HOST_FORMAT if path.name == HOST_FILE.name else FORMAT):
        raise HostError(f"{path} was written by a newer ocrfleet. Upgrade ocrfleet on the controller")
    if text.startswith(CHECKED) and not text.startswith(checksum(text[len(checksum("")) :])):
        raise ValueError("its checksum is wrong")
    # So that an update keeps it.
    return {"format": version, **content} if version > FORMAT else content


def read(path: Path) -> Json:
    """The file's content, or nothing when there is no such file."""
    text = files.read_text(path)
    if text is None:
        return {}
    try:
        return parse(path, text)
    except ValueError as error:
        with contextlib.suppress(ValueError):
            return parse(path, files.read_text(files.twin(path)) or "")
        raise HostError(f"{path} is damaged ({error}). Delete it, and deploy again") from None


def is_damaged(path: Path) -> bool:
    try:
        parse(path, path.read_bytes().decode())
    except (ValueError, FileNotFoundError):
        return path.exists()
    return False


def as_text(content: Json) -> str:
    text = json.dumps({"format": FORMAT, **content})[1:]
    return checksum(text) + text


def write(path: Path, content: Json, mode: int = 0o644) -> None:
    text = as_text(content)
    if STATE in path.parents:
        files.write(files.twin(path), text, mode)
    files.write(path, text, mode)


def update(path: Path, **changes: object) -> None:
    write(path, {**read(path), **changes}, 0o600)


def damaged() -> list[Path]:
    """Those that are being read from their second copy."""
    paths = [path for pattern in ("*.json", "proxies/*.json", "services/*/*.json") for path in STATE.glob(pattern)]
    return [path for path in paths if files.twin(path).exists() and is_damaged(path)]


def mend() -> None:
    for path in damaged():
        write(path, read(path), 0o600)
