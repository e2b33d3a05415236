"""From pixels to the images of a request."""

import io
import struct
from collections.abc import Iterator
from itertools import pairwise

from isal import isal_zlib
from PIL import Image

from ocrfleet.reading.drawing.ink import has_ink
from ocrfleet.reading.drawing.slicing import cuts
from ocrfleet.reading.pages import Page, Rendering

# Rendered text and line art have fewer; colour scans and photos have far more.
_FLAT_COLOURS = 4096
_SAMPLE_SIDE = 300
_STRIP_PIXELS = 30_000
_LONGEST_JPEG = 65500
# In a JPEG as fine as A4 at 300 dpi, a stroke is several pixels wide, and outlasts a lower quality.
_FINE_PIXELS = 8_000_000


def resized(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    if size == image.size:
        return image
    # Hamming is as sharp as bicubic in shrinking, at two thirds of the cost, but poor in stretching.
    shrinks = size[0] <= image.width and size[1] <= image.height
    method = Image.Resampling.HAMMING if shrinks else Image.Resampling.BICUBIC
    return plainest(image).resize(size, method, reducing_gap=2)


def _sample(image: Image.Image) -> Image.Image:
    return image.resize((min(image.width, _SAMPLE_SIDE), min(image.height, _SAMPLE_SIDE)), Image.Resampling.NEAREST)


def _strips(image: Image.Image) -> Iterator[Image.Image]:
    """Small enough to stay in the processor's cache. Fresh memory for a whole page costs more than the work on it."""
    rows = max(1, _STRIP_PIXELS // image.width)
    return (image.crop((0, top, image.width, min(image.height, top + rows))) for top in range(0, image.height, rows))


def _is_grey(image: Image.Image) -> bool:
    red, green, blue = (image.getchannel(band).tobytes() for band in range(3))
    return red == green == blue


def plainest(image: Image.Image) -> Image.Image:
    """Grey, if no pixel has a colour."""
    if image.mode != "L" and _is_grey(_sample(image)) and all(map(_is_grey, _strips(image))):
        return image.getchannel(0)
    return image


def _is_clean(image: Image.Image) -> bool:
    """Drawn pages have few colours, or paper that is all of one."""
    sample = _sample(image)
    counts = [count for count, _ in sample.getcolors(_FLAT_COLOURS) or []]
    return bool(counts) and (len(counts) <= 64 or 2 * max(counts) >= sample.width * sample.height)


def _png(image: Image.Image) -> bytes:
    """Pillow tries each of PNG's filters on every row. For text, none at all is smaller and takes far less time."""
    mode, deflater, pieces = "L" if image.mode == "L" else "RGB", isal_zlib.compressobj(1), []
    length = len(mode) * image.width
    for strip in _strips(image):
        rows = strip.tobytes("raw", mode)
        # Each row starts with its filter's number.
        pieces.append(
            deflater.compress(b"\0".join([b"", *(rows[at : at + length] for at in range(0, len(rows), length))]))
        )
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", *image.size, 8, 0 if mode == "L" else 2, 0, 0, 0),
        b"".join([b"IDAT", *pieces, deflater.flush()]),
        b"IEND",
    )
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", isal_zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def _encoded(image: Image.Image, lossy: bool) -> tuple[bytes, str]:
    """Noise makes a PNG slow and large, so noisy scans become JPEGs of high quality."""
    if max(image.size) > _LONGEST_JPEG or (not lossy and _is_clean(image)):
        return _png(image), "image/png"
    # A server would apply a leftover orientation a second time.
    image.info = {}
    quality, subsampling = (90, "4:2:0") if lossy and image.width * image.height > _FINE_PIXELS else (95, "4:4:4")
    image.save(jpeg := io.BytesIO(), "JPEG", quality=quality, subsampling=subsampling)
    return jpeg.getvalue(), "image/jpeg"


def packed(
    image: Image.Image, rendering: Rendering, sliced: bool, lossy: bool = False, lacks: str | None = None
) -> tuple[Page, ...]:
    """An upright grey, RGB or RGBX image of its final size, whole or in slices."""
    image = plainest(image)
    edges = [0, *(cuts(image, rendering.longest_side) if sliced else ()), image.height]
    pages = []
    for top, bottom in pairwise(edges):
        part = image.crop((0, top, image.width, bottom)) if len(edges) > 2 else image
        pages.append(Page(*_encoded(part, lossy), part.size, top, has_ink(part), lacks))
    return tuple(pages)
