"""Reading a batch on this machine."""

from collections.abc import Callable
from contextlib import closing
from functools import partial

from ocrfleet.ocr.batch import Batch
from ocrfleet.ocr.results import Result
from ocrfleet.reading.asking.pool import Pool
from ocrfleet.reading.pages import DocumentError, Rendering
from ocrfleet.reading.reader import Reader

# Each fetches and opens one document ahead, and so may hold a download on the disk.
FEWEST_OPENERS = 8


def read_here(
    batch: Batch, pool: Pool, rendering: Rendering, concurrency: int, processes: int, say: Callable[[str], None]
) -> Result:
    def feed() -> None:
        for job in batch.jobs():
            try:
                document = reader.open(job.source.origin, job.source.content())
                numbers = batch.opened(job, document.pages, document.sha256)
            except DocumentError as error:
                batch.fail(job, error, sorted(job.waiting or ()))
            else:
                reader.read(document, numbers, partial(batch.settle, job))

    with closing(Reader(pool, rendering, concurrency, processes)) as reader:
        try:
            for _ in range(max(FEWEST_OPENERS, 2 * processes)):
                batch.start(feed)
            return batch.wait(say, lambda: pool.trouble)
        finally:
            batch.stop.set()
