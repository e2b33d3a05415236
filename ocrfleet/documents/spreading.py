"""Spreading the pages of many documents over the fleet, in turns.

Who goes first is settled in the proxies' queues, by each request's delay. Here, documents only take turns at being
drawn, and keep no more pages in memory than the fleet can use.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ocrfleet.documents.settings import Settings
from ocrfleet.reading.asking.client import Client, Endpoint
from ocrfleet.reading.asking.errand import Errand
from ocrfleet.reading.asking.pool import Pool, Stopped
from ocrfleet.reading.drawing.processes import usable_cores
from ocrfleet.reading.page_reader import Opened, PageReader, Read
from ocrfleet.reading.pages import DocumentError, Rendering

ATTEMPT_SECONDS = 900
# For an endpoint that has not yet said how many pages it wants.
FIRST_SEATS = 8
MOST_PAGES, MOST_BYTES, MOST_CORES = 4096, 1 << 30, 8
# For a drawing process. The largest page takes a third of it.
MOST_MEMORY = 4 << 30
# A document's pages give way by a second for each further page that it has, up to this.
LONGEST_DELAY = 60
# A batch key's document waits this much longer for its turn at being drawn.
BATCH_TURN_SECONDS = 2
Keep = Callable[[int, Read | DocumentError], None]


@dataclass(eq=False)
class _Task:
    document: Opened
    waiting: deque[int]
    pool: Pool
    errand: Errand
    keep: Keep
    is_batch: bool
    in_flight: int = 0
    drawing: int = 0
    # When its last page was started.
    served: float = 0.0
    failure: Exception | None = None
    done: threading.Event = field(default_factory=threading.Event)


class Spreader:
    """Safe to share between threads."""

    def __init__(self, settings: Settings, key: str) -> None:
        advice = "Run ocrfleet deploy, which gives this host a key."
        endpoints = [Endpoint(url, settings.model, key, key_advice=advice) for url in settings.urls]
        clients = [Client(each, settings.ask, settings.prompt, ATTEMPT_SECONDS) for each in endpoints]
        self._pool = Pool(dict.fromkeys(clients, FIRST_SEATS), 0, threading.Event())
        # One document gets only a share of the processes, so that one which hangs them leaves the others theirs.
        self._share = min(usable_cores(), MOST_CORES)
        self._most_drawing = 2 * self._share + 2
        self.reader = PageReader(Rendering.of(settings.ask), self._most_drawing + self._share + 2, MOST_MEMORY)
        self._lock, self._bytes = threading.Lock(), 0
        self._tasks: list[_Task] = []

    def read(self, document: Opened, numbers: Sequence[int], errand: Errand, wait: float, keep: Keep) -> None:
        """Returns once `keep` has had every page. It raises what stopped that, such as `wait` seconds with no fleet."""
        # The copy shares the means to break off.
        own = replace(errand, delay=errand.delay + min(len(numbers) - 1, LONGEST_DELAY))
        task = _Task(document, deque(numbers), self._pool.for_errand(own, wait), own, keep, is_batch=errand.delay > 0)
        with self._lock:
            self._tasks.append(task)
            self._go_on()
        while not task.done.wait(0.5):
            if errand.stop.is_set():
                with self._lock:
                    self._go_on()
        if task.failure or task.waiting:
            raise task.failure or Stopped()

    def _go_on(self) -> None:
        """Under the lock: end what is over, and start what has room."""
        for task in [each for each in self._tasks if not each.in_flight and not _wants_more(each)]:
            self._tasks.remove(task)
            task.done.set()
        seats = min(self._pool.weigh() + self._share, MOST_PAGES)
        while sum(task.drawing for task in self._tasks) < self._most_drawing:
            # Batch work has seats of its own, so it takes none from interactive work, and loses none to it.
            taken = [sum(each.in_flight for each in self._tasks if each.is_batch == kind) for kind in (False, True)]
            has_room = [count < seats and self._bytes < MOST_BYTES for count in taken]
            ready = [
                task
                for task in self._tasks
                if _wants_more(task) and task.drawing < self._share
                if has_room[task.is_batch] or not (task.served or task.is_batch)
            ]
            if not ready:
                return
            task = min(ready, key=lambda each: each.served + BATCH_TURN_SECONDS * each.is_batch)
            threading.Thread(target=self._run, args=(task, task.waiting[0]), daemon=True).start()
            task.waiting.popleft()
            task.in_flight, task.drawing, task.served = task.in_flight + 1, task.drawing + 1, time.monotonic()

    def _run(self, task: _Task, number: int) -> None:
        size = 0
        try:
            try:
                try:
                    slices = self.reader.draw(task.document, number)
                    size = sum(len(each.image) for each in slices)
                finally:
                    with self._lock:
                        task.drawing, self._bytes = task.drawing - 1, self._bytes + size
                        self._go_on()
                task.keep(number, self.reader.ask(task.document, number, slices, task.pool, annotate=False))
            except DocumentError as error:
                task.keep(number, error)
        except Exception as error:
            task.failure = task.failure or error
            task.errand.break_off()
        finally:
            with self._lock:
                task.in_flight, self._bytes = task.in_flight - 1, self._bytes - size
                self._go_on()


def _wants_more(task: _Task) -> bool:
    return bool(task.waiting) and not task.errand.stop.is_set()
