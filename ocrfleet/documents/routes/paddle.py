"""PaddleX's POST /layout-parsing, and a page in its terms."""

import uuid
from collections.abc import Iterator, Mapping

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from ocrfleet.documents.desk import Draft, TheDesk
from ocrfleet.documents.ranges import Ranges
from ocrfleet.documents.results import ReadPage, Results, as_list
from ocrfleet.documents.routes.described import body
from ocrfleet.documents.uploads import UNNAMED, JsonUpload, checked
from ocrfleet.filtering.checks import Json
from ocrfleet.filtering.pipeline_requests import PARSING_FIELDS
from ocrfleet.reading.records import dumped, mark_of

router = APIRouter(tags=["PaddleOCR"])
# The others are the document's, or need all its pages in one process, or ask for what is not passed back.
PAGE_OPTIONS = PARSING_FIELDS - {"file", "fileType", "logId", "restructurePages", "outputFormats", "visualize"}
# PaddleX draws a PDF so, and clients count on that to place its boxes.
PADDLE_DPI = 144


class ParsingRequest(BaseModel):
    """PaddleX's other options go to a pipeline with each page."""

    model_config = ConfigDict(extra="allow")

    file: str = Field(description="In base64, or a URL of a host in media_domains.")
    logId: str | None = None


def page_options(given: Mapping[str, object]) -> Json:
    return {name: value for name, value in given.items() if name in PAGE_OPTIONS and value is not None}


def _scaled(page: ReadPage, pixels: list[int]) -> list[int]:
    return [round(each * PADDLE_DPI / (page.dpi or PADDLE_DPI)) for each in pixels]


def parsing_result(page: ReadPage, images: Mapping[str, str]) -> Json:
    """Some clients read only the blocks, so a page with no layout is one block with no box, and so is a mark."""
    record = page.record
    blocks = [
        {"block_label": each["label"], "block_content": each["text"], "block_bbox": _scaled(page, each["box"])}
        for each in record.get("blocks", ())
    ]
    if unplaced := mark_of(record).strip() if blocks else page.markdown:
        blocks.insert(0, {"block_label": "text", "block_content": unplaced})
    width, height = _scaled(page, record["size"]) if "size" in record else (None, None)
    listed = [{**block, "block_id": index} for index, block in enumerate(blocks)]
    return {
        "prunedResult": {
            "page_index": record["page"] - 1,
            "width": width,
            "height": height,
            "parsing_res_list": listed,
        },
        "markdown": {"text": page.markdown, "images": dict(images)},
        **{name: record[name] for name in ("faults", "error") if record.get(name)},
    }


def data_info(results: Results) -> Json:
    sizes, is_pdf = [], False
    for page in results:
        sizes.append(dict(zip(("width", "height"), _scaled(page, page.record.get("size", [0, 0])), strict=True)))
        is_pdf |= bool(page.dpi)
    if is_pdf or len(sizes) > 1:
        return {"type": "pdf" if is_pdf else "tiff", "numPages": len(sizes), "pages": sizes}
    return {"type": "image", **sizes[0]}


@router.post("/layout-parsing", openapi_extra=body(ParsingRequest))
async def layout_parsing(request: Request, desk: TheDesk, item: Draft) -> Response:
    """With boxes and figures where the service reads through a pipeline."""
    upload = JsonUpload(request, item.upload, desk.settings.media_domains)
    given = await upload.body()
    asked = checked(ParsingRequest, given)
    await upload.take("file", asked.file)
    answer = await desk.read(request, item, UNNAMED, Ranges(None, "pages"), page_options(given))
    return answer.response(_reply(asked.logId or str(uuid.uuid4()), answer.results))


def _reply(log_id: str, results: Results) -> Iterator[bytes]:
    head = {"logId": log_id, "errorCode": 0, "errorMsg": "Success", "result": {"dataInfo": data_info(results)}}
    yield dumped(head)[:-2] + b', "layoutParsingResults": '
    yield from as_list(parsing_result(page, page.images) for page in results)
    yield b"}}"
