"""`paddlex --serve` behind the filter. It takes PaddleX's arguments, since PaddleX has no flag for middleware."""

from __future__ import annotations

import importlib
import sys
from typing import Any

from .blocks import mark_blocks, mark_replies
from .middleware import Filter


def mark_faults() -> None:
    """A site may bring a PaddleX that is built otherwise, which must still serve."""
    try:
        mark_blocks(importlib.import_module("paddlex.inference.pipelines.paddleocr_vl.pipeline"))
        mark_replies(importlib.import_module("openai.resources.chat").AsyncCompletions)
    except (ImportError, AttributeError) as error:
        print(f"ocrfleet: with this PaddleX, blocks that were cut may not be marked: {error}", file=sys.stderr)


def serve_pipeline() -> None:
    # PaddleX's command takes run_server from here once its pipeline is built.
    server: Any = importlib.import_module("paddlex.inference.serving.basic_serving")
    run_server = server.run_server
    server.run_server = lambda app, **where: run_server(Filter(app), **where)
    mark_faults()
    importlib.import_module("paddlex.__main__").console_entry()


if __name__ == "__main__":
    serve_pipeline()
