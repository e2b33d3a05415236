"""The way from one page of a document to its text: draw, ask, judge, retry, join. Its callers choose the order."""

import os
import tempfile
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from ocrfleet.reading.asking.attempts import read_page
from ocrfleet.reading.asking.pool import Pool, Stopped
from ocrfleet.reading.asking.replies import PageRefused, Reading
from ocrfleet.reading.drawing.annotating import annotated
from ocrfleet.reading.drawing.files import File, draw, measure, stamp_of
from ocrfleet.reading.drawing.processes import Crashed, Hung, Processes
from ocrfleet.reading.pages import DocumentError, Page, Rendering, blaming

NOT_DRAWN = "not_drawn"
# A file is given up after so many of its pages have crashed or hung, since each can take a minute.
STRIKES = 3
_T = TypeVar("_T")


@dataclass(eq=False)
class Opened:
    file: File
    pages: int = 0
    sha256: str = ""
    strikes: int = 0


@dataclass(frozen=True)
class Read:
    size: tuple[int, int]
    reading: Reading
    # What the model was not shown.
    lacks: str | None = None
    dpi: float | None = None


# A DocumentError is about that page alone. Any other exception is the fleet's or ours, and will meet every page.
Outcome = Read | Exception


class PageReader:
    """Safe to share between threads."""

    def __init__(self, rendering: Rendering, processes: int, most_memory: int | None = None) -> None:
        """`most_memory` is in bytes, for each process."""
        self._rendering, self._is_closed = rendering, False
        self._scratch = tempfile.TemporaryDirectory(prefix="ocrfleet-", ignore_cleanup_errors=True)
        self._processes = Processes(processes, self._scratch.name, most_memory)

    def close(self) -> None:
        self._is_closed = True
        self._processes.close()
        self._scratch.cleanup()

    def open(self, origin: str, content: Path | Iterable[bytes]) -> Opened:
        """It may raise DocumentError. Bytes lie in a temporary file for as long as the result is held."""
        with blaming(origin):
            path = str(content) if isinstance(content, Path) else self._spooled(content)
            document = Opened(File(origin, path, stamp_of(os.stat(path)), self._rendering))
        if not isinstance(content, Path):
            weakref.finalize(document, Path(path).unlink, missing_ok=True)
        document.pages, document.sha256 = self._call(document, f"{origin}: opening it", measure)
        return document

    def draw(self, document: Opened, number: int) -> tuple[Page, ...]:
        return self._call(document, f"{document.file.origin}, page {number}: drawing it", draw, number)

    def ask(self, document: Opened, number: int, slices: tuple[Page, ...], pool: Pool, annotate: bool) -> Read:
        try:
            reading = read_page(slices, pool)
        except PageRefused as error:
            raise DocumentError(f"{document.file.origin}, page {number}: {error}.") from None
        if annotate and reading.blocks and not reading.drawings:
            # The text matters more than this picture.
            with suppress(Crashed):
                reading = replace(reading, drawings={"": self._processes.call(annotated, slices, reading.blocks)})
        if lacks := next((each.lacks for each in slices if each.lacks), None):
            reading = replace(reading, faults=(*reading.faults, NOT_DRAWN))
        return Read((slices[0].size[0], slices[-1].top + slices[-1].size[1]), reading, lacks, slices[0].dpi)

    def _call(self, document: Opened, doing: str, function: Callable[..., _T], *arguments: object) -> _T:
        cause = f"was not tried, since {STRIKES} other pages crashed or hung"
        # Twice, since the process may have been killed from outside, or spoilt by another file.
        for _ in range(2 if document.strikes < STRIKES else 0):
            try:
                return self._processes.call(function, document.file, *arguments)
            except Crashed as error:
                cause = str(error)
                if isinstance(error, Hung):
                    break
        if self._is_closed:
            raise Stopped
        document.strikes += 1
        raise DocumentError(f"{doing} {cause}. Open it in a viewer, and save or print it anew.")

    def _spooled(self, chunks: Iterable[bytes]) -> str:
        descriptor, path = tempfile.mkstemp(dir=self._scratch.name)
        try:
            with open(descriptor, "wb") as file:
                file.writelines(chunks)
        except BaseException:
            Path(path).unlink(missing_ok=True)
            raise
        return path
