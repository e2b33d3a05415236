"""Getting files into the store over HTTP: from another host, a mirror or a hub."""

from __future__ import annotations

import http.client
import urllib.error
import urllib.request

from ..layout import Json
from . import store

PIECE = 1 << 20
# What came of a file.
STORED, ABSENT, DAMAGED, UNREACHABLE = "stored", "absent", "damaged", "unreachable"


def download(root: str, wanted: Json, opener: urllib.request.OpenerDirector, token: str | None, timeout: float) -> bool:
    """Complete the partial file, and say whether it kept what was there before."""
    sha256, size = wanted["sha256"], wanted["size"]
    offset = store.partial_size(root, sha256)
    if offset and offset >= size:
        return True
    request = urllib.request.Request(wanted["url"], headers={"Range": f"bytes={offset}-"} if offset else {})
    if token:
        request.add_unredirected_header("Authorization", f"Bearer {token}")
    with opener.open(request, timeout=timeout) as response:
        resumed = bool(offset) and response.status == 206
        offset = offset if resumed else 0
        store.append(root, sha256, offset, b"")
        # Never more than the file has, whatever the server sends.
        while offset < size:
            piece = response.read(min(PIECE, size - offset))
            if not piece:
                if response.length:
                    raise ConnectionError("the connection was closed")
                break
            store.append(root, sha256, offset, piece)
            offset += len(piece)
    return resumed


def pull_one(root: str, wanted: Json, opener: urllib.request.OpenerDirector, token: str | None, timeout: float) -> str:
    try:
        resumed = download(root, wanted, opener, token, timeout)
    except urllib.error.HTTPError as error:
        if error.code != 416 or not store.partial_size(root, wanted["sha256"]):
            return ABSENT if error.code == 404 else UNREACHABLE
        # Its copy is shorter than our part, so one of the two is damaged.
        resumed = True
    except (OSError, http.client.HTTPException):
        return UNREACHABLE
    if store.finish(root, wanted["sha256"]):
        return STORED
    # What an earlier run left may be the damaged part, and is gone now.
    return pull_one(root, wanted, opener, token, timeout) if resumed else DAMAGED


def pull(root: str, wanted: list[Json], token: str | None, timeout: float) -> dict[str, Json]:
    """What came of each `{url, sha256, size}`, and how much of it is here, up to the first that is out of reach."""
    # Another host, which alone has a token, is never behind a proxy.
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({} if token else None))
    outcomes = {}
    for each in wanted:
        outcome = pull_one(root, each, opener, token, timeout)
        outcomes[each["sha256"]] = {"outcome": outcome, "offset": store.partial_size(root, each["sha256"])}
        if outcome == UNREACHABLE:
            break
    return outcomes
