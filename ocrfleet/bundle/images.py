"""A recipe's image, pinned by digest."""

from ocrfleet.bundle.source import REPIN
from ocrfleet.bundle.store import Store
from ocrfleet.core.errors import FleetError
from ocrfleet.core.images import parse_reference, pull_source


def pinned_image(store: Store, reference: str, arch: str) -> tuple[str, int]:
    """NAME@DIGEST under the image's own name, and its compressed size for `arch`, which is 0 if unknown."""
    image = parse_reference(reference)
    if image.digest:
        return image.name + image.suffix, 0
    key = f"image {image.name}{image.suffix}"
    pin = saved = store.pins.get(key)
    if not pin:
        from ocrfleet.bundle.registry import look_up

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
