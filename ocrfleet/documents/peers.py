"""Reaching a job or a file that another host of the service has. A gateway names those hosts in each short request."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress

import httpx
from starlette.requests import Request
from starlette.responses import StreamingResponse

from ocrfleet.documents.door import OWNER, Caller
from ocrfleet.documents.shelf import IDENTIFIER
from ocrfleet.filtering.checks import Json, Refusal

# A front passes these on to any replica that runs, in the pool or not.
PREFIX, WHOSE = "/.ocrfleet/kept", "/shelf"
# A host that is silent for this long counts as lost. One whose front answers may take longer to start its replicas.
SILENT_SECONDS, RESTART_SECONDS = 20, 600
PASSED_ON = ("host", "x-forwarded-proto", OWNER)


class HostLost(Refusal):
    def __init__(self) -> None:
        super().__init__(None, "The host that took the document is gone, or does not answer. Send it again.", 410)


class HostRestarting(Refusal):
    def __init__(self) -> None:
        super().__init__(None, "The host that took the document is restarting. Ask again soon.", 503)


class Peers:
    def __init__(self, shelf: str, key: str) -> None:
        self._shelf = shelf
        headers, timeout = {"authorization": f"Bearer {key}", "connection": "close"}, httpx.Timeout(30, connect=3)
        limits = httpx.Limits(max_connections=None)
        self._client = httpx.AsyncClient(headers=headers, timeout=timeout, limits=limits, trust_env=False)
        # By shelf: its front, and since when only that has answered.
        self._places: dict[str, str] = {}
        self._restarting: dict[str, float] = {}

    async def close(self) -> None:
        await self._client.aclose()

    def other_shelf(self, request: Request, identifier: str) -> str | None:
        found = IDENTIFIER.fullmatch(identifier)
        return found["shelf"] if found and found["shelf"] != self._shelf and Caller.of(request).peers else None

    async def relay(self, request: Request, shelf: str) -> StreamingResponse:
        """The same request, answered by the host that has that shelf."""
        reply = await self.ask(request, shelf, request.method, _route(request))

        async def pieces() -> AsyncIterator[bytes]:
            try:
                async for piece in reply.aiter_raw():
                    yield piece
            finally:
                await reply.aclose()

        return StreamingResponse(pieces(), reply.status_code, media_type=reply.headers.get("content-type"))

    async def ask(self, request: Request, shelf: str, method: str, route: str) -> httpx.Response:
        """The caller reads the reply, and closes it."""
        deadline = time.monotonic() + SILENT_SECONDS
        while True:
            place, others = await self._locate(shelf, Caller.of(request).peers)
            if place and (reply := await self._send(request, place, method, route)):
                self._restarting.pop(shelf, None)
                return reply
            if not (place or others) or time.monotonic() > deadline:
                break
            await asyncio.sleep(0.5)
        is_starting = place or any(others)
        if is_starting and time.monotonic() - self._restarting.setdefault(shelf, time.monotonic()) < RESTART_SECONDS:
            raise HostRestarting
        raise HostLost

    async def ask_all(self, request: Request) -> list[Json]:
        """What each host answers to the same request, this one too."""

        async def ask(place: str) -> Json:
            deadline = time.monotonic() + SILENT_SECONDS
            while time.monotonic() < deadline:
                with suppress(httpx.HTTPError):
                    reply = await self._client.send(self._request(request, place, "GET", _route(request)))
                    return dict(reply.raise_for_status().json())
                await asyncio.sleep(0.5)
            raise Refusal(None, "A host does not answer, so jobs could be missing. Ask for each job by its id.", 503)

        return list(await asyncio.gather(*map(ask, Caller.of(request).peers)))

    def _request(self, request: Request, place: str, method: str, route: str) -> httpx.Request:
        headers = {name: request.headers[name] for name in PASSED_ON if name in request.headers}
        return self._client.build_request(method, f"http://{place}{PREFIX}{route}", headers=headers)

    async def _send(self, request: Request, place: str, method: str, route: str) -> httpx.Response | None:
        with suppress(httpx.HTTPError):
            reply = await self._client.send(self._request(request, place, method, route), stream=True)
            if reply.status_code < 500:
                return reply
            await reply.aclose()
        return None

    async def _locate(self, shelf: str, peers: list[str]) -> tuple[str | None, list[bool]]:
        """Its front. Or else, for each host that did not name its shelf, whether its front answers."""

        async def whose(place: str) -> tuple[str, str | bool]:
            try:
                reply = await self._client.get(f"http://{place}{PREFIX}{WHOSE}", timeout=5)
            except httpx.HTTPError:
                return place, False
            return place, reply.text.strip('"') if reply.is_success else True

        if (known := self._places.get(shelf, "")) in peers and (await whose(known))[1] == shelf:
            return known, []
        tasks, others = [asyncio.ensure_future(whose(place)) for place in peers], []
        try:
            for task in asyncio.as_completed(tasks):
                place, answer = await task
                if answer == shelf:
                    self._places[shelf] = place
                    return place, []
                others += [answer] if isinstance(answer, bool) else []
        finally:
            for each in tasks:
                each.cancel()
        return None, others


def _route(request: Request) -> str:
    return b"?".join(filter(None, [request.scope["raw_path"], request.scope["query_string"]])).decode("latin-1")
