"""A few threads render pages, a short queue holds them, and many threads wait for the fleet's answers."""

import contextlib
import os
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from ocrfleet.core.throttle import PROGRESS_SECONDS, Throttle
from ocrfleet.ocr.job import Job
from ocrfleet.ocr.results import DocumentResult, Result
from ocrfleet.reading.client import PageRefused
from ocrfleet.reading.finding import Source
from ocrfleet.reading.pages import DocumentError, Page
from ocrfleet.reading.pool import Pool, Stopped

# Each may hold a whole decoded page.
RENDERERS = min(os.cpu_count() or 1, 8)
POLL_SECONDS = 0.2
# A batch that fails waits this long for pages being drawn, since an exit would unload pdfium under them.
RENDER_SECONDS = 10


class Batch:
    def __init__(
        self,
        sources: Sequence[Source],
        begin: Callable[[Source], Job],
        pool: Pool,
        stop: threading.Event,
        say: Callable[[str], None],
    ) -> None:
        self._sources, self._begin, self._pool, self._stop, self._say = sources, begin, pool, stop, say
        self._lock = threading.Lock()
        self._unopened = deque(sources)
        self._open: deque[Job] = deque()
        self._opening = 0
        self._opened = threading.Condition(self._lock)
        self._rendered: queue.Queue[tuple[Job, int, Page]] = queue.Queue(2 * RENDERERS)
        self._results: dict[str, DocumentResult] = {}
        # What threads have to say. Only the caller's thread speaks.
        self._news: deque[str] = deque()
        self._failure: BaseException | None = None
        self._found = self._read = self._reused = self._failed = 0

    def run(self, concurrency: int) -> Result:
        progress = Throttle(PROGRESS_SECONDS)
        renderers: list[threading.Thread] = []
        patience = 2 * POLL_SECONDS
        try:
            renderers += [self._start(self._render) for _ in range(RENDERERS)]
            for _ in range(concurrency):
                self._start(self._send)
            while not self._stop.wait(POLL_SECONDS):
                self._tell()
                if progress.is_due():
                    self._say(self._progress(progress.elapsed))
            seconds, patience = progress.elapsed, RENDER_SECONDS
        finally:
            # Requests in flight are abandoned. The store takes nothing from them.
            self._stop.set()
            deadline = time.monotonic() + patience
            for thread in renderers:
                thread.join(max(0, deadline - time.monotonic()))
            if not any(thread.is_alive() for thread in renderers):
                for job in self._open:
                    job.close()
        self._tell()
        if self._failure:
            raise self._failure
        documents = tuple(self._results[source.name] for source in self._sources)
        return Result(documents, self._read, self._reused, seconds)

    def _start(self, work: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                work()
            except Stopped:
                pass
            except BaseException as error:
                self._failure = self._failure or error
                self._stop.set()

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread

    def _render(self) -> None:
        for job, number in self._pages():
            try:
                item = job, number, job.render(number)
            except DocumentError as error:
                self._settle(job, number, str(error))
                continue
            while not self._stop.is_set():
                with contextlib.suppress(queue.Full):
                    self._rendered.put(item, timeout=POLL_SECONDS)
                    break

    def _pages(self) -> Iterator[tuple[Job, int]]:
        """Pages of open documents come first, so that few are open at a time."""
        while not self._stop.is_set():
            step: Callable[[], None] | tuple[Job, int]
            with self._lock:
                if self._open:
                    job = self._open[0]
                    step = job, job.waiting.popleft()
                    if not job.waiting:
                        self._open.popleft()
                elif self._unopened:
                    self._opening += 1
                    step = partial(self._open_document, self._unopened.popleft())
                elif self._opening:
                    self._opened.wait(POLL_SECONDS)
                    continue
                else:
                    return
            if isinstance(step, tuple):
                yield step
            else:
                step()

    def _open_document(self, source: Source) -> None:
        try:
            job = self._begin(source)
        except DocumentError as error:
            self._news.append(str(error))
            self._conclude(source, DocumentResult(source.origin, errors=(str(error),)))
        else:
            with self._lock:
                self._found += job.pages
                self._reused += job.pages - len(job.waiting)
                if has_work := bool(job.waiting):
                    self._open.append(job)
            if not has_work:
                self._conclude(source, job.finish())
        with self._lock:
            self._opening -= 1
            self._opened.notify_all()

    def _send(self) -> None:
        while not self._stop.is_set():
            with contextlib.suppress(queue.Empty):
                self._read_page(*self._rendered.get(timeout=5 * POLL_SECONDS))

    def _read_page(self, job: Job, number: int, page: Page) -> None:
        try:
            job.keep(number, page, self._pool.read(page))
        except PageRefused as error:
            self._settle(job, number, f"{job.source.origin}, page {number}: {error}.")
        else:
            self._settle(job, number, None)

    def _settle(self, job: Job, number: int, error: str | None) -> None:
        with self._lock:
            self._read += not error
            self._failed += bool(error)
        if error:
            self._news.append(error)
        if job.settle(number, error):
            self._conclude(job.source, job.finish())

    def _conclude(self, source: Source, result: DocumentResult) -> None:
        for numbers, fault in ((result.looping, "repeats itself"), (result.cut_off, "was cut off")):
            if numbers:
                self._news.append(f"{source.origin}: the text {fault} on page {', '.join(map(str, numbers))}.")
        with self._lock:
            self._results[source.name] = result
            if len(self._results) == len(self._sources):
                self._stop.set()

    def _tell(self) -> None:
        while self._news:
            self._say(self._news.popleft())

    def _progress(self, seconds: float) -> str:
        done, more = self._read + self._reused + self._failed, "+" if self._unopened or self._opening else ""
        line = f"{done}/{self._found}{more} pages, {len(self._results)}/{len(self._sources)} documents"
        trouble = self._pool.trouble
        return f"{line}, {self._read / seconds:.1f} pages/s" + (f". Trying again: {trouble}." if trouble else "")
