"""PaddleOCR's job API: submit, poll, and fetch the result by a link."""

import base64
import hmac
import json
import mimetypes
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.responses import JSONResponse, StreamingResponse

from ocrfleet.documents.desk import Desk, Draft, TheDesk
from ocrfleet.documents.door import PAGES, Caller
from ocrfleet.documents.peers import HostLost, HostRestarting
from ocrfleet.documents.ranges import Ranges
from ocrfleet.documents.results import Results
from ocrfleet.documents.routes.described import body
from ocrfleet.documents.routes.paddle import data_info, page_options, parsing_result
from ocrfleet.documents.shelf import Card
from ocrfleet.documents.uploads import UNNAMED, JsonUpload, checked, is_form, take_form
from ocrfleet.filtering.checks import Json, Refusal, parse_body

router = APIRouter(prefix="/api/v2/ocr", tags=["PaddleOCR"])
NO_JOB = "This key has no such job. Jobs expire, and are reached through a gateway or the host that took them."
NO_RESULT = "The link is wrong, or has expired."


class JobRequest(BaseModel):
    fileUrl: str | None = Field(None, description="Of a host in media_domains.")
    model: str | None = Field(None, description="Any model that parses documents. The service has one.")
    optionalPayload: dict[str, Any] | str | None = Field(None, description="The options of /layout-parsing.")
    pageRanges: str | None = Field(None, description='As in "2,4-6".')
    batchId: str | None = Field(None, max_length=256)


def _success(data: Json, **headers: str) -> Response:
    return JSONResponse({"code": 0, "msg": "Success", "data": data}, headers=headers)


@router.post("/jobs", openapi_extra=body(JobRequest, form=["model", "optionalPayload", "pageRanges", "batchId"]))
async def submit(request: Request, desk: TheDesk, item: Draft) -> Response:
    """The job is on the disk before this answers."""
    caller, upload = Caller.of(request), JsonUpload(request, item.upload, desk.settings.media_domains)
    await run_in_threadpool(desk.jobs.check_room, caller.owner, 0)
    name, given = await take_form(request, item.upload) if is_form(request) else (UNNAMED, await upload.body())
    asked = checked(JobRequest, given)
    if (asked.model or "").startswith("PP-OCR"):
        raise Refusal("model", "asks for lines of text, and this server parses documents. Ask for PaddleOCR-VL.")
    ranges, options = Ranges(asked.pageRanges, "pageRanges"), asked.optionalPayload or {}
    try:
        options = parse_body(options.encode()) if isinstance(options, str) else options
    except Refusal:
        raise Refusal("optionalPayload", "must be a JSON object.") from None
    if not is_form(request):
        if not asked.fileUrl:
            raise Refusal("fileUrl", "is missing. Give it, or send the file in a form.")
        await upload.take("fileUrl", asked.fileUrl)
    _, numbers = await desk.open(item, name, ranges)
    card = Card(
        owner=caller.owner,
        name=name,
        size=item.upload.stat().st_size,
        numbers=numbers,
        delay=caller.delay,
        options=page_options(options),
        batch=asked.batchId,
    )
    await run_in_threadpool(desk.jobs.accept, item, card)
    return _success({"jobId": item.id}, **{PAGES: str(len(numbers))})


def _stamp(seconds: float | None) -> str | None:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(seconds)) if seconds else None


def _link(caller: Caller, job_id: str, card: Card, part: str = "") -> str:
    """The secret is in the query, which no proxy logs."""
    return f"{caller.origin}/api/v2/ocr/results/{job_id}{part}?secret={card.secret}"


def _status(desk: Desk, caller: Caller, job_id: str) -> Json | None:
    """In the order in which a job moves, so that it is found even while it does."""
    for kind in ("jobs", "results"):
        with suppress(FileNotFoundError):
            if not (found := desk.shelf.find(kind, job_id)) or found[1].owner != caller.owner:
                continue
            item, card = found
            has_begun, pages = (item.folder / "started").exists(), len(card.numbers)
            progress = {"totalPages": pages, "extractedPages": pages - len(Results(item, card.numbers).missing())}
            progress |= {"startTime": _stamp(card.created), "endTime": _stamp(card.ended)}  # type: ignore[dict-item]
            status = {"jobId": job_id, "state": "running" if has_begun else "pending", "extractProgress": progress}
            if kind == "jobs":
                return status
            if card.error:
                return {**status, "state": "failed", "errorMsg": card.error}
            return {**status, "state": "done", "resultUrl": {"jsonUrl": _link(caller, job_id, card)}}
    return None


@router.get("/jobs/batch/{batch_id:path}")
async def poll_batch(request: Request, desk: TheDesk, batch_id: str) -> Response:
    """This key's jobs with that `batchId`."""
    caller = Caller.of(request)

    def here() -> list[Json]:
        cards = desk.shelf.cards("jobs") | desk.shelf.cards("results")
        found = (_status(desk, caller, job_id) for job_id, card in cards.items() if card.batch == batch_id)
        return list(filter(None, found))

    if len(caller.peers) > 1:
        jobs = [job for reply in await desk.peers.ask_all(request) for job in reply["data"]["extractResult"]]
    else:
        jobs = await run_in_threadpool(here)
    jobs.sort(key=lambda job: job["extractProgress"]["startTime"])
    return _success({"batchId": batch_id, "extractResult": jobs})


@router.get("/jobs/{job_id}")
async def poll(request: Request, desk: TheDesk, job_id: str) -> Response:
    """Its state is pending, running, done or failed."""
    if shelf := desk.peers.other_shelf(request, job_id):
        try:
            return await desk.peers.relay(request, shelf)
        except HostLost as error:
            return _success({"jobId": job_id, "state": "failed", "errorMsg": str(error)})
        except HostRestarting:
            # Clients give a job up at the first poll that fails.
            return _success({"jobId": job_id, "state": "pending"})
    if not (status := await run_in_threadpool(_status, desk, Caller.of(request), job_id)):
        raise Refusal(None, NO_JOB, 404)
    return _success(status)


def _result(desk: Desk, job_id: str, secret: str) -> tuple[Results, Card]:
    found = desk.shelf.find("results", job_id)
    if not found or found[1].error or not hmac.compare_digest(found[1].secret.encode(), secret.encode()):
        raise Refusal(None, NO_RESULT, 404)
    return Results(found[0], found[1].numbers), found[1]


@router.get("/results/{job_id}")
async def result(request: Request, desk: TheDesk, job_id: str, secret: str = "") -> Response:
    """A line of JSON for each page. It needs no key."""
    if shelf := desk.peers.other_shelf(request, job_id):
        return await desk.peers.relay(request, shelf)
    caller, (results, card) = Caller.of(request), _result(desk, job_id, secret)

    def lines() -> Iterator[bytes]:
        about = {"dataInfo": data_info(results)}
        for page in results:
            links = {name: _link(caller, job_id, card, f"/{page.record['page']}/{name}") for name in page.images}
            parsed = {"layoutParsingResults": [parsing_result(page, links)], **about}
            about = {}
            # In ASCII, since some clients guess the encoding, and some split lines at more than a line feed.
            yield (
                json.dumps({"logId": job_id, "errorCode": 0, "errorMsg": "Success", "result": parsed}).encode() + b"\n"
            )

    return StreamingResponse(lines(), media_type="application/jsonl; charset=utf-8")


@router.get("/results/{job_id}/{page}/{name}")
async def figure(request: Request, desk: TheDesk, job_id: str, page: str, name: str, secret: str = "") -> Response:
    """A figure that a result links to. It needs no key."""
    if shelf := desk.peers.other_shelf(request, job_id):
        return await desk.peers.relay(request, shelf)
    results, _ = _result(desk, job_id, secret)
    if page not in map(str, results.numbers) or not (image := results.page(int(page)).images.get(name)):
        raise Refusal(None, NO_RESULT, 404)
    return Response(base64.b64decode(image), media_type=mimetypes.guess_type(name)[0])
