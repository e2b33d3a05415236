"""`paddlex --serve` behind the filter. It takes PaddleX's arguments, since PaddleX has no flag for middleware."""

from __future__ import annotations

import importlib
import json
import sys
from pathlib import Path
from typing import Any

from .blocks import mark_blocks, mark_replies
from .checks import Json
from .middleware import SETTINGS_FILE, App, Filter, Receive, Send
from .overlap import overlap_stages, pacing


def mark_faults() -> None:
    """A site may bring a PaddleX that is built otherwise, which must still serve."""
    try:
        mark_blocks(importlib.import_module("paddlex.inference.pipelines.paddleocr_vl.pipeline"))
        mark_replies(importlib.import_module("openai.resources.chat").AsyncCompletions)
    except (ImportError, AttributeError) as error:
        print(f"ocrfleet: with this PaddleX, blocks that were cut may not be marked: {error}", file=sys.stderr)


def allow_overlap() -> None:
    try:
        wrapper: Any = importlib.import_module("paddlex.inference.serving.basic_serving._app")
        if wrapper.SERVING_SERIAL_PIPELINE_CALLS:
            overlap_stages(importlib.import_module("paddlex.inference.pipelines.paddleocr_vl.pipeline"))
            wrapper.SERVING_SERIAL_PIPELINE_CALLS = False
    except (ImportError, AttributeError) as error:
        print(f"ocrfleet: with this PaddleX, a process parses one page at a time: {error}", file=sys.stderr)


def counting_pages(app: App) -> App:
    """Tells the proxy how many pages a reply holds. PaddleX sends each reply in one piece."""

    async def counted(scope: Json, receive: Receive, send: Send) -> None:
        held: list[Json] = []

        async def send_with_count(message: Json) -> None:
            if message["type"] == "http.response.start":
                return held.append(message)
            if held:
                # In a page's text, the quotes would be escaped.
                start, pages = held.pop(), message.get("body", b"").count(b'"prunedResult":')
                await send({**start, "headers": [*start["headers"], (b"x-ocrfleet-pages", b"%d" % pages)]})
            return await send(message)

        await app(scope, receive, send_with_count if scope.get("path") == "/layout-parsing" else send)

    return counted


def insist_on_the_card() -> None:
    """ONNX Runtime finds CUDA's libraries among the wheels only when told to, and else goes on quietly on the CPU."""
    onnx: Any = importlib.import_module("onnxruntime")
    onnx.preload_dlls(directory="")
    open_session = onnx.InferenceSession

    def on_the_card(*arguments: Any, **named: Any) -> Any:
        session = open_session(*arguments, **named)
        if "CUDAExecutionProvider" not in session.get_providers():
            raise RuntimeError("ONNX Runtime cannot use the card. Its reason is above")
        return session

    onnx.InferenceSession = on_the_card


def serve_pipeline() -> None:
    settings = json.loads(Path(__file__).with_name(SETTINGS_FILE).read_bytes())
    pages = settings["pages_at_once"]
    if settings["onnx_on_card"]:
        insist_on_the_card()
    # PaddleX's command takes run_server from here once its pipeline is built.
    server: Any = importlib.import_module("paddlex.inference.serving.basic_serving")
    run_server = server.run_server
    server.run_server = lambda app, **where: run_server(Filter(counting_pages(pacing(app, pages))), **where)
    mark_faults()
    if pages > 1:
        allow_overlap()
    importlib.import_module("paddlex.__main__").console_entry()


if __name__ == "__main__":
    serve_pipeline()
