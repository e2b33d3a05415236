"""`paddlex --serve` behind the filter. It takes PaddleX's arguments, since PaddleX has no flag for middleware."""

from __future__ import annotations

import importlib
from typing import Any

from .middleware import Filter


def serve_pipeline() -> None:
    # PaddleX's command takes run_server from here once its pipeline is built.
    server: Any = importlib.import_module("paddlex.inference.serving.basic_serving")
    run_server = server.run_server
    server.run_server = lambda app, **where: run_server(Filter(app), **where)
    importlib.import_module("paddlex.__main__").console_entry()


if __name__ == "__main__":
    serve_pipeline()
