"""HTTP downloads that resume. Imported only when one happens."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote, urlsplit

import httpx

from ocrfleet.artifacts.fetch.cache import Cache
from ocrfleet.errors import FleetError, InputError
from ocrfleet.network.client import NAME_YOUR_CA, client, is_untrusted, reason_of
from ocrfleet.network.urls import public, split_login
from ocrfleet.release.contents import Blob

T = TypeVar("T")
# Seconds before each further try. A try that got further than any before it starts the list again.
PAUSES = (0.2, 1.0, 3.0)


class Missing(FleetError):
    """The server says that there is no such file."""


class Transient(FleetError):
    """Another try may work."""


def local_path(url: str) -> Path | None:
    return Path(unquote(urlsplit(url).path)) if url.startswith("file:") else None


@contextmanager
def request(url: str, headers: dict[str, str]) -> Iterator[httpx.Response]:
    bare, login = split_login(url)
    failed = f"Cannot download {public(url)}"
    try:
        with client().stream("GET", bare, headers=headers, auth=login) as response:
            status = response.status_code
            if not response.is_success and not (status == 416 and "Range" in headers):
                kind = Missing if status in (404, 410) else Transient if status >= 500 or status == 429 else FleetError
                raise kind(f"{failed}: HTTP {status} {response.reason_phrase}. Check the address, or set `mirrors`.")
            yield response
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
        raise InputError(f"{failed}: it is not a valid http, https or file URL.") from None
    except httpx.HTTPError as error:
        reason = reason_of(error)
        if is_untrusted(error):
            raise FleetError(f"{failed}: {reason}. {NAME_YOUR_CA}.") from None
        raise Transient(
            f"{failed}: {reason}. Check the network and proxy, or set `mirrors`; a rerun resumes."
        ) from None


def _size(path: Path | None) -> int:
    return path.stat().st_size if path and path.exists() else 0


def _transfer(cache: Cache, url: str, name: str, part: Path, checkable: bool) -> bool:
    """Complete `part`, and say whether it was resumed."""
    note = part.with_name("validator")
    validator = note.read_text("latin-1") if note.exists() else ""
    # With neither a hash nor a validator, halves of two versions could be joined, and then pinned.
    offset = _size(part) if checkable or validator else 0
    headers = {"Accept-Encoding": "identity"}
    if offset:
        headers |= {"Range": f"bytes={offset}-"} | ({"If-Range": validator} if validator else {})
    with request(url, headers) as response:
        resumed = response.status_code in (206, 416)
        if resumed and not response.headers.get("Content-Range", "").startswith(f"bytes {offset}-"):
            part.unlink(missing_ok=True)
            raise Transient(f"Cannot download {public(url)}: the server sent another part than was asked for.")
        length = response.headers.get("Content-Length", "")
        with part.open("ab" if resumed else "wb") as file:
            if not resumed:
                tag = response.headers.get("ETag", "")
                tag = tag if tag.startswith('"') else response.headers.get("Last-Modified", "")
                note.write_text(tag if tag.isascii() else "")
            total = file.tell() + int(length) if length.isdigit() else 0
            cache.reserve(total - file.tell(), name)
            # Raw, since some servers label a .tar.gz as gzip-encoded.
            for chunk in response.iter_raw():
                file.write(chunk)
                cache.progress.count(f"Downloading {name}", file.tell(), total)
    return resumed


def persistently(attempt: Callable[[], T], part: Path | None = None) -> T:
    """Try again after each pause. A try gets further by making `part` longer."""
    pauses, furthest = list(PAUSES), _size(part)
    while True:
        try:
            return attempt()
        except (Transient, httpx.TransportError):
            if _size(part) > furthest:
                pauses, furthest = list(PAUSES), _size(part)
            if not pauses:
                raise
            time.sleep(pauses.pop(0))


def download(cache: Cache, url: str, name: str, sha256: str | None) -> Blob:
    """What is at `url`. It is kept unless it contradicts `sha256`, which is the caller's to report."""
    with cache.workspace(sha256 or public(url), name) as folder:
        if sha256 and (path := cache.find(sha256, name)):
            return Blob(name=name, sha256=sha256, size=_size(path))
        part = folder / "part"
        if source := local_path(url):
            shutil.copyfile(source, part)
        resumed = not source and persistently(lambda: _transfer(cache, url, name, part, bool(sha256)), part)
        blob = cache.hash(part, name)
        if resumed and sha256 not in (None, blob.sha256):
            # The fault may lie in the part that was here before.
            part.unlink()
            persistently(lambda: _transfer(cache, url, name, part, True), part)
            blob = cache.hash(part, name)
        return cache.adopt(part, blob) if sha256 in (None, blob.sha256) else blob
