"""A single file at a URL or a path, as a source."""

import re
from pathlib import Path

from ocrfleet.artifacts.fetch.source import Pinnable, stated_hash
from ocrfleet.artifacts.lock.pins import Pin
from ocrfleet.artifacts.store import Store
from ocrfleet.errors import InputError
from ocrfleet.network.urls import mirrored, public


def url_source(store: Store, url: str, name: str, sha256: str | None) -> Pinnable:
    url, _, fragment = url.partition("#")
    # Links copied from an index end in their hash.
    linked = re.fullmatch(r"sha256=(\w+)", fragment)
    stated = sha256 or (linked[1] if linked else None)
    stated = stated_hash(stated) if stated else None
    address = mirrored(url, store.mirrors.urls)

    def obtain(pin: Pin | None) -> Pin:
        from ocrfleet.artifacts.fetch.download import download

        wanted = pin.files[0].sha256 if pin else stated
        return Pin(files=[download(store.cache, address, name, wanted)])

    return Pinnable(f"url {public(url)}", obtain, sha256=stated, address=lambda pin, file: address)


def path_source(store: Store, path: Path, name: str, sha256: str | None) -> Pinnable:
    def obtain(pin: Pin | None) -> Pin:
        if not path.is_file():
            fault = "is not a file" if path.exists() else "does not exist"
            raise InputError(f"{path} {fault}. Put the file there, or correct its `path`.")
        return Pin(files=[store.cache.local(path, name)])

    def look(pin: Pin) -> Pin | None:
        return obtain(pin) if path.exists() else None

    return Pinnable(f"path {store.pins.portable(path)}", obtain, look, stated_hash(sha256) if sha256 else None)
