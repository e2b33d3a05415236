"""An image as files, for hosts that get it through the controller."""

from ocrfleet.bundle.pins import Pin
from ocrfleet.bundle.source import Source
from ocrfleet.bundle.store import Store
from ocrfleet.core.artifacts import Blob


def image_files(store: Store, image: str, arch: str) -> list[Blob]:
    """The manifest, config and layers of NAME@sha256:... for `arch`. Pinning them downloads no layer."""

    def obtain(pin: Pin | None) -> Pin:
        from ocrfleet.bundle.registry import fetch_files, list_files

        if pin:
            return fetch_files(store.cache, image, store.mirrors.registry, pin)
        return list_files(image, store.mirrors.registry, arch)

    way_out = "The registry serves other bytes than the digest stands for: name another in `mirrors.registry`."
    return store.pin(Source(f"image {image} for {arch}", obtain, way_out=way_out)).files
