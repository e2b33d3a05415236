"""A model's files, from a hub or a folder."""

from collections.abc import Callable, Collection
from fnmatch import fnmatchcase

from ocrfleet.artifacts.fetch.origins.folders import is_wanted, walk
from ocrfleet.artifacts.fetch.origins.hubs import Hub
from ocrfleet.artifacts.fetch.source import Pinnable, stated_hash
from ocrfleet.artifacts.lock.pins import Pin
from ocrfleet.artifacts.store import Store
from ocrfleet.errors import FleetError, InputError
from ocrfleet.release.contents import Blob, Weights
from ocrfleet.site.recipe import WeightsSource

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_LFS_POINTER_SIZE = 1024


def _check_names(names: Collection[str], expect: list[str], where: str, kind: type[FleetError]) -> None:
    if not names:
        raise kind(f"{where} has no files: it is empty, or all are excluded. Check `weights`.")
    for pattern in expect:
        if not any(fnmatchcase(name, pattern) for name in names):
            there = ", ".join(sorted(names)[:10]) + (", and more" if len(names) > 10 else "")
            raise kind(f"{where} has no {pattern}, which `weights.expect` asks for. It has: {there}.")


def weights_on_hosts(store: Store, spec: WeightsSource, listing: Callable[[str], list[Blob]]) -> Weights:
    """Pinned as the first host has them. Every host is then held to that."""
    folder = str(spec.host_path).rstrip("/") or "/"

    def obtain(pin: Pin | None) -> Pin:
        files = [file for file in listing(folder) if is_wanted(file.name, spec.exclude)]
        _check_names([file.name for file in files], spec.expect, f"{folder} on the hosts", InputError)
        return Pin(files=files)

    key = f"hosts {folder}" + (f" exclude {' '.join(sorted(set(spec.exclude)))}" if spec.exclude else "")
    hashes = {name.removeprefix("./"): stated_hash(sha256) for name, sha256 in spec.sha256.items()}
    return Weights(files=store.pin(Pinnable(key, obtain, hashes=hashes)).files, host_path=folder)


def pinned_weights(store: Store, spec: WeightsSource) -> Weights:
    folder = spec.path
    hub_name = "modelscope" if spec.modelscope else "huggingface"
    hub = Hub(store, hub_name, spec.modelscope or spec.huggingface or "", spec.revision)
    key = f"folder {store.pins.portable(folder)}" if folder else hub.key
    where, kind = (str(folder), InputError) if folder else (key, FleetError)

    def wanted(name: str) -> bool:
        return is_wanted(name, spec.exclude)

    def from_folder(pin: Pin | None) -> Pin:
        assert folder
        if not folder.is_dir():
            fault = "is not a folder" if folder.exists() else "does not exist"
            raise InputError(f"{folder} {fault}. Put the model there, or correct `weights.path`.")
        if pin:
            there = [file.name for file in pin.files if (folder / file.name).is_file()]
            return pin.model_copy(update={"files": [store.cache.local(folder / name, name) for name in there]})
        names = list(walk(folder, wanted))
        _check_names(names, spec.expect, where, kind)
        return Pin(files=[store.cache.local(folder / name, name) for name in names])

    def from_hub(pin: Pin | None) -> Pin:
        if pin:
            return hub.pinned_download(pin)
        commit, listing = hub.listing(wanted)
        _check_names(listing, spec.expect, where, kind)
        return hub.first_download(commit, listing)

    def look(pin: Pin) -> Pin | None:
        # An empty folder is what a disk leaves when it is not mounted.
        return from_folder(None) if folder and folder.is_dir() and any(folder.iterdir()) else None

    def check(pin: Pin) -> None:
        _check_names([file.name for file in pin.files], spec.expect, where, kind)
        for file in [] if pin == store.pins.get(source.key) else pin.files:
            path = store.cache.find(file.sha256, file.name) if file.size < _LFS_POINTER_SIZE else None
            if path and path.read_bytes().startswith(_LFS_POINTER):
                raise kind(f"{where}: {file.name} is a Git LFS pointer, not the file. Run `git lfs pull` there.")

    source = Pinnable(
        key + (f" exclude {' '.join(sorted(set(spec.exclude)))}" if spec.exclude else ""),
        from_folder if folder else from_hub,
        look,
        hashes={name.removeprefix("./"): stated_hash(sha256) for name, sha256 in spec.sha256.items()},
        check=check,
        address=lambda pin, file: None if folder else hub.address(pin, file),
    )
    return Weights(files=store.pin(source).files)
