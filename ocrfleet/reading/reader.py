"""Reading a batch's documents one after another, with many pages in flight. It knows no command line and no output."""

import threading
from collections.abc import Callable, Iterable
from pathlib import Path

from ocrfleet.errors import FleetError
from ocrfleet.reading.asking.pool import Pool, Stopped
from ocrfleet.reading.page_reader import Opened, Outcome, PageReader
from ocrfleet.reading.pages import Rendering

# Of images in flight. Past it no further page is drawn.
MOST_BYTES = 2 << 30


class Reader:
    """Safe to share between threads. Each page has a thread, which mostly waits for the fleet."""

    def __init__(self, pool: Pool, rendering: Rendering, concurrency: int, processes: int) -> None:
        self._pool, self._reader = pool, PageReader(rendering, processes)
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
        self._reader.close()

    def open(self, origin: str, content: Path | Iterable[bytes]) -> Opened:
        return self._reader.open(origin, content)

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
        size = 0
        try:
            try:
                slices = self._reader.draw(document, number)
                size = sum(len(each.image) for each in slices)
            finally:
                self._count(ahead=-1, size=size)
            # The seat is held until the page is kept, so that a kill loses only what was in flight.
            with self._seats:
                then(number, self._reader.ask(document, number, slices, self._pool, annotate=True))
        except Exception as error:
            then(number, error)
        finally:
            self._count(pages=-1, size=-size)
