"""Find documents, open them, and get their pages as images."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import IO

from ocrfleet.reading import web
from ocrfleet.reading.finding import Source, blaming, find, opened
from ocrfleet.reading.formats import HEAD_BYTES, READABLE, format_of
from ocrfleet.reading.images import Picture, Tiff
from ocrfleet.reading.pages import DocumentError, Page, Rendering, Unreadable
from ocrfleet.reading.pdfs import Pdf

__all__ = ["Document", "DocumentError", "Page", "Rendering", "Source", "find", "open_document"]


class Document:
    """Several threads may ask for pages at once. A page that fails leaves the others readable."""

    def __init__(self, origin: str, pages: Pdf | Tiff | Picture) -> None:
        self._origin, self._pages = origin, pages

    def __len__(self) -> int:
        return len(self._pages)

    def page(self, index: int) -> Page:
        """The first is 0."""
        if not 0 <= index < len(self):
            raise IndexError(f"{self._origin} has no page at index {index}")
        with blaming(f"{self._origin}, page {index + 1}" if len(self) > 1 else self._origin):
            return self._pages.page(index)


def _pages(file: IO[bytes], rendering: Rendering) -> Pdf | Tiff | Picture:
    head = file.read(HEAD_BYTES)
    file.seek(0)
    if not head:
        raise Unreadable("the file is empty. Copy or export it again")
    kind = format_of(head)
    if kind is None:
        raise Unreadable(f"it is not a {READABLE} file. Convert it to one of those")
    if kind == "PDF":
        return Pdf(file, rendering)
    return Tiff(file, rendering) if kind == "TIFF" else Picture(file, kind, rendering)


@contextmanager
def open_document(source: Source, rendering: Rendering) -> Iterator[Document]:
    """Opening, and each page, may raise DocumentError."""
    with ExitStack() as stack:
        with blaming(source.origin):
            file: IO[bytes]
            if isinstance(source.location, str):
                file = stack.enter_context(tempfile.TemporaryFile(prefix="ocrfleet-"))
                web.download(source.location, file)
            else:
                file = stack.enter_context(opened(source.location))
            pages = stack.enter_context(closing(_pages(file, rendering)))
        yield Document(source.origin, pages)
