"""Reading documents through the fleet. Only the names in `__all__` are public.

- `read_documents(inputs, output, *, task, service, url, model, recipe, concurrency, processes, ray, timeout, wait,
  say)`: The command. `say` gets each line of notices and progress.
- `Result`: `documents`, `ok`, `read` and `reused` (good pages of this and of earlier runs), `seconds`,
  `pages_per_second`.
- `DocumentResult`: `source`, `markdown` and `json` (paths, URLs in a store, or `None` if no page was read), `pages`,
  `errors`, and the page numbers `faulty` (any fault), `looping` and `cut_off`.
- `FleetError`, and its subclass `InputError`: Raised when the batch stops, and for a bad argument.

The endpoints are those of `ocrfleet status`: the gateways, or else every front and direct port, weighted by ready
replicas. For a host that SSH does not reach in 10 s, the site file is used. There `devices: all` counts as eight
replicas, or as the first port with `expose: direct`.

- Keys: The fleet's key goes only to its fronts and gateways, as the site file spells their URLs. Any other `--url` gets
  `OPENAI_API_KEY`.
- TLS: The system's authorities, `SSL_CERT_FILE`, `REQUESTS_CA_BUNDLE`, pip's `cert` and the site's `tls.cert` are
  trusted. The certificate must name the host's `address`.
- Proxies: Pages never follow proxy variables or redirects, with `--url` either. Downloads of input URLs follow both.

When something fails:

- No connection, 429 or 503: The page is tried again, elsewhere if possible, with pauses from 0.5 to 10 s or as a 429's
  `Retry-After` asks, until `--wait` runs out. If nothing takes a connection at the start, the command fails at once.
- A cut connection, a timeout or another 5xx: The same, but six attempts at most, since the page may be what kills the
  engine.
- 401, 403, 404 or a wrong model: That endpoint is dropped. With none left, the batch stops with one message.
- `max_tokens` does not fit the context: The page is sent without it, and gets what is left.
- Another 4xx: That page fails.
- Drawing a page crashes, or takes 60 s of processor time: That page fails; a crash is first tried once more. After
  three such pages, the rest of the file is given up.
- A second run on the folder: It is refused.

A rerun reads only what is missing or faulty. In these cases:

- The document was moved or copied, and has the same name in the output: Its text is reused.
- Its content, the model's name, the task or the recipe's `ask` has changed: It is read anew, and the old files are
  copied to `.ocrfleet/replaced`.
- A different document from another place has the same name, as `feb/scan.png` after `jan/scan.png`: It is refused, even
  if the first is gone. Use another folder, or move the first's `.md` and `.json` away.
- You edited its Markdown: The file is left alone, and no page is asked again. It counts as done once you have deleted
  its marks.
- Its `.md` or `.json` is missing: Both are written again from the stored pages.

To read everything anew, delete `.ocrfleet`.

By default each replica gets its `max-num-seqs` pages, or 32, and a quarter more that wait. A pipeline's process gets
its `pipeline.pages_at_once`. The total stops at 4,096, or at 2 GiB of images. A `--url` counts as one replica. The
command raises its own limit on open files, and says so if that is not enough.

Pages are drawn in order by a pool of processes, only a little ahead of the fleet. So memory grows with the pages in
flight and the processes, not with the batch. If drawing is what limits you, use more cores or a cluster.
"""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from ocrfleet.errors import FleetError, InputError
from ocrfleet.ocr import cluster
from ocrfleet.ocr.batch import Batch
from ocrfleet.ocr.choosing import choose
from ocrfleet.ocr.folders import STATE, Folder, LocalFolder
from ocrfleet.ocr.job import Destination, Job
from ocrfleet.ocr.limits import MOST_PAGES, allow_sockets
from ocrfleet.ocr.local import read_here
from ocrfleet.ocr.mirror import mirrored
from ocrfleet.ocr.results import DocumentResult, Result
from ocrfleet.ocr.store import DATABASE, PageStore
from ocrfleet.ocr.worker import Briefing
from ocrfleet.reading.drawing.processes import usable_cores
from ocrfleet.reading.inputs import remote
from ocrfleet.reading.inputs.finding import find
from ocrfleet.reading.pages import Rendering

__all__ = ["DocumentResult", "FleetError", "InputError", "Result", "read_documents"]

_Place = str | os.PathLike[str]
_MAX_SECONDS = 7 * 24 * 3600
# One process could not send what more of them draw.
_USUAL_PROCESSES, _MAX_PROCESSES = 32, 256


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
    processes: int | None = None,
    ray: str | None = None,
    timeout: float | None = None,
    wait: float | None = None,
    say: Callable[[str], None] = lambda line: None,
) -> Result:
    """Read files, folders and URLs into `output`, going on from where an earlier call stopped.

    The options are those of `ocrfleet ocr`, and `say` gets its notices and progress. A bad document is reported in
    the result. What stops the whole batch raises FleetError, or InputError for a bad argument.
    """
    timeout, wait = 900 if timeout is None else timeout, 600 if wait is None else wait
    _check_options(concurrency, processes, ray, timeout, wait)
    place = _output_place(os.fspath(output))
    places = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    sources = find([os.fspath(each) for each in places], leave_out=place, foreign=True, say=say)
    choice = choose(service, url, model, recipe, task)
    for note in choice.notes:
        say(note)
    stop, concurrency = threading.Event(), concurrency or choice.concurrency
    order = Briefing(choice.target.endpoints, choice.ask, choice.prompt, timeout, wait)
    pool = order.pool(stop)
    pool.check(say)
    with ExitStack() as stack:
        connection = stack.enter_context(cluster.connected(ray)) if ray else None
        folder, store = stack.enter_context(_opened(place, say))
        attic = f"{STATE}/replaced/{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(2).hex()}"
        batch = Batch(sources, partial(Job, destination=Destination(folder, store, attic), choice=choice), stop)
        if connection:
            result = cluster.Cluster(connection, batch, order, concurrency).read(say)
        else:
            processes = processes or min(usable_cores(), _USUAL_PROCESSES)
            seats = allow_sockets(concurrency, processes)
            if seats < concurrency:
                say(f"The limit on open files allows {seats} pages in flight, not {concurrency}. Raise ulimit -Hn.")
            result = read_here(batch, pool, Rendering.of(choice.ask), seats, processes, say)
    if batch.replaced:
        say(f"Documents whose earlier text was replaced: {batch.replaced}. It is kept in {folder.place(attic)}.")
    for refusal in pool.refusals:
        say(f"{refusal} The other endpoints took its pages.")
    return result


def _check_options(concurrency: int | None, processes: int | None, ray: str | None, *seconds: float) -> None:
    if concurrency is not None and not 1 <= concurrency <= MOST_PAGES:
        raise InputError(f"--concurrency must be from 1 to {MOST_PAGES}.")
    if processes is not None and not 1 <= processes <= _MAX_PROCESSES:
        raise InputError(f"--processes must be from 1 to {_MAX_PROCESSES}.")
    if not all(0 < each <= _MAX_SECONDS for each in seconds):
        raise InputError(f"--timeout and --wait must be above 0, and at most {_MAX_SECONDS} seconds.")
    if ray is not None:
        cluster.check_address(ray)
        if processes is not None:
            raise InputError("Leave --processes out with --ray, which draws on each of the cluster's CPUs.")


def _output_place(written: str) -> Path | str:
    if remote.is_web(written):
        raise InputError(f"Cannot write to {remote.shown(written)}. Name a folder, or a URL such as s3://bucket/text.")
    if (path := remote.local_path(written)) is not None:
        return Path(os.path.expanduser(path))
    remote.resolve(written)
    return written


@contextmanager
def _opened(place: Path | str, say: Callable[[str], None]) -> Iterator[tuple[Folder, PageStore]]:
    if isinstance(place, str):
        with mirrored(place, say) as both:
            yield both
    else:
        with closing(PageStore(place / DATABASE, place)) as store, closing(LocalFolder(place)) as folder:
            yield folder, store
