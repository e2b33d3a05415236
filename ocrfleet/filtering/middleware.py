"""The filter as ASGI middleware. A request that it need not change reaches the engine byte for byte."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .access import Access
from .checks import Json, Refusal, parse_body
from .media import FETCH_SECONDS, Fetcher, Link, permitted_request
from .openai_requests import OpenAIRules
from .pipeline_requests import PipelineRules
from .placeholders import read_vocabulary

Receive = Callable[[], Awaitable[Json]]
Send = Callable[[Json], Awaitable[None]]
App = Callable[[Json, Receive, Send], Awaitable[None]]

SETTINGS_FILE = "filter.json"
FETCHES_AT_ONCE = 32
USUAL_LIMIT = MOST_DISCARDED = 64 << 20
ERROR_TYPES = {401: "authentication_error", 404: "not_found_error"}


class Upload:
    """A request's body. One that its client breaks off just ends, and is then no JSON."""

    def __init__(self, receive: Receive) -> None:
        self.receive, self.size, self.has_more = receive, 0, True

    async def block(self) -> bytes:
        message = await self.receive()
        block: bytes = message.get("body", b"")
        self.size, self.has_more = self.size + len(block), message.get("more_body", False)
        return block

    async def read(self, limit: int) -> bytes:
        blocks = []
        while self.has_more:
            blocks.append(await self.block())
            if limit and self.size > limit:
                raise Refusal(None, f"The body is over {limit >> 20} MB, which is max_body_mb in the site file.", 413)
        return b"".join(blocks)

    async def discard(self) -> None:
        """A client that is still sending when its connection closes sees a reset, and not the refusal."""
        end = self.size + MOST_DISCARDED
        while self.has_more and self.size < end:
            await self.block()


class Filter:
    def __init__(self, app: App, settings: Json | None = None) -> None:
        self.app, self.settings = app, settings or json.loads(Path(__file__).with_name(SETTINGS_FILE).read_bytes())
        self.access = Access(self.settings)
        self.rules: OpenAIRules | PipelineRules = PipelineRules()
        if self.settings["engine"] != "pipeline":
            self.rules = OpenAIRules(read_vocabulary(self.settings["weights"]), self.settings["opened"])
        # Not the loop's own threads, which a slow host of images would take from the engine.
        self.fetchers = ThreadPoolExecutor(FETCHES_AT_ONCE)

    async def __call__(self, scope: Json, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        headers = {name.decode("latin-1"): value for name, value in scope["headers"]}
        upload = Upload(receive)
        try:
            if check := self.admit(scope["method"], scope["path"], headers):
                raw = await upload.read(self.access.size_limit(headers))
                scope, receive = replaying(scope, receive, await self.vetted(raw, check, headers))
        except Refusal as refusal:
            await upload.discard()
            return await self.refuse(refusal, send)
        return await self.app(scope, receive, send)

    def admit(self, method: str, path: str, headers: dict[str, bytes]) -> Callable[[Json], list[Link]] | None:
        """The check for the request's body, if it has one."""
        looks = method in ("GET", "HEAD", "OPTIONS")
        if looks and path == "/health":
            return None
        own, routes = self.access.is_own(headers), [*self.rules.routes, *self.rules.listings]
        if not own:
            self.access.check_client(headers)
        if method == "POST" and path in self.rules.routes:
            return self.rules.routes[path]
        # Nobody may post elsewhere: vLLM's other routes, such as /invocations, run the model past the checks.
        if looks and (own or not self.settings["keys_file"] or path in (*routes, "/metrics")):
            return None
        raise Refusal(None, f"The routes are: {', '.join(routes)}.", 404)

    async def vetted(self, raw: bytes, check: Callable[[Json], list[Link]], headers: dict[str, bytes]) -> bytes:
        body = parse_body(raw)
        links = check(body)
        if renamed := self.access.is_other_name(body.get("model"), headers):
            body["model"] = self.settings["model"]
        if links:
            await self.fetch(body, links, self.access.size_limit(headers) or USUAL_LIMIT)
        return json.dumps(body).encode() if links or renamed else raw

    async def fetch(self, body: Json, links: list[Link], limit: int) -> None:
        domains = self.settings["media_domains"]
        # All first, so that a request which is refused fetches nothing.
        for link in links:
            permitted_request(link.holder[link.key], link.field, domains)
        fetcher, loop = Fetcher(domains, limit), asyncio.get_running_loop()
        for link in links:
            fetching = loop.run_in_executor(self.fetchers, fetcher.fetch, link)
            try:
                content = await asyncio.wait_for(fetching, FETCH_SECONDS)
            except asyncio.TimeoutError:
                raise Refusal(link.field, f"could not be fetched in {FETCH_SECONDS} s.") from None
            self.rules.embed(body, link, content)

    async def refuse(self, refusal: Refusal, send: Send) -> None:
        status, kind = refusal.status, ERROR_TYPES.get(refusal.status, "invalid_request_error")
        reply: Json = {"error": {"message": str(refusal), "type": kind, "param": refusal.field, "code": status}}
        if self.settings["engine"] == "pipeline":
            # Where PaddleX's clients look.
            reply |= {"errorCode": status, "errorMsg": str(refusal)}
        content = json.dumps(reply).encode()
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(content))]
        headers += [(b"www-authenticate", b"Bearer")] if status == 401 else []
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": content})


def replaying(scope: Json, receive: Receive, body: bytes) -> tuple[Json, Receive]:
    """After the body, the engine listens to the client itself, to give up a request whose client has gone."""
    waiting = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Json:
        return waiting.pop() if waiting else await receive()

    headers = [pair for pair in scope["headers"] if pair[0] not in (b"content-length", b"transfer-encoding")]
    return {**scope, "headers": [*headers, (b"content-length", b"%d" % len(body))]}, replay
