"""Reading a batch as Ray Data jobs. Workers fetch, draw and ask. This machine keeps the books and writes the output.

A document's length is known only once a worker has opened it. So the first job reads each document's first pages,
and a second reads the rest. Ray runs a lost worker's tasks again.
"""

import contextlib
import logging
import math
import pickle
import re
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ocrfleet.console.printable import blanked
from ocrfleet.errors import FleetError, InputError
from ocrfleet.ocr.batch import Batch
from ocrfleet.ocr.job import Job
from ocrfleet.ocr.results import Result
from ocrfleet.ocr.worker import Briefing, Piece, Report, Worker, code_digest
from ocrfleet.reading.inputs import remote
from ocrfleet.reading.page_reader import Outcome
from ocrfleet.reading.pages import DocumentError

# In one task, whose pages come back together. More would lose more work with a worker, and fewer cost more tasks.
PAGES = 16
# This machine's threads, which wait for a disk or a store.
CLERKS = 32
CONNECT_SECONDS = 10
# How long a job that was cut short gets to end.
LINGER_SECONDS = 3
# There is a worker for each CPU, but it books a tenth of one. Ray keeps a lost worker's tasks for that worker, which
# on a cluster that was booked in full would find no room to start again.
MOST_WORKERS, BOOKED = 128, 0.1


def check_address(address: str) -> None:
    """Given "local" or nothing, Ray would start a cluster. Ray Data does not work through ray://."""
    if address != "auto" and not (re.fullmatch(r"[\w.:\[\]-]+:\d{1,5}", address) and _port(address) < 65536):
        raise InputError(
            f"--ray {remote.shown(address)!r}: give auto, or the head's HOST:PORT as ray start prints it, such as "
            "10.0.0.1:6379. Run the command on one of the cluster's nodes, or through ray job submit."
        )


def _port(address: str) -> int:
    return int(address.rpartition(":")[2])


@contextlib.contextmanager
def connected(address: str) -> Iterator[Any]:
    """The ray module. A program that has connected already keeps its connection."""
    try:
        import ray
        import ray.data
    except ImportError:
        raise InputError("--ray needs ocrfleet's ray extra. In its checkout, run pip install '.[ray]'.") from None
    if ray.is_initialized():
        yield ray
        return
    with remote.failing_as(lambda cause: FleetError(f"Cannot join Ray at {address}: {cause}. Check that it runs.")):
        if address != "auto":
            # Ray would try for minutes.
            socket.create_connection((address.rpartition(":")[0].strip("[]"), _port(address)), CONNECT_SECONDS).close()
        ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False)
    # Its console would report a lost worker as a traceback. Its log files still get everything.
    for handler in logging.getLogger("ray.data").handlers:
        if handler.name == "console":
            handler.setLevel(logging.CRITICAL)
    try:
        yield ray
    finally:
        ray.shutdown()


def pieces_of(job: Job) -> Iterator[tuple[Piece, int]]:
    """Each with the pages that it surely has."""
    if job.waiting is None:
        yield Piece(job.source, job.fingerprint, range(1, PAGES + 1)), 1
        return
    numbers = sorted(job.waiting)
    for start in range(0, len(numbers), PAGES):
        yield Piece(job.source, job.fingerprint, run := numbers[start : start + PAGES]), len(run)


def tasks_of(jobs: Sequence[Job], slots: int) -> list[list[Piece]]:
    """Short documents share a task, unless that would leave some of the cluster's `slots` idle."""
    pieces = [each for job in jobs for each in pieces_of(job)]
    most = min(PAGES, math.ceil(sum(pages for _, pages in pieces) / slots))
    tasks: list[list[Piece]] = []
    room = 0
    for piece, pages in pieces:
        if pages > room:
            tasks.append([])
            room = most
        tasks[-1].append(piece)
        room -= pages
    return tasks


class Cluster:
    def __init__(self, ray: Any, batch: Batch, order: Briefing, concurrency: int) -> None:
        self._ray, self._batch, self._order, self._concurrency = ray, batch, order, concurrency
        self._jobs: dict[str, Job] = {}
        self._clerks = ThreadPoolExecutor(CLERKS)
        self._told: set[str] = set()

    def read(self, say: Callable[[str], None]) -> Result:
        driver = self._batch.start(self._drive)
        try:
            result = self._batch.wait(say, lambda: None)
            # Ray must not be shut down under a job that is ending.
            driver.join(CONNECT_SECONDS)
            return result
        finally:
            self._batch.stop.set()
            self._clerks.shutdown(wait=False, cancel_futures=True)
            driver.join(LINGER_SECONDS)
            # Ray Data's fetching thread outlives its job by a moment. If Ray is gone by then, it kills the process.
            for thread in threading.enumerate():
                if thread.name == "iter_threaded" and not driver.is_alive():
                    thread.join(LINGER_SECONDS)

    def _drive(self) -> None:
        for jobs in self._clerks.map(lambda _: list(self._batch.jobs()), range(CLERKS)):
            self._jobs |= {job.source.name: job for job in jobs}
        while self._jobs and not self._batch.stop.is_set():
            self._run()
            self._jobs = {name: job for name, job in self._jobs.items() if job.waiting != set()}

    def _run(self) -> None:
        for reports, notes, failure in self._results():
            self._batch.news += [note for note in notes if note not in self._told]
            self._told.update(notes)
            pages = [page for each in self._clerks.map(self._note_opening, reports) for page in each]
            list(self._clerks.map(lambda page: self._batch.settle(*page), pages))
            if failure:
                raise failure

    def _results(self) -> Iterator[tuple[list[Report], list[str], Exception | None]]:
        data = self._ray.data
        workers = max(1, min(int(self._ray.cluster_resources().get("CPU", 0)), self._concurrency, MOST_WORKERS))
        tasks = tasks_of(sorted(self._jobs.values(), key=lambda job: job.source.name), 2 * workers)
        workers = min(workers, len(tasks))
        seats = math.ceil(self._concurrency / workers)
        # Enough tasks at once to fill a worker's seats, while one of them waits for its last page.
        calls = math.ceil(seats / PAGES) + 1
        file = next((each.certificate for each in self._order.endpoints if each.certificate), None)
        setting = pickle.dumps((self._order, file.read_bytes() if file else None, seats))
        try:
            rows = data.from_items([{"pieces": pickle.dumps(task)} for task in tasks], override_num_blocks=len(tasks))
            rows.context.enable_progress_bars = rows.context.print_on_execution_start = False
            pool = data.ActorPoolStrategy(
                size=workers,
                max_concurrent_calls_per_actor=calls,
                max_tasks_in_flight_per_actor=calls,
                enable_true_multi_threading=True,
            )
            rows = rows.map(Worker, compute=pool, fn_constructor_args=(code_digest(), setting), num_cpus=BOOKED)
            for block in rows.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
                yield from map(pickle.loads, block["result"].to_pylist())
        except self._ray.exceptions.RayError as error:
            cause = blanked(str(error).strip().splitlines()[-1]).strip().rstrip(".")
            raise FleetError(
                f"Ray's workers failed: {cause}. Check that every node has ocrfleet with its ray extra, "
                "and run it again to go on."
            ) from None

    def _note_opening(self, report: Report) -> list[tuple[Job, int, Outcome]]:
        job = self._jobs[report.name]
        try:
            if isinstance(report.opened, DocumentError):
                raise report.opened
            self._batch.opened(job, *report.opened)
        except DocumentError as error:
            self._batch.fail(job, error, report.numbers)
            return []
        return [(job, number, outcome) for number, outcome in report.outcomes.items()]
