"""POST /v1/documents: a file in, and what `ocrfleet ocr` would write out."""

from collections.abc import Iterator

from fastapi import APIRouter, Request, Response

from ocrfleet.documents.desk import Draft, TheDesk
from ocrfleet.documents.ranges import Ranges
from ocrfleet.documents.results import Results, as_list
from ocrfleet.documents.routes.described import body
from ocrfleet.documents.uploads import UNNAMED, is_form, take_body, take_form
from ocrfleet.reading.records import FORMAT, Json, dumped, markdown_of
from ocrfleet.site.asking import PIPELINE_ROUTE

router = APIRouter(tags=["ocrfleet"])


@router.post("/v1/documents", openapi_extra=body(form=["pages"], raw=True))
async def read_document(request: Request, desk: TheDesk, item: Draft, pages: str | None = None) -> Response:
    """Markdown for `Accept: text/markdown`, else JSON. `pages` is as in "1,3-5". A page that lacks text is marked."""
    ranges, name = Ranges(pages, "pages"), UNNAMED
    if is_form(request):
        name, fields = await take_form(request, item.upload)
        ranges = Ranges(fields.get("pages", pages), "pages")
    else:
        await take_body(request, item.upload)
    answer = await desk.read(request, item, name, ranges)
    if "text/markdown" in request.headers.get("accept", "").lower():
        return answer.response(_markdown(answer.results), "text/markdown; charset=utf-8")
    task = "layout" if desk.settings.urls[0].endswith(PIPELINE_ROUTE) else "ocr"
    head = {"format": FORMAT, "source": name, "model": desk.settings.model, "task": task}
    return answer.response(_json({**head, "sha256": answer.document.sha256}, answer.results))


def _markdown(results: Results) -> Iterator[bytes]:
    for index, page in enumerate(results):
        yield markdown_of(page.record) if index else markdown_of(page.record).lstrip(b"\n")


def _json(head: Json, results: Results) -> Iterator[bytes]:
    yield dumped(head)[:-1] + b', "pages": '
    yield from as_list(page.record | ({"images": page.images} if page.images else {}) for page in results)
    yield b"}\n"
