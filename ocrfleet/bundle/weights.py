"""A model's files, from a hub or a folder."""

from collections.abc import Callable, Collection, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from ocrfleet.bundle.hubs import Hub
from ocrfleet.bundle.pins import Pin, is_inner_path
from ocrfleet.bundle.source import Source, stated_hash
from ocrfleet.bundle.store import Store
from ocrfleet.core.artifacts import Weights
from ocrfleet.core.errors import FleetError, InputError
from ocrfleet.core.recipe import WeightsSource

# What git, the hubs' clients and file managers leave in a model folder.
_BOOKKEEPING = {".git", ".gitattributes", ".cache", ".huggingface", ".msc", ".mv", ".mdl", ".lock", ".DS_Store"}
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_LFS_POINTER_SIZE = 1024


def is_wanted(name: str, exclude: list[str]) -> bool:
    parts = name.split("/")
    if any(part in _BOOKKEEPING or part.startswith("._") for part in parts):
        return False
    # A pattern that names a folder leaves out all that is in it.
    paths = ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]
    return not any(fnmatchcase(path, pattern.removeprefix("./").rstrip("/")) for path in paths for pattern in exclude)


def walk(folder: Path, prefix: str, wanted: Callable[[str], bool], above: frozenset[Path]) -> Iterator[str]:
    if folder.resolve() in above:
        raise InputError(f"{folder} links to a folder above it. Remove the link, or leave it out with `exclude`.")
    for path in sorted(folder.iterdir()):
        name = prefix + path.name
        if not wanted(name):
            continue
        if not is_inner_path(name):
            raise InputError(f"The name of {str(path)!r} is not plain UTF-8 text. Rename it, or `exclude` it.")
        if path.is_dir():
            yield from walk(path, f"{name}/", wanted, above | {folder.resolve()})
        elif not path.is_file():
            raise InputError(f"{path} is a broken link or not a plain file. Download it again, or `exclude` it.")
        elif name.endswith(".incomplete"):
            raise InputError(f"{path} is left from a download that did not finish. Finish that, or delete the file.")
        else:
            yield name


def _check_names(names: Collection[str], expect: list[str], where: str, kind: type[FleetError]) -> None:
    if not names:
        raise kind(f"{where} has no files: it is empty, or all are excluded. Check `weights`.")
    for pattern in expect:
        if not any(fnmatchcase(name, pattern) for name in names):
            there = ", ".join(sorted(names)[:10]) + (", and more" if len(names) > 10 else "")
            raise kind(f"{where} has no {pattern}, which `weights.expect` asks for. It has: {there}.")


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
        names = list(walk(folder, "", wanted, frozenset()))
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

    source = Source(
        key + (f" exclude {' '.join(sorted(set(spec.exclude)))}" if spec.exclude else ""),
        from_folder if folder else from_hub,
        look,
        hashes={name.removeprefix("./"): stated_hash(sha256) for name, sha256 in spec.sha256.items()},
        check=check,
        address=lambda pin, file: None if folder else hub.address(pin, file),
    )
    return Weights(files=store.pin(source).files)
