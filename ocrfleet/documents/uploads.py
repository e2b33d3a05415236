"""From a request to a file on the disk: a form, the body itself, base64 in JSON, or a URL."""

import http.client
import shutil
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.requests import Request

from ocrfleet.console.printable import blanked
from ocrfleet.documents.door import limit_of
from ocrfleet.documents.large_json import Base64, LargeJson
from ocrfleet.filtering.checks import Json, Refusal
from ocrfleet.filtering.media import Fetcher, Link

UNNAMED = "document"
M = TypeVar("M", bound=BaseModel)


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/")


def checked(model: type[M], given: Json) -> M:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise Refusal(".".join(map(str, first["loc"])), f"is wrong: {first['msg']}.") from None


async def take_form(request: Request, path: Path) -> tuple[str, Json]:
    """The file's name, and the other fields."""
    async with request.form(max_files=1) as form:
        if not isinstance(file := form.get("file"), UploadFile):
            raise Refusal("file", "is missing. Send it as a file of the form, as with curl -F file=@report.pdf.")
        with path.open("wb") as target:
            await run_in_threadpool(shutil.copyfileobj, file.file, target)
        name = blanked((file.filename or UNNAMED)[:255])
        return name, {field: value for field, value in form.items() if field != "file"}


async def take_body(request: Request, path: Path) -> None:
    with path.open("wb") as target:
        async for chunk in request.stream():
            await run_in_threadpool(target.write, chunk)


class JsonUpload:
    def __init__(self, request: Request, path: Path, domains: list[str]) -> None:
        self._request, self._path, self._domains = request, path, domains
        self._mark: str | None = None

    async def body(self) -> Json:
        with self._path.open("wb") as target:
            parser = LargeJson(target)
            async for chunk in self._request.stream():
                await run_in_threadpool(parser.feed, chunk)
            self._mark = parser.mark if parser.has_file else None
            return parser.parsed()

    async def take(self, field: str, value: str) -> None:
        """`value` is what the body has in its file's field."""
        if self._mark and value != self._mark:
            raise Refusal("body", f"holds a long text outside {field}.")
        if self._mark:
            return
        if "://" in value:
            fetcher = _Saver(self._domains, limit_of(self._request.headers), self._path)
            await run_in_threadpool(fetcher.fetch, Link(field, {field: value}, field))
            return
        with self._path.open("wb") as target, closing(Base64(target)) as decoder:
            decoder.write(value)


class _Saver(Fetcher):
    def __init__(self, domains: list[str], limit: int, path: Path) -> None:
        super().__init__(domains, limit)
        self._path = path

    def read(self, reply: http.client.HTTPResponse, field: str) -> bytes:
        with self._path.open("wb") as target:
            target.writelines(self.blocks(reply, field))
        return b""
