"""Reading documents through the fleet. Only the names in `__all__` are public."""

import os
import threading
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from pathlib import Path

from ocrfleet.core.errors import FleetError, InputError
from ocrfleet.ocr.batch import Batch
from ocrfleet.ocr.choosing import choose
from ocrfleet.ocr.job import Job
from ocrfleet.ocr.results import DocumentResult, Result
from ocrfleet.ocr.store import Store
from ocrfleet.reading.client import Client
from ocrfleet.reading.finding import find
from ocrfleet.reading.pool import Pool

__all__ = ["DocumentResult", "FleetError", "InputError", "Result", "read_documents"]

_Place = str | os.PathLike[str]
# Each request holds a socket, and processes usually get 1024 open files.
_MAX_CONCURRENCY = 900
_MAX_SECONDS = 7 * 24 * 3600


def read_documents(
    inputs: _Place | Iterable[_Place],
    output: _Place = "output",
    *,
    task: str | None = None,
    service: str | None = None,
    url: str | None = None,
    model: str | None = None,
    recipe: str | None = None,
    concurrency: int | None = None,
    timeout: float | None = None,
    wait: float | None = None,
    say: Callable[[str], None] = lambda line: None,
) -> Result:
    """Read files, folders and URLs into `output`, going on from where an earlier call stopped.

    The options are those of `ocrfleet ocr`, and `say` gets its notices and progress. A bad document is reported in
    the result. What stops the whole batch raises FleetError, or InputError for a bad argument.
    """
    timeout, wait = 900 if timeout is None else timeout, 600 if wait is None else wait
    if concurrency is not None and not 1 <= concurrency <= _MAX_CONCURRENCY:
        raise InputError(f"--concurrency must be from 1 to {_MAX_CONCURRENCY}.")
    if not (0 < timeout <= _MAX_SECONDS and 0 < wait <= _MAX_SECONDS):
        raise InputError(f"--timeout and --wait must be above 0, and at most {_MAX_SECONDS} seconds.")
    folder = Path(os.path.expanduser(output))
    places = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    sources = find([os.fspath(place) for place in places], leave_out=folder)
    choice = choose(service, url, model, recipe, task)
    for note in choice.notes:
        say(note)
    stop = threading.Event()
    clients = {Client(each, choice.ask, choice.prompt, timeout): n for each, n in choice.target.endpoints.items()}
    pool = Pool(clients, wait, stop)
    pool.check(say)
    with closing(Store(folder)) as store:
        batch = Batch(sources, partial(Job, folder=folder, store=store, choice=choice), pool, stop, say)
        result = batch.run(concurrency or min(choice.concurrency, _MAX_CONCURRENCY))
    for refusal in pool.refusals:
        say(f"{refusal} The other endpoints took its pages.")
    return result
