"""What runs on a Ray cluster's nodes: the same Reader, given pieces of documents."""

import hashlib
import pickle
import queue
import socket
import tempfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path

from ocrfleet import reading
from ocrfleet.errors import FleetError
from ocrfleet.ocr.limits import allow_sockets
from ocrfleet.reading.asking.client import Client
from ocrfleet.reading.asking.endpoint import Endpoint
from ocrfleet.reading.asking.pool import Pool, Stopped
from ocrfleet.reading.inputs.sources import Source
from ocrfleet.reading.page_reader import Opened, Outcome, Read
from ocrfleet.reading.pages import DocumentError, Rendering
from ocrfleet.reading.reader import Reader
from ocrfleet.site.recipe import Ask

# So that a long document is downloaded once to a worker, not once for each piece.
KEPT_OPEN = 4
SHARE_IT = "Every node must see the same file there. Put it on shared storage, or in S3"


@dataclass(frozen=True)
class Briefing:
    """How to ask the fleet. It holds the API key, so it travels in Ray's object store and not in the environment."""

    endpoints: Mapping[Endpoint, int]
    ask: Ask
    prompt: str
    timeout: float
    wait: float

    def pool(self, stop: threading.Event) -> Pool:
        clients = {Client(each, self.ask, self.prompt, self.timeout): n for each, n in self.endpoints.items()}
        return Pool(clients, self.wait, stop)


@dataclass(frozen=True)
class Piece:
    source: Source
    fingerprint: str
    # Those past the document's end are left out.
    numbers: Sequence[int]


@dataclass
class Report:
    name: str
    numbers: Sequence[int]
    # The number of pages and the SHA-256, or why it could not be opened.
    opened: tuple[int, str] | DocumentError
    outcomes: dict[int, Outcome] = field(default_factory=dict)


def code_digest() -> str:
    files = [*sorted(Path(reading.__file__).parent.rglob("*.py")), Path(__file__)]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


class Worker:
    """Ray calls it from several threads. Rows are pickles, which it opens only if the driver has the same code."""

    def __init__(self, digest: str, setting: bytes) -> None:
        self._stop, self._node = threading.Event(), f"Ray's node {socket.gethostname()}"
        self._failure: Exception | None = None
        self._notes: list[str] = []
        try:
            if digest != code_digest():
                raise FleetError("its ocrfleet is not this machine's. Install the same version on every node.")
            self._prepare(*pickle.loads(setting))
        except FleetError as error:
            self._failure = FleetError(f"{self._node}: {error}")

    def _prepare(self, order: Briefing, certificate: bytes | None, seats: int) -> None:
        if certificate:
            self._trusted = tempfile.NamedTemporaryFile(suffix=".pem", buffering=0)  # noqa: SIM115
            self._trusted.write(certificate)
            file = Path(self._trusted.name)
            order = replace(order, endpoints={replace(e, certificate=file): n for e, n in order.endpoints.items()})
        self._pool = order.pool(self._stop)
        self._pool.check(self._notes.append)
        self._reader = Reader(self._pool, Rendering.of(order.ask), allow_sockets(seats), processes=1)
        self._open = lru_cache(KEPT_OPEN)(self._opened)

    def __call__(self, row: Mapping[str, bytes]) -> dict[str, bytes]:
        if self._failure:
            return {"result": pickle.dumps(([], [], self._failure))}
        reports = self._read(pickle.loads(row["pieces"]))
        refusals = [f"{refusal} The other endpoints took its pages." for refusal in self._pool.refusals]
        notes = [f"{self._node}: {note}" for note in (*self._notes, *([] if self._failure else refusals))]
        return {"result": pickle.dumps((reports, notes, self._failure))}

    def _opened(self, source: Source, fingerprint: str) -> Opened:
        if isinstance(source.location, Path):
            try:
                is_same = source.fingerprint() == fingerprint
            except DocumentError:
                is_same = False
            if not is_same:
                raise DocumentError(f"{source.origin}: {self._node} lacks it, or has another. {SHARE_IT}.")
        return self._reader.open(source.origin, source.content())

    def _read(self, pieces: Sequence[Piece]) -> list[Report]:
        arrived: queue.SimpleQueue[None] = queue.SimpleQueue()

        def note(report: Report, number: int, outcome: Outcome) -> None:
            if isinstance(outcome, Read | DocumentError):
                report.outcomes[number] = outcome
            elif not isinstance(outcome, Stopped):
                self._failure = self._failure or outcome
                self._stop.set()
            arrived.put(None)

        reports, started = [], 0
        for piece in pieces:
            try:
                document = self._open(piece.source, piece.fingerprint)
            except DocumentError as error:
                reports.append(Report(piece.source.name, piece.numbers, error))
                continue
            numbers = [number for number in piece.numbers if number <= document.pages]
            reports.append(Report(piece.source.name, numbers, (document.pages, document.sha256)))
            self._reader.read(document, numbers, partial(note, reports[-1]))
            started += len(numbers)
        for _ in range(started):
            arrived.get()
        return reports
