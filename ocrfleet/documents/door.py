"""What every request passes: the front's key, the limits on its size, and refusals in its protocol's own form."""

import errno
import hashlib
import hmac
import sys
import traceback
import uuid
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ocrfleet.documents.shelf import FULL, Shelf
from ocrfleet.filtering.checks import Json, Refusal
from ocrfleet.reading.asking.client import DELAY

KEY, OWNER, PEERS = "x-ocrfleet-key", "x-ocrfleet-owner", "x-ocrfleet-peers"
LIMIT, PAGES = "x-ocrfleet-max-body", "x-ocrfleet-pages"
USUAL_LIMIT, MOST_DISCARDED = 512 << 20, 64 << 20
# The disk is looked at again after so many bytes of an upload.
STRETCH = 16 << 20
RETRY_SECONDS = {429: "10", 503: "5"}
KINDS = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error"}


@dataclass(frozen=True)
class Caller:
    """What the front says of a request."""

    # Stands for the API key.
    owner: str
    # Seconds by which its pages give way.
    delay: int
    # The fronts of this service's hosts, if a gateway has named them.
    peers: list[str]
    # The URL of this service, as the client knows it.
    origin: str
    # The host's own gate comes past the front.
    is_gate: bool

    @classmethod
    def of(cls, request: Request) -> "Caller":
        headers = request.headers
        scheme = "https" if headers.get("x-forwarded-proto") == "https" else "http"
        return cls(
            owner=hashlib.sha256(headers.get(OWNER, "").encode()).hexdigest(),
            delay=int(headers.get(DELAY) or 0),
            peers=list(filter(None, headers.get(PEERS, "").split(","))),
            origin=f"{scheme}://{request.url.netloc}",
            is_gate=OWNER not in headers,
        )


def limit_of(headers: Headers) -> int:
    return int(headers.get(LIMIT) or USUAL_LIMIT)


def refused(path: str, refusal: Refusal) -> Response:
    status, message = refusal.status, str(refusal)
    kind = KINDS.get(status, "server_error" if status >= 500 else "invalid_request_error")
    reply: Json = {"error": {"message": message, "type": kind, "param": refusal.field, "code": status}}
    if path.startswith("/api/"):
        reply = {"code": status, "msg": message}
    elif path == "/layout-parsing":
        reply = {"logId": str(uuid.uuid4()), "errorCode": status, "errorMsg": message}
    elif path.startswith(("/v1/ocr", "/v1/files")):
        reply = {"object": "error", **reply["error"], "code": str(status)}
    return JSONResponse(reply, status, {"retry-after": RETRY_SECONDS[status]} if status in RETRY_SECONDS else None)


def log_fault(error: BaseException) -> None:
    """Without its message, which may quote a document."""
    print(*traceback.format_tb(error.__traceback__), f"{type(error).__name__}: (not shown)", sep="", file=sys.stderr)


class Upload:
    """A request's body, counted as it comes."""

    def __init__(self, receive: Receive, limit: int, shelf: Shelf) -> None:
        self._receive, self._limit, self._shelf = receive, limit, shelf
        self._size, self._has_more = 0, True

    async def _next(self) -> Message:
        message = await self._receive()
        self._size, self._has_more = self._size + len(message.get("body", b"")), message.get("more_body", False)
        return message

    async def receive(self) -> Message:
        before, message = self._size, await self._next()
        if self._size > self._limit:
            raise Refusal(None, f"The body is over {self._limit >> 20} MB, which is max_body_mb in the site file.", 413)
        if before // STRETCH != self._size // STRETCH:
            self._shelf.check_disk(STRETCH)
        return message

    async def discard(self) -> None:
        """A client that is still sending when its connection closes sees a reset, and not the refusal."""
        while self._has_more and self._size < self._limit + MOST_DISCARDED:
            await self._next()


class Door:
    def __init__(self, app: ASGIApp, key: str, shelf: Shelf) -> None:
        self._app, self._key, self._shelf = app, key.encode(), shelf

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or (scope["method"], scope["path"]) == ("GET", "/health"):
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        if not hmac.compare_digest(headers.get(KEY, "").encode(), self._key):
            refusal = Refusal(None, "A replica answers only its front. Use a URL that ocrfleet status lists.", 401)
            return await refused(scope["path"], refusal)(scope, receive, send)
        upload, status = Upload(receive, limit_of(headers), self._shelf), 0

        async def send_unless_failed(message: Message) -> None:
            """Starlette sends a 500 of its own for each exception, and then raises that."""
            nonlocal status
            status = message.get("status", status)
            if status != 500:
                await send(message)

        try:
            if scope["method"] == "POST":
                # A form is written twice.
                self._shelf.check_disk(2 * int(headers.get("content-length") or 0))
            return await self._app(scope, upload.receive, send_unless_failed)
        except ClientDisconnect:
            return None
        except Exception as error:
            refusal = as_refusal(error)
        # A reply that has begun is broken off.
        if status in (0, 500):
            await upload.discard()
            await refused(scope["path"], refusal)(scope, receive, send)
        return None


def as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Refusal(None, FULL, 429)
    log_fault(error)
    return Refusal(None, "The server failed. Send the request again, and see ocrfleet logs.", 500)
