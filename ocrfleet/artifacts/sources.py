"""What a site's services are built from, and the files themselves."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from ocrfleet.artifacts.bundle.offline import BundleStore
from ocrfleet.artifacts.fetch.cache import Cache
from ocrfleet.artifacts.fetch.origins.images import image_files, pinned_image
from ocrfleet.artifacts.fetch.origins.patches import pinned_patch
from ocrfleet.artifacts.fetch.origins.supplied import supplied_files
from ocrfleet.artifacts.fetch.origins.weights import pinned_weights, weights_on_hosts
from ocrfleet.artifacts.fetch.progress import Progress
from ocrfleet.artifacts.lock.pins import Pins
from ocrfleet.artifacts.packages import installer, runtime_wheels
from ocrfleet.artifacts.private import hook_texts, secret_values
from ocrfleet.artifacts.server_code import server_code
from ocrfleet.artifacts.store import Store
from ocrfleet.errors import FleetError, InputError, about
from ocrfleet.network.urls import is_open
from ocrfleet.release.contents import Blob, Extent, Platform, Runtime, Weights
from ocrfleet.site.images import chosen_image
from ocrfleet.site.model import Service, Site


def _no_host(service: Service, folder: str) -> list[Blob]:
    raise InputError(f"fleet.lock has no pin for {folder} on the hosts. Run ocrfleet deploy first.")


class Sources:
    """Only `fetch`, `extents`, `address`, and a source that is not pinned yet, need the network.

    With a `bundle`, nothing does. `repin` sets the saved pins aside.
    """

    def __init__(
        self, site: Site, report: Callable[[str], None], repin: bool = False, bundle: Path | None = None
    ) -> None:
        cache = Cache(Progress(report))
        self._offline = BundleStore(site, cache, repin, bundle) if bundle else None
        self._store = self._offline or Store(Pins(site.file, repin), cache, site.mirrors)
        # A bundle holds nothing of what lies on the hosts.
        self._of_hosts = Store(Pins(site.file, repin), cache, site.mirrors) if bundle else self._store
        # Hashes a folder on one of a service's hosts. Only a deploy can.
        self.list_on_host: Callable[[Service, str], list[Blob]] = _no_host
        self._carries_images = bool(bundle) or site.transfer.images == "controller"
        self._runtimes: dict[tuple[str, Platform], Runtime] = {}
        self._weights: dict[str, Weights] = {}
        self._files: dict[str, list[Blob]] = {}
        self._addresses: dict[str, str | None] = {}
        self._code: dict[Path, Blob] = {}
        self._index_is_down = False

    @property
    def store(self) -> Store:
        return self._store

    def _once(self, key: str, find: Callable[[], list[Blob]]) -> list[Blob]:
        if key not in self._files:
            self._files[key] = find()
        return self._files[key]

    def runtime(self, service: Service, platform: Platform) -> Runtime:
        key = (service.name, platform)
        if key not in self._runtimes:
            image, size = None, 0
            with about(service.name):
                packed = self._offline.packed_for(platform, service.name) if self._offline else platform
                if service.image:
                    image, size = pinned_image(self._store, chosen_image(service, platform.chip), platform.arch)
                wheels = runtime_wheels(self._store, service, packed)
                if self._offline:
                    self._offline.adopt(service, wheels, packed, platform)
            patches = []
            for name, patch in service.patches.items():
                with about(f"{service.name}: patch {name}"):
                    patches.append(pinned_patch(self._store, name, patch))
            self._runtimes[key] = Runtime(
                python=service.python, wheels=wheels, patches=patches, image=image, image_size=size
            )
        return self._runtimes[key]

    def weights(self, service: Service) -> Weights:
        if not service.weights:
            # From this controller even with a bundle, whose maker may have had another ocrfleet.
            self._code = self._code or server_code(self._store.cache)
            return Weights(files=list(self._code.values()))
        # One service can have other weights on another processor.
        key = service.weights.model_dump_json()
        if key not in self._weights:
            with about(f"{service.name}: weights"):
                if service.weights.host_path:
                    listing = partial(self.list_on_host, service)
                    self._weights[key] = weights_on_hosts(self._of_hosts, service.weights, listing)
                else:
                    self._weights[key] = pinned_weights(self._store, service.weights)
        return self._weights[key]

    secrets, hooks = staticmethod(secret_values), staticmethod(hook_texts)

    def installer(self, platform: Platform) -> Blob:
        return installer(self._store, platform)

    def python(self, platform: Platform) -> list[Blob]:
        """The files of a relocatable Python."""
        from ocrfleet.artifacts.fetch.python import python_files

        locks, key = self._store.locks, f"Python {platform.python} for {platform.arch}"
        if key not in locks:
            locks[key] = python_files(self._store, platform)
        with about(key):
            self._store.require(locks[key])
        return locks[key]

    def image(self, image: str, platform: Platform) -> list[Blob]:
        """A pinned image's files, or none where hosts pull it themselves."""
        if not self._carries_images:
            return []
        return self._once(f"image {image} {platform.arch}", lambda: image_files(self._store, image, platform.arch))

    def supplied(self, path: Path) -> list[Blob]:
        """One of the user's own files, or all in a folder."""
        return self._once(f"files {path}", lambda: supplied_files(self._store, path))

    def address(self, blob: Blob) -> str | None:
        """Where a host could get the blob for itself, with no login."""
        from ocrfleet.artifacts.fetch.download import Transient

        if self._offline or (self._index_is_down and blob.name.endswith(".whl")):
            return None
        if blob.sha256 not in self._addresses:
            try:
                url = self._store.address(blob)
            except (FleetError, OSError, ValueError) as error:
                # Each further wheel would wait as long.
                self._index_is_down |= isinstance(error, Transient)
                url = None
            self._addresses[blob.sha256] = url if url and is_open(url) else None
        return self._addresses[blob.sha256]

    def extents(self, blobs: Iterable[Blob]) -> dict[str, Extent]:
        """Where the verified bytes of each of these blobs lie, by sha256."""
        own, blobs = {blob.sha256: Extent(path) for path, blob in self._code.items()}, list(blobs)
        found = {blob.sha256: own[blob.sha256] for blob in blobs if blob.sha256 in own}
        blobs = [blob for blob in blobs if blob.sha256 not in own]
        if not self._offline:
            return found | {sha256: Extent(path) for sha256, path in self.fetch(blobs).items()}
        self._offline.require(blobs)
        return found | self._offline.bundle.extents(blob.sha256 for blob in blobs)

    def fetch(self, blobs: Iterable[Blob]) -> dict[str, Path]:
        """A verified file, to be read only, for the sha256 of each of these blobs, which this object returned."""
        return self._store.fetch(blobs)

    def save_pins(self) -> None:
        """Write fleet.lock, if anything was pinned anew."""
        try:
            self._store.pins.save()
            self._of_hosts.pins.save()
        except FleetError:
            if not self._offline:
                raise
            # The site's folder may lie on the same read-only disk as the bundle.
            self._store.cache.progress.say(f"{self._store.pins.file} cannot be written; the bundle keeps the pins")
