"""The user's own OS packages and installers, pinned."""

from pathlib import Path

from ocrfleet.artifacts.fetch.origins.folders import is_wanted, walk
from ocrfleet.artifacts.fetch.source import Pinnable
from ocrfleet.artifacts.lock.pins import Pin
from ocrfleet.artifacts.store import Store
from ocrfleet.errors import InputError
from ocrfleet.release.contents import Blob
from ocrfleet.site.model import Site


def supplied_paths(site: Site) -> list[Path]:
    return [*site.os_package_files, *(site.cann.files if site.cann else ())]


def supplied_files(store: Store, path: Path) -> list[Blob]:
    def obtain(pin: Pin | None) -> Pin:
        if path.is_file():
            return Pin(files=[store.cache.local(path, path.name)])
        if not path.is_dir():
            fault = "is neither a file nor a folder" if path.exists() else "does not exist"
            raise InputError(f"{path} {fault}. Put the files there, or correct the site file.")
        if not (names := list(walk(path, lambda name: is_wanted(name, [])))):
            raise InputError(f"{path} has no files. Put them there, or take it out of the site file.")
        return Pin(files=[store.cache.local(path / name, name) for name in names])

    def look(pin: Pin) -> Pin | None:
        return obtain(None) if path.is_file() or (path.is_dir() and any(path.iterdir())) else None

    # One key for a file and a folder, since what is absent could be either.
    return store.pin(Pinnable(f"files {store.pins.portable(path)}", obtain, look)).files
