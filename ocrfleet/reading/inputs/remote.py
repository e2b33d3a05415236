"""Files behind fsspec's URLs, such as s3://bucket/scans."""

import hashlib
import os
import re
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ocrfleet.console.printable import blanked, escaped
from ocrfleet.errors import FleetError, InputError
from ocrfleet.reading.drawing.files import CHANGED
from ocrfleet.reading.pages import Unreadable
from ocrfleet.text import without_credentials

# Where the stores keep a file's version.
_VERSIONS = ("ETag", "etag", "generation", "sha", "blob_id", "CRC", "mtime", "LastModified", "last_modified")
_BLOCK = 8 << 20


def is_url(written: str) -> bool:
    return bool(re.match(r"(\w+::)*[A-Za-z][\w+.-]+://", written)) and not os.path.exists(written)


def is_web(written: str) -> bool:
    return written.lower().startswith(("http://", "https://"))


def local_path(written: str) -> str | None:
    """None for the URL of anything but this machine's files."""
    if not is_url(written):
        return written
    return resolve(written)[1] if written.startswith(("file://", "local://")) else None


def shown(url: str) -> str:
    # A password may hold a slash that nobody has encoded.
    return escaped(without_credentials(re.sub(r"(?s)(?<=://)[^/:@]*:(?!:|\d+/).*@", "***@", url)))


@contextmanager
def failing_as(make: Callable[[str], Exception]) -> Iterator[None]:
    """Each store's client raises its own kinds."""
    try:
        yield
    except (FleetError, Unreadable):
        raise
    except Exception as error:
        said = "it does not exist" if isinstance(error, FileNotFoundError) else str(error) or type(error).__name__
        raise make(" ".join(blanked(without_credentials(said)).split()).rstrip(".")[:300]) from None


def resolve(url: str) -> tuple[Any, str]:
    """Its file system, and its path there."""
    import fsspec

    def refusal(cause: str) -> InputError:
        if "s3fs" in cause:
            return InputError(f"{shown(url)} needs ocrfleet's s3 extra. In its checkout, run pip install '.[s3]'.")
        # The parser's own words would quote a piece of a password.
        cause = "check its host and port, and percent-encode any password" if "Port " in cause else cause
        return InputError(f"Cannot open {shown(url)}: {cause}.")

    with failing_as(refusal):
        system, path = fsspec.url_to_fs(url, skip_instance_cache=True)
    return system, path.rstrip("/") or path


@dataclass(frozen=True)
class RemoteFile:
    system: Any = field(repr=False, compare=False)
    # With no login.
    url: str
    path: str
    size: int | None
    fingerprint: str

    @classmethod
    def listed(cls, system: Any, url: str, path: str, facts: Mapping[str, Any]) -> "RemoteFile":
        # Where the store tells no version, the content has to.
        version = next((facts[name] for name in _VERSIONS if facts.get(name)), uuid.uuid4())
        mark = hashlib.sha256(ascii([facts.get("size"), str(version)]).encode()).hexdigest()
        return cls(system, url, path, facts.get("size"), mark)

    def head(self, count: int) -> bytes:
        with failing_as(_unfetched):
            return bytes(self.system.cat_file(self.path, start=0, end=count)) if self.size != 0 else b""

    def download(self) -> Iterator[bytes]:
        received = 0
        with failing_as(_unfetched):
            for chunk in self._chunks():
                received += len(chunk)
                yield chunk
        if self.size not in (None, received):
            raise Unreadable(CHANGED)

    def _chunks(self) -> Iterator[bytes]:
        if self.size is not None and self.size <= _BLOCK:
            # One request, where opening takes two.
            yield self.system.cat_file(self.path)
            return
        with self.system.open(self.path, "rb", block_size=_BLOCK) as file:
            yield from iter(lambda: file.read(_BLOCK), b"")


def _unfetched(cause: str) -> Unreadable:
    return Unreadable(f"the download failed ({cause}). Check the address, the network and the credentials")


@dataclass(frozen=True)
class Listing:
    """What a URL stands for: a file, a folder's files, or those that match a pattern."""

    path: str
    is_folder: bool
    # By their names below the folder. A single file has none.
    files: dict[tuple[str, ...], RemoteFile]


def listing(url: str) -> Listing:
    system, path = resolve(url)
    advice = "Check the address, the network and the credentials."
    with failing_as(lambda cause: InputError(f"Cannot list {shown(url)}: {cause}. {advice}")):
        pattern = re.search(r"[^/]*[*?[].*", path)
        if pattern and not system.exists(path):
            found = system.glob(path, detail=True)
            url, path = url.replace(pattern[0], "", 1), path[: pattern.start()].rstrip("/")
        elif path.strip("/") and (facts := system.info(path))["type"] != "directory":
            return Listing(path, False, {(): RemoteFile.listed(system, shown(url), path, facts)})
        else:
            found = system.find(path, detail=True)
    files = {}
    for name, facts in found.items():
        # Consoles make a folder as an empty file whose name ends in a slash.
        if facts["type"] != "directory" and not name.endswith("/"):
            below = name.lstrip("/").removeprefix(path.strip("/")).lstrip("/")
            files[tuple(below.split("/"))] = RemoteFile.listed(system, joined(url, below), name, facts)
    return Listing(path, True, files)


def joined(url: str, name: str) -> str:
    """With no login. In a chain such as zip://::s3://bucket/a.zip, the first URL has the path."""
    links = shown(url).split("::")
    first = next(index for index, link in enumerate(links) if "://" in link)
    links[first] += ("" if links[first].endswith("/") else "/") + escaped(name)
    return "::".join(links)
