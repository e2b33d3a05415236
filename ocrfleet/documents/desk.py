"""What the routes share, and the reading of a document while its client waits."""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.responses import StreamingResponse

from ocrfleet.documents.door import PAGES, Caller
from ocrfleet.documents.jobs import Jobs
from ocrfleet.documents.peers import Peers
from ocrfleet.documents.ranges import Ranges
from ocrfleet.documents.results import Results
from ocrfleet.documents.settings import Settings
from ocrfleet.documents.shelf import Item, Shelf
from ocrfleet.documents.spreading import Spreader
from ocrfleet.errors import FleetError
from ocrfleet.filtering.checks import Refusal
from ocrfleet.reading.asking.errand import Errand
from ocrfleet.reading.page_reader import Opened
from ocrfleet.reading.pages import DocumentError

# How long a client, and the host's gate, wait for a fleet that reads nothing.
WAIT_SECONDS, GATE_SECONDS = 60, 15
MARKED = "x-ocrfleet-marked-pages"


@dataclass(frozen=True)
class Answer:
    document: Opened
    results: Results
    # How many pages were read, and how many are marked.
    read: int
    marked: int

    def response(self, pieces: Iterator[bytes], kind: str = "application/json") -> StreamingResponse:
        return StreamingResponse(pieces, headers={PAGES: str(self.read), MARKED: str(self.marked)}, media_type=kind)


class Desk:
    def __init__(self, settings: Settings, folder: Path, key: str) -> None:
        self.settings, self.shelf = settings, Shelf(folder, settings.max_disk_gb * 2**30)
        self.spreader, self.peers = Spreader(settings, key), Peers(self.shelf.name, key)
        self.jobs = Jobs(self.shelf, self.spreader, settings)

    async def close(self) -> None:
        self.jobs.stop()
        self.spreader.reader.close()
        await self.peers.close()

    async def open(self, item: Item, name: str, ranges: Ranges) -> tuple[Opened, list[int]]:
        try:
            document = await run_in_threadpool(self.spreader.reader.open, name, item.upload)
        except DocumentError as error:
            raise refusal_of(error) from None
        return document, ranges.numbers(document.pages, self.settings.max_pages)

    async def read(
        self, request: Request, item: Item, name: str, ranges: Ranges, options: Mapping[str, object] | None = None
    ) -> Answer:
        """All pages are read before any is sent, so that the status can be true."""
        caller, (document, numbers) = Caller.of(request), await self.open(item, name, ranges)
        errand, results = Errand(delay=caller.delay, options=options or {}), Results(item, numbers)
        outcome: Future[tuple[int, int]] = Future()
        outcome.set_running_or_notify_cancel()

        def work() -> None:
            try:
                self.spreader.read(
                    document, numbers, errand, GATE_SECONDS if caller.is_gate else WAIT_SECONDS, results.keep
                )
                outcome.set_result(results.count())
            except Exception as error:
                outcome.set_exception(error)

        # A thread of its own, since a pool would let long documents keep short ones waiting.
        threading.Thread(target=work, daemon=True).start()
        # The body has been read, so what comes next is the client's hanging up.
        reading, hang_up = asyncio.wrap_future(outcome), asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait(list[asyncio.Future[Any]]([reading, hang_up]), return_when=asyncio.FIRST_COMPLETED)
            if not reading.done():
                raise ClientDisconnect
            return Answer(document, results, *reading.result())
        except FleetError as error:
            raise refusal_of(error) from None
        finally:
            errand.break_off()
            hang_up.cancel()
            reading.cancel()


def refusal_of(error: FleetError) -> Refusal:
    if not isinstance(error, DocumentError):
        return Refusal(None, str(error), 503)
    return Refusal(None, str(error), 413 if "is past the limit" in str(error) else 400)


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


TheDesk = Annotated[Desk, Depends(_desk)]


async def _draft(request: Request, desk: TheDesk) -> AsyncIterator[Item]:
    """A folder that lasts until the reply has been sent, unless the route keeps it."""
    item = desk.shelf.draft("file" if request.url.path == "/v1/files" else "job")
    place = item.folder
    try:
        yield item
    finally:
        if item.folder == place:
            await run_in_threadpool(item.remove)


Draft = Annotated[Item, Depends(_draft)]
