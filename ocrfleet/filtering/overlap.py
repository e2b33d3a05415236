"""Letting a pipeline find one page's layout while the blocks of others are read, and timing both.

PaddleX runs one call at a time, since Paddle's models must stay on one thread. Here only the layout model does.
"""

from __future__ import annotations

import asyncio
import json
import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .checks import Json
from .middleware import App, Receive, Send

STAGES_ROUTE = "/stages"
# PaddleX holds all of a PDF's pages in memory.
FILES_AT_ONCE = 2
IS_IMAGE = re.compile(rb'"fileType":\s*1\b')
# Pages, and the seconds of all calls, of their waiting for the layout model, and of its work.
STAGE_TOTALS: dict[str, float] = defaultdict(float)
_counting = threading.Lock()


def count_stages(**figures: float) -> None:
    with _counting:
        for name, figure in figures.items():
            STAGE_TOTALS[name] += figure


class OnOneThread:
    """A model of PaddleX's, which all threads may call."""

    def __init__(self, model: Any) -> None:
        self.model, self.thread = model, ThreadPoolExecutor(1)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.model, name)

    def __call__(self, *arguments: Any, **named: Any) -> list[Any]:
        asked = time.monotonic()

        def run() -> list[Any]:
            began, results = time.monotonic(), list(self.model(*arguments, **named))
            count_stages(pages=len(results), waiting=began - asked, layout=time.monotonic() - began)
            return results

        return self.thread.submit(run).result()


def overlap_stages(module: Any) -> None:
    """`module` is that of PaddleX's pipeline."""
    plain = module._PaddleOCRVLPipeline
    build, predict = plain.__init__, plain.predict

    def build_shared(self: Any, *arguments: Any, **named: Any) -> None:
        build(self, *arguments, **named)
        for name in ("layout_det_model", "doc_preprocessor_pipeline"):
            if hasattr(self, name):
                setattr(self, name, OnOneThread(getattr(self, name)))

    def predict_timed(self: Any, images: Any, *arguments: Any, **named: Any) -> Iterator[Any]:
        # PaddleX's queues would add half a second to a single page, and overlap nothing.
        single = {"use_queues": False} if isinstance(images, list) and len(images) == 1 else {}
        began = time.monotonic()
        try:
            yield from predict(self, images, *arguments, **{**named, **single})
        finally:
            count_stages(seconds=time.monotonic() - began)

    plain.__init__, plain.predict = build_shared, predict_timed


def pacing(app: App, pages_at_once: int) -> App:
    """Behind the filter, which hands over a body in one piece."""
    files = asyncio.Semaphore(FILES_AT_ONCE)

    async def paced(scope: Json, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            # PaddleX's calls run on these, of which Python would make only a few more than there are cores.
            asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2 * pages_at_once + FILES_AT_ONCE))
        if scope.get("path") == STAGES_ROUTE:
            await send({"type": "http.response.start", "status": 200, "headers": []})
            return await send({"type": "http.response.body", "body": json.dumps(STAGE_TOTALS).encode()})
        if scope.get("method") != "POST":
            return await app(scope, receive, send)
        waiting = [await receive()]

        async def again() -> Json:
            return waiting.pop() if waiting else await receive()

        if IS_IMAGE.search(waiting[0].get("body", b"")):
            return await app(scope, again, send)
        async with files:
            return await app(scope, again, send)

    return paced
