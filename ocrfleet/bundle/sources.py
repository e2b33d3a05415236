"""What a site's services are built from, and the files themselves."""

from collections.abc import Callable, Iterable
from pathlib import Path

from ocrfleet.bundle.cache import Cache
from ocrfleet.bundle.images import pinned_image
from ocrfleet.bundle.packages import about, locked, read_lock, runtime_wheels
from ocrfleet.bundle.patches import pinned_edit
from ocrfleet.bundle.pins import Pins
from ocrfleet.bundle.progress import Progress
from ocrfleet.bundle.store import Store
from ocrfleet.bundle.weights import pinned_weights
from ocrfleet.core.artifacts import Blob, Platform, Runtime, Weights
from ocrfleet.core.errors import InputError
from ocrfleet.core.images import chosen_image
from ocrfleet.core.site import Service, Site


class Sources:
    """Only `fetch`, and a source that is not pinned yet, need the network. `repin` sets the saved pins aside."""

    def __init__(self, site: Site, report: Callable[[str], None], repin: bool = False) -> None:
        self._store = Store(Pins(site.file, repin), Cache(Progress(report)), site.mirrors)
        self._runtimes: dict[tuple[str, Platform], Runtime] = {}
        self._weights: dict[str, Weights] = {}

    def runtime(self, service: Service, platform: Platform) -> Runtime:
        key = (service.name, platform)
        if key not in self._runtimes:
            image, size = None, 0
            with about(service.name):
                if service.image:
                    image, size = pinned_image(self._store, chosen_image(service, platform.chip), platform.arch)
                wheels = runtime_wheels(self._store, service, platform)
            edits = []
            for name, patch in service.patches.items():
                with about(f"{service.name}: patch {name}"):
                    edits.append(pinned_edit(self._store, name, patch))
            self._runtimes[key] = Runtime(
                python=service.python, wheels=wheels, edits=edits, image=image, image_size=size
            )
        return self._runtimes[key]

    def weights(self, service: Service) -> Weights:
        # One service can have other weights on another processor.
        key = service.weights.model_dump_json()
        if key not in self._weights:
            with about(f"{service.name}: weights"):
                self._weights[key] = pinned_weights(self._store, service.weights)
        return self._weights[key]

    def installer(self, platform: Platform) -> Blob:
        """The wheel of a static uv, to be unzipped rather than installed."""
        try:
            return locked(self._store, read_lock("uv", platform.arch)["uv"], "uv")
        except InputError:
            raise InputError(f"Hosts must be aarch64 or x86_64; there is no installer for {platform.arch}.") from None

    def fetch(self, blobs: Iterable[Blob]) -> dict[str, Path]:
        """A verified file, to be read only, for the sha256 of each of these blobs, which this object returned."""
        return self._store.fetch(blobs)

    def save_pins(self) -> None:
        """Write fleet.lock, if anything was pinned anew."""
        self._store.pins.save()
