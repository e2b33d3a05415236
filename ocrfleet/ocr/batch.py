"""A batch's books: what is to be read, what came of it, and what the user is told. An engine does the reading."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ocrfleet.console.throttle import PROGRESS_SECONDS, Throttle
from ocrfleet.ocr.job import Job
from ocrfleet.ocr.results import DocumentResult, Result
from ocrfleet.reading.asking.pool import Stopped
from ocrfleet.reading.inputs.sources import Source
from ocrfleet.reading.page_reader import Outcome, Read
from ocrfleet.reading.pages import DocumentError

POLL_SECONDS = 0.2


class Batch:
    """Safe to share between threads."""

    def __init__(self, sources: Sequence[Source], make_job: Callable[[Source], Job], stop: threading.Event) -> None:
        self._sources, self._make_job, self.stop = sources, make_job, stop
        self._lock, self._unbegun = threading.Lock(), deque(sources)
        self._results: dict[str, DocumentResult] = {}
        # What threads have to say. Only the caller's thread speaks.
        self.news: deque[str] = deque()
        self._failure: BaseException | None = None
        # The documents whose pages are not counted yet.
        self._uncounted = {source.name for source in sources}
        self._found = self._read = self._reused = self._failed = self.replaced = 0

    def wait(self, say: Callable[[str], None], trouble: Callable[[], str | None]) -> Result:
        progress = Throttle(PROGRESS_SECONDS)
        while not self.stop.wait(POLL_SECONDS):
            self._tell(say)
            if progress.is_due():
                say(self._progress(progress.elapsed, trouble()))
        self._tell(say)
        if self._failure:
            raise self._failure
        documents = tuple(self._results[source.name] for source in self._sources)
        return Result(documents, self._read, self._reused, progress.elapsed)

    def start(self, work: Callable[[], None]) -> threading.Thread:
        thread = threading.Thread(target=self._guarded()(work), daemon=True)
        thread.start()
        return thread

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Stopped:
            pass
        except BaseException as error:
            if not self.stop.is_set():
                self._failure = self._failure or error
            self.stop.set()

    def jobs(self) -> Iterator[Job]:
        """The documents that have pages to read. Several threads share them out."""
        while not self.stop.is_set():
            with self._lock:
                if not self._unbegun:
                    return
                source = self._unbegun.popleft()
            try:
                job = self._make_job(source)
            except DocumentError as error:
                self._refuse(source, error)
                continue
            self._count(job)
            if job.waiting is None or job.waiting:
                yield job
            else:
                result = job.finish()
                self.news += result.errors
                self._conclude(job, result)

    def opened(self, job: Job, pages: int, sha256: str) -> list[int]:
        numbers = job.opened(pages, sha256)
        self._count(job)
        return numbers

    def fail(self, job: Job, error: DocumentError, numbers: Sequence[int]) -> None:
        """It could not be opened. Pages that were read before, or elsewhere, are still written."""
        if job.waiting is None:
            job.abandon()
            self._refuse(job.source, error)
            return
        self.news.append(str(error))
        for number in numbers:
            self._settle(job, number, str(error))

    def settle(self, job: Job, number: int, outcome: Outcome) -> None:
        """It raises nothing. What cannot go on stops the batch."""
        with self._guarded():
            if not isinstance(outcome, Read | DocumentError):
                raise outcome
            error = job.keep(number, outcome) if isinstance(outcome, Read) else str(outcome)
            if error:
                self.news.append(error)
            self._settle(job, number, error)

    def _settle(self, job: Job, number: int, error: str | None) -> None:
        with self._lock:
            self._read += not error
            self._failed += bool(error)
        if job.settle(number, error):
            self._conclude(job, job.finish())

    def _count(self, job: Job) -> None:
        with self._lock:
            if job.waiting is not None and job.source.name in self._uncounted:
                self._uncounted.remove(job.source.name)
                self._found += job.pages
                self._reused += job.pages - len(job.waiting)

    def _refuse(self, source: Source, error: DocumentError) -> None:
        self.news.append(str(error))
        self._report(source, DocumentResult(source.origin, errors=(str(error),)))

    def _conclude(self, job: Job, result: DocumentResult) -> None:
        with self._lock:
            self.replaced += job.has_replaced
        self._report(job.source, result)

    def _report(self, source: Source, result: DocumentResult) -> None:
        with self._lock:
            self._uncounted.discard(source.name)
            self._results[source.name] = result
            if len(self._results) == len(self._sources):
                self.stop.set()

    def _tell(self, say: Callable[[str], None]) -> None:
        while self.news:
            say(self.news.popleft())

    def _progress(self, seconds: float, trouble: str | None) -> str:
        done, more = self._read + self._reused + self._failed, "+" if self._uncounted else ""
        line = f"{done}/{self._found}{more} pages, {len(self._results)}/{len(self._sources)} documents"
        return f"{line}, {self._read / seconds:.1f} pages/s" + (f". Trying again: {trouble}." if trouble else "")
