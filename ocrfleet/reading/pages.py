"""A page, and its limits."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ocrfleet.errors import FleetError

# The processes that draw pages start faster without pydantic.
if TYPE_CHECKING:
    from ocrfleet.site.asking import Asking

# A3 at 600 dpi is 70 million. Pillow, which the servers decode with too, objects from 89 million.
MAX_PIXELS = 80_000_000
# A telephone's screen is up to 2.4 times as high as wide, and is read well in one piece.
_LONG_SHAPE = 2.5
# Models shrink what is much longer, whatever the recipe says.
_LONG_PIXELS = 2048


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
    def of(cls, ask: "Asking") -> "Rendering":
        return cls(ask.dpi, ask.longest_side)

    def is_long(self, width: float, height: float) -> bool:
        """Whether an upright page of this many pixels is legible only in slices."""
        return height > max(_LONG_SHAPE * width, min(_LONG_PIXELS, self.longest_side or _LONG_PIXELS))

    def shrinkage(self, width: float, height: float, sliced: bool = False) -> float:
        if not self.longest_side:
            return 1.0
        if not sliced:
            return min(1.0, self.longest_side / max(width, height))
        return min(1.0, self.longest_side / width, math.sqrt(0.99 * MAX_PIXELS / (width * height)))


@dataclass(frozen=True)
class Question:
    """What to ask of one image, in place of the recipe's own prompt and sampling."""

    prompt: str
    ask: "Asking"
    # False where the reply is no text of the page, so that only its ending can be at fault.
    is_text: bool = True


@dataclass(frozen=True)
class Page:
    """A page, one slice of a long one, or one block."""

    image: bytes = field(repr=False)
    mime: str
    size: tuple[int, int]
    # How many pixels of the page lie above this slice.
    top: int = 0
    # False for blank paper, of which an empty reading is right.
    has_ink: bool = True
    # What a viewer would show and the image lacks, and how to mend that.
    lacks: str | None = None
    # For a page of a PDF: the pixels that an inch got.
    dpi: float | None = field(default=None, compare=False)
    question: Question | None = None


def check_size(width: int, height: int, remedy: str = "Scale it down, or split it") -> None:
    if width * height > MAX_PIXELS:
        raise Unreadable(
            f"{width} x {height} pixels is past the limit of {MAX_PIXELS // 10**6} million a page. {remedy}"
        )
