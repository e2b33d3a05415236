"""A page, its limits, and how it is packed for a request."""

import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from PIL import Image

from ocrfleet.core.errors import FleetError

# The processes that draw pages start faster without pydantic.
if TYPE_CHECKING:
    from ocrfleet.core.recipe import Ask

# A3 at 600 dpi is 70 million. Pillow, which the servers decode with too, objects from 89 million.
MAX_PIXELS = 80_000_000
# Rendered text and line art have fewer; colour scans and photos have far more.
_FLAT_COLOURS = 4096


class DocumentError(FleetError):
    """One document cannot be read. The message names it and the cause."""


class Unreadable(Exception):
    """The cause alone, from code that does not know the document's name."""


@contextmanager
def blaming(origin: str) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise DocumentError(f"{origin}: {error}.") from None
    except OSError as error:
        raise DocumentError(f"{origin}: cannot read it: {error.strerror or error}.") from None


@dataclass(frozen=True)
class Rendering:
    """`dpi` applies to PDFs. Any page is scaled down, never up, to `longest_side`."""

    dpi: int
    longest_side: int | None

    @classmethod
    def of(cls, ask: "Ask") -> "Rendering":
        return cls(ask.dpi, ask.longest_side)

    def shrinkage(self, width: float, height: float) -> float:
        return min(1.0, self.longest_side / max(width, height)) if self.longest_side else 1.0


@dataclass(frozen=True)
class Page:
    """A page, or one slice of a long one."""

    image: bytes = field(repr=False)
    mime: str
    size: tuple[int, int]
    # How many pixels of the page lie above this slice.
    top: int = 0
    # False for blank paper, of which an empty reading is right.
    has_ink: bool = True
    # What a viewer would show and the image lacks, and how to mend that.
    lacks: str | None = None


def check_size(width: int, height: int, remedy: str = "Scale it down, or split it") -> None:
    if width * height > MAX_PIXELS:
        raise Unreadable(
            f"{width} x {height} pixels is past the limit of {MAX_PIXELS // 10**6} million a page. {remedy}"
        )


def encoded(image: Image.Image, lossy: bool = False) -> Page:
    """Pack a grey or RGB image. Noise makes a PNG slow and large, so noisy scans become JPEGs of high quality."""
    packed = io.BytesIO()
    # A server would apply a leftover orientation or transparency a second time.
    image.info = {}
    colours = [] if lossy else image.getcolors(_FLAT_COLOURS) or []
    if colours and all(isinstance(colour, tuple) and len(set(colour)) == 1 for _, colour in colours):
        image = image.getchannel(0)
    # Drawn pages have few colours, or paper that is all of one.
    clean = colours and (len(colours) <= 64 or 2 * max(count for count, _ in colours) >= image.width * image.height)
    if not clean and max(image.size) <= 65500:  # The longest side that JPEG allows.
        image.save(packed, "JPEG", quality=95, subsampling=0)
        return Page(packed.getvalue(), "image/jpeg", image.size)
    image.save(packed, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
    return Page(packed.getvalue(), "image/png", image.size)
