"""HTTP downloads that resume. Imported only when one happens."""

import os
import shutil
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache as memoised
from pathlib import Path
from urllib.parse import unquote, urlsplit

import httpx

from ocrfleet.bundle.cache import Cache
from ocrfleet.bundle.progress import megabytes
from ocrfleet.bundle.trust import ca_file
from ocrfleet.bundle.urls import public, split_login
from ocrfleet.core.artifacts import Blob
from ocrfleet.core.errors import FleetError, InputError

# Seconds before each further try. A try that got further than any before it starts the list again.
PAUSES = (0.2, 1.0, 3.0)


class Missing(FleetError):
    """The server says that there is no such file."""


class Transient(FleetError):
    """Another try may work."""


@memoised
def client() -> httpx.Client:
    try:
        file, folder = ca_file(), os.environ.get("SSL_CERT_DIR") or None
        verify = ssl.create_default_context(cafile=file, capath=folder) if file else True
        # A caching mirror may fetch a whole wheel before it sends the first byte.
        return httpx.Client(follow_redirects=True, timeout=httpx.Timeout(180, connect=20), verify=verify)
    except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
        raise InputError(f"Check SSL_CERT_FILE and the proxy variables: {public(str(error))}") from None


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
        reason = public(str(error)).rstrip(".") or type(error).__name__
        if "CERTIFICATE_VERIFY_FAILED" in reason:
            raise FleetError(f"{failed}: {reason}. Name your CA bundle in SSL_CERT_FILE.") from None
        raise Transient(
            f"{failed}: {reason}. Check the network and proxy, or set `mirrors`; a rerun resumes."
        ) from None


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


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
            total = f" of {megabytes(file.tell() + int(length))}" if length.isdigit() else ""
            cache.reserve(int(length) if total else 0, name)
            # Raw, since some servers label a .tar.gz as gzip-encoded.
            for chunk in response.iter_raw():
                file.write(chunk)
                cache.progress.tick(f"Downloading {name}: {megabytes(file.tell())}{total}")
    return resumed


def _persist(cache: Cache, url: str, name: str, part: Path, checkable: bool) -> bool:
    pauses, furthest = list(PAUSES), _size(part)
    while True:
        try:
            return _transfer(cache, url, name, part, checkable)
        except Transient:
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
        resumed = not source and _persist(cache, url, name, part, bool(sha256))
        blob = cache.hash(part, name)
        if resumed and sha256 not in (None, blob.sha256):
            # The fault may lie in the part that was here before.
            part.unlink()
            _persist(cache, url, name, part, True)
            blob = cache.hash(part, name)
        return cache.adopt(part, blob) if sha256 in (None, blob.sha256) else blob
