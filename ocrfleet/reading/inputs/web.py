"""Documents behind URLs."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from ocrfleet.network.client import NAME_YOUR_CA, client, is_untrusted
from ocrfleet.reading.pages import Unreadable
from ocrfleet.text import without_credentials

MAX_BYTES = 2**30
SILENCE_SECONDS = 30.0
TOTAL_SECONDS = 600.0


@contextmanager
def _response(url: str) -> Iterator[httpx.Response]:
    try:
        with client().stream("GET", url, headers={"Accept-Encoding": "identity"}, timeout=SILENCE_SECONDS) as response:
            if not response.is_success:
                raise Unreadable(f"the server answered HTTP {response.status_code}. Check the address")
            yield response
    except httpx.TimeoutException:
        raise Unreadable(f"the server was silent for {SILENCE_SECONDS:g} s. Check the network and proxy") from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        # Not `reason_of`, which keeps a query's plain parts: a document's may all be private.
        reason = without_credentials(str(error)).rstrip(".") or type(error).__name__
        remedy = NAME_YOUR_CA if is_untrusted(error) else "Check the address, the network and the proxy"
        raise Unreadable(f"the download failed ({reason}). {remedy}") from None


def _chunks(response: httpx.Response) -> Iterator[bytes]:
    by_hand = "Download it yourself, and name the file"
    length = response.headers.get("Content-Length", "")
    promised, received = int(length) if length.isdecimal() else 0, 0
    deadline = time.monotonic() + TOTAL_SECONDS
    for chunk in response.iter_bytes():
        received += len(chunk)
        if max(promised, received) > MAX_BYTES:
            raise Unreadable(f"it is past the download limit of {MAX_BYTES // 2**20} MiB. {by_hand}")
        if time.monotonic() > deadline:
            raise Unreadable(f"the download took more than {TOTAL_SECONDS:g} s. {by_hand}")
        yield chunk


def download(url: str) -> Iterator[bytes]:
    with _response(url) as response:
        yield from _chunks(response)


def fingerprint(url: str) -> str:
    """From the headers where they tell versions apart. It asks with GET, since signed URLs refuse HEAD."""
    with _response(url) as response:
        marks = [response.headers.get(name) for name in ("ETag", "Last-Modified", "Content-Length")]
        digest = hashlib.sha256(ascii(marks).encode())
        if not any(marks[:2]):
            for chunk in _chunks(response):
                digest.update(chunk)
        return digest.hexdigest()
