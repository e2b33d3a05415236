"""The way from a document to its text: draw, ask, judge, retry, join. It knows no command line and no output."""

import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from ocrfleet.errors import FleetError
from ocrfleet.reading.asking.attempts import read_page
from ocrfleet.reading.asking.pool import Pool, Stopped
from ocrfleet.reading.asking.replies import PageRefused, Reading
from ocrfleet.reading.drawing.annotating import annotated
from ocrfleet.reading.drawing.files import File, draw, measure, stamp_of
from ocrfleet.reading.drawing.processes import Crashed, Hung, Processes
from ocrfleet.reading.pages import DocumentError, Page, Rendering, blaming

NOT_DRAWN = "not_drawn"
# Of images in flight. Past it no further page is drawn.
MOST_BYTES = 2 << 30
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


# A DocumentError is about that page alone. Any other exception is the fleet's or ours, and will meet every page.
Outcome = Read | Exception


class Reader:
    """Safe to share between threads. Each page has a thread, which mostly waits for the fleet."""

    def __init__(self, pool: Pool, rendering: Rendering, concurrency: int, processes: int) -> None:
        self._pool, self._rendering = pool, rendering
        self._scratch = tempfile.TemporaryDirectory(prefix="ocrfleet-", ignore_cleanup_errors=True)
        self._processes = Processes(processes, self._scratch.name)
        self._seats = threading.Semaphore(concurrency)
        # One page in each process, and one that waits for it.
        self._most_ahead = 2 * processes
        self._most_pages = concurrency + self._most_ahead
        self._turn, self._room = threading.Lock(), threading.Condition()
        self._pages = self._ahead = self._bytes = 0
        self._is_closed = False

    def close(self) -> None:
        """Requests in flight are abandoned."""
        with self._room:
            self._is_closed = True
            self._room.notify_all()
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

    def read(self, document: Opened, numbers: Iterable[int], then: Callable[[int, Outcome], None]) -> None:
        """Start the pages in order, as room comes free. `then` gets each on its own thread, and must not raise."""
        with self._turn:
            for number in numbers:
                with self._room:
                    self._room.wait_for(self._has_room)
                    if self._is_closed:
                        raise Stopped
                    self._pages += 1
                    self._ahead += 1
                try:
                    threading.Thread(target=self._run, args=(document, number, then), daemon=True).start()
                except RuntimeError:
                    raise FleetError(
                        f"This machine allows no thread for {self._pages} pages in flight. "
                        "Pass a smaller --concurrency, and run it again to go on."
                    ) from None

    def _has_room(self) -> bool:
        is_full = self._pages >= self._most_pages or self._ahead >= self._most_ahead or self._bytes >= MOST_BYTES
        return self._is_closed or not is_full

    def _count(self, pages: int = 0, ahead: int = 0, size: int = 0) -> None:
        with self._room:
            self._pages, self._ahead, self._bytes = self._pages + pages, self._ahead + ahead, self._bytes + size
            self._room.notify()

    def _run(self, document: Opened, number: int, then: Callable[[int, Outcome], None]) -> None:
        where, size = f"{document.file.origin}, page {number}", 0
        try:
            try:
                slices = self._call(document, f"{where}: drawing it", draw, number)
                size = sum(len(each.image) for each in slices)
            finally:
                self._count(ahead=-1, size=size)
            # The seat is held until the page is kept, so that a kill loses only what was in flight.
            with self._seats:
                then(number, self._asked(slices, where))
        except Exception as error:
            then(number, error)
        finally:
            self._count(pages=-1, size=-size)

    def _asked(self, slices: tuple[Page, ...], where: str) -> Read:
        try:
            reading = read_page(slices, self._pool)
        except PageRefused as error:
            raise DocumentError(f"{where}: {error}.") from None
        if reading.blocks and not reading.drawings:
            # The text matters more than this picture.
            with suppress(Crashed):
                reading = replace(reading, drawings={"": self._processes.call(annotated, slices, reading.blocks)})
        if lacks := next((each.lacks for each in slices if each.lacks), None):
            reading = replace(reading, faults=(*reading.faults, NOT_DRAWN))
        return Read((slices[0].size[0], slices[-1].top + slices[-1].size[1]), reading, lacks)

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
