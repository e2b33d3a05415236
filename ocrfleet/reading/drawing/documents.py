"""A file's pages as images."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO

from ocrfleet.reading.drawing.formats import HEAD_BYTES, foreign, format_of
from ocrfleet.reading.drawing.images import Picture, Tiff
from ocrfleet.reading.drawing.pdfs import Pdf
from ocrfleet.reading.pages import Page, Rendering, Unreadable, blaming


class Document:
    """Several threads may ask for pages at once. A page that fails leaves the others readable."""

    def __init__(self, origin: str, pages: Pdf | Tiff | Picture) -> None:
        self._origin, self._pages = origin, pages

    def __len__(self) -> int:
        return len(self._pages)

    def page(self, index: int) -> Page:
        """The whole page in one image. The first is 0."""
        return self._images(index, may_slice=False)[0]

    def slices(self, index: int) -> tuple[Page, ...]:
        """The page as it is put to a model, from top to bottom."""
        return self._images(index, may_slice=True)

    def _images(self, index: int, may_slice: bool) -> tuple[Page, ...]:
        if not 0 <= index < len(self):
            raise IndexError(f"{self._origin} has no page at index {index}")
        with blaming(f"{self._origin}, page {index + 1}" if len(self) > 1 else self._origin):
            return self._pages.images(index, may_slice)


def _pages(file: IO[bytes], rendering: Rendering) -> Pdf | Tiff | Picture:
    head = file.read(HEAD_BYTES)
    file.seek(0)
    if not head:
        raise Unreadable("the file is empty. Copy or export it again")
    kind = format_of(head)
    if kind is None:
        if what := foreign(head):
            raise Unreadable(f"it is {what}")
        return Pdf(file, rendering)
    return Tiff(file, rendering) if kind == "TIFF" else Picture(file, kind, rendering)


@contextmanager
def open_document(file: IO[bytes], origin: str, rendering: Rendering) -> Iterator[Document]:
    """Opening, and each page, may raise DocumentError, whose message starts with `origin`."""
    with blaming(origin):
        pages = _pages(file, rendering)
    with closing(pages):
        yield Document(origin, pages)
