"""Mistral's OCR API, and the upload that its clients make first."""

import re
import shutil
import time
from collections.abc import Iterator
from typing import Any

import httpx
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.responses import FileResponse, JSONResponse

from ocrfleet.documents.desk import Answer, Desk, Draft, TheDesk
from ocrfleet.documents.door import Caller
from ocrfleet.documents.peers import HostRestarting
from ocrfleet.documents.ranges import Ranges
from ocrfleet.documents.results import ReadPage, as_list
from ocrfleet.documents.routes.described import body
from ocrfleet.documents.shelf import IDENTIFIER, Card, Item
from ocrfleet.documents.uploads import UNNAMED, JsonUpload, checked, take_form
from ocrfleet.filtering.checks import Json, Refusal
from ocrfleet.reading.records import dumped

router = APIRouter(tags=["Mistral"])
OWN_URL = re.compile(rf"https?://[^/]+/v1/files/(?P<id>{IDENTIFIER.pattern})/content")
NO_FILE = "This key has no such file. Files expire, and are reached through a gateway or the host that took them."
# For an image, which has no inches.
USUAL_DPI = 200


class ImageUrl(BaseModel):
    url: str


class Document(BaseModel):
    document_url: str | None = None
    image_url: str | ImageUrl | None = None
    file_id: str | None = None


class OcrRequest(BaseModel):
    model: str | None = Field(None, description="Any name. The service has one model.")
    document: Document
    pages: str | list[int] | None = Field(None, description="The first page is 0.")
    include_image_base64: bool | None = None
    bbox_annotation_format: Any = Field(None, description="Not served.")
    document_annotation_format: Any = Field(None, description="Not served.")


@router.post("/v1/ocr", openapi_extra=body(OcrRequest))
async def ocr(request: Request, desk: TheDesk, item: Draft) -> Response:
    """A document as a data: URL, an uploaded file, or a URL of a host in `media_domains`."""
    upload = JsonUpload(request, item.upload, desk.settings.media_domains)
    asked = checked(OcrRequest, await upload.body())
    if asked.bbox_annotation_format or asked.document_annotation_format:
        raise Refusal(None, "This server reads text, and makes no annotations. Leave the annotation formats out.")
    ranges, document = Ranges(asked.pages, "pages", first=0), asked.document
    url = document.image_url.url if isinstance(document.image_url, ImageUrl) else document.image_url
    url = document.document_url or url or ""
    own = OWN_URL.fullmatch(url)
    if identifier := document.file_id or (own and own["id"]):
        await _copy(request, desk, identifier, item)
    elif url:
        await upload.take("document", url)
    else:
        raise Refusal("document", "needs a document_url, an image_url or a file_id.")
    answer = await desk.read(request, item, UNNAMED, ranges)
    usage = {"pages_processed": len(answer.results.numbers), "doc_size_bytes": item.upload.stat().st_size}
    head = {"model": desk.settings.model, "usage_info": usage, "document_annotation": None}
    return answer.response(_reply(head, answer, bool(asked.include_image_base64)))


def _reply(head: Json, answer: Answer, with_images: bool) -> Iterator[bytes]:
    yield dumped(head)[:-1] + b', "pages": '
    yield from as_list(_page(page, with_images) for page in answer.results)
    yield b"}"


def _page(page: ReadPage, with_images: bool) -> Json:
    def image(name: str, data: str) -> Json:
        link = f"data:image/{'png' if name.endswith('png') else 'jpeg'};base64,{data}"
        corners = dict.fromkeys(("top_left_x", "top_left_y", "bottom_right_x", "bottom_right_y"))
        return {"id": name, **corners, "image_base64": link if with_images else None}

    size = page.record.get("size")
    return {
        "index": page.record["page"] - 1,
        "markdown": page.markdown,
        "images": [image(*each) for each in page.images.items()],
        "dimensions": size and {"dpi": round(page.dpi or USUAL_DPI), "width": size[0], "height": size[1]},
    }


async def _copy(request: Request, desk: Desk, identifier: str, item: Item) -> None:
    """So that the file may be deleted while it is read."""
    if not (shelf := desk.peers.other_shelf(request, identifier)):
        await run_in_threadpool(shutil.copyfile, _own_file(request, desk, identifier)[0].upload, item.upload)
        return
    reply = await desk.peers.ask(request, shelf, "GET", f"/v1/files/{identifier}/content")
    try:
        if not reply.is_success:
            raise Refusal(None, NO_FILE, 404)
        with item.upload.open("wb") as target:
            async for piece in reply.aiter_raw():
                await run_in_threadpool(target.write, piece)
    except httpx.HTTPError:
        raise HostRestarting from None
    finally:
        await reply.aclose()


def _own_file(request: Request, desk: Desk, identifier: str) -> tuple[Item, Card]:
    found = desk.shelf.find("files", identifier)
    if not found or found[1].owner != Caller.of(request).owner:
        raise Refusal(None, NO_FILE, 404)
    return found


def _described(item: Item, card: Card) -> Json:
    times = {"created_at": int(card.created), "expires_at": int(card.expires or 0)}
    fixed = {"object": "file", "purpose": "ocr", "sample_type": "ocr_input", "source": "upload"}
    return {"id": item.id, "filename": card.name, "bytes": card.size, **times, **fixed}


@router.post("/v1/files", openapi_extra=body(form=["purpose"]))
async def upload_file(request: Request, desk: TheDesk, item: Draft) -> Json:
    """Keep a file for /v1/ocr, until it is deleted or expires."""
    name, _ = await take_form(request, item.upload)
    expires = time.time() + desk.settings.keep_hours * 3600
    card = Card(owner=Caller.of(request).owner, name=name, size=item.upload.stat().st_size, expires=expires)
    await run_in_threadpool(desk.shelf.check_room, card.size)
    await run_in_threadpool(desk.shelf.keep, item, "files", card)
    return _described(item, card)


@router.get("/v1/files/{file_id}")
async def describe_file(request: Request, desk: TheDesk, file_id: str) -> Response:
    if shelf := desk.peers.other_shelf(request, file_id):
        return await desk.peers.relay(request, shelf)
    return JSONResponse({**_described(*_own_file(request, desk, file_id)), "deleted": False})


@router.get("/v1/files/{file_id}/url")
async def link_to_file(request: Request, desk: TheDesk, file_id: str) -> Response:
    """A URL for /v1/ocr. It works only with the key that uploaded the file."""
    if shelf := desk.peers.other_shelf(request, file_id):
        return await desk.peers.relay(request, shelf)
    item, _ = _own_file(request, desk, file_id)
    return JSONResponse({"url": f"{Caller.of(request).origin}/v1/files/{item.id}/content"})


@router.get("/v1/files/{file_id}/content")
async def download_file(request: Request, desk: TheDesk, file_id: str) -> Response:
    if shelf := desk.peers.other_shelf(request, file_id):
        return await desk.peers.relay(request, shelf)
    return FileResponse(_own_file(request, desk, file_id)[0].upload, media_type="application/octet-stream")


@router.delete("/v1/files/{file_id}")
async def delete_file(request: Request, desk: TheDesk, file_id: str) -> Response:
    if shelf := desk.peers.other_shelf(request, file_id):
        return await desk.peers.relay(request, shelf)
    # Not emptied first, since a copy of it may be under way.
    await run_in_threadpool(shutil.rmtree, _own_file(request, desk, file_id)[0].folder, ignore_errors=True)
    return JSONResponse({"id": file_id, "object": "file", "deleted": True})
