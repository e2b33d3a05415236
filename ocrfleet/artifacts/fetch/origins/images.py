"""A recipe's image, pinned by digest, and as files for hosts that get it through the controller."""

from ocrfleet.artifacts.fetch.source import REPIN, Pinnable
from ocrfleet.artifacts.lock.pins import Pin
from ocrfleet.artifacts.store import Store
from ocrfleet.errors import FleetError
from ocrfleet.release.contents import Blob
from ocrfleet.site.images import parse_reference, pull_source


def pinned_image(store: Store, reference: str, arch: str) -> tuple[str, int]:
    """NAME@DIGEST under the image's own name, and its compressed size for `arch`, which is 0 if unknown."""
    image = parse_reference(reference)
    if image.digest:
        return image.name + image.suffix, 0
    key = f"image {image.name}{image.suffix}"
    pin = saved = store.pins.get(key)
    if not pin:
        from ocrfleet.artifacts.fetch.origins.registry import look_up

        source, plain = pull_source(reference, store.mirrors.registry)
        pin = look_up(parse_reference(source), plain)
    sizes = pin.architectures
    if sizes is not None and arch not in sizes:
        raise FleetError(
            f"the {key}{', as pinned,' if saved else ''} has no build for {arch}, only for "
            f"{', '.join(sizes) or 'other systems'}. Name another in `image`.{f' {REPIN}' if saved else ''}"
        )
    store.pins.set(key, pin)
    return f"{image.name}@sha256:{pin.files[0].sha256}", (sizes or {}).get(arch, 0)


def image_files(store: Store, image: str, arch: str) -> list[Blob]:
    """The manifest, config and layers of NAME@sha256:... for `arch`. Pinning them downloads no layer."""

    def obtain(pin: Pin | None) -> Pin:
        from ocrfleet.artifacts.fetch.origins.registry import fetch_files, list_files

        if pin:
            return fetch_files(store.cache, image, store.mirrors.registry, pin)
        return list_files(image, store.mirrors.registry, arch)

    way_out = "The registry serves other bytes than the digest stands for: name another in `mirrors.registry`."
    return store.pin(Pinnable(f"image {image} for {arch}", obtain, way_out=way_out)).files
