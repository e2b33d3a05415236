"""The application: its routes, and what starts and stops with it."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from ocrfleet.documents.desk import Desk
from ocrfleet.documents.door import Door
from ocrfleet.documents.peers import WHOSE
from ocrfleet.documents.routes import mistral, own, paddle, paddle_jobs
from ocrfleet.documents.settings import Settings
from ocrfleet.filtering.checks import Json, Refusal

DESCRIPTION = "Post a PDF or an image, and get its text. Send your API key as `Authorization: Bearer KEY`."


def application(settings: Settings, folder: Path, replica_key: str, host_key: str) -> ASGIApp:
    """The front sends `replica_key`. With `host_key`, we call the fleet and this service's other hosts."""
    desk = Desk(settings, folder, host_key)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        threading.Thread(target=desk.jobs.run, daemon=True).start()
        yield
        await desk.close()

    # No pages of its own, which would load scripts from the internet.
    app = FastAPI(title="ocrfleet documents", description=DESCRIPTION, docs_url=None, redoc_url=None, lifespan=lifespan)
    app.router.redirect_slashes = False
    app.state.desk = desk
    for module in (own, mistral, paddle, paddle_jobs):
        app.include_router(module.router)

    @app.get("/health", include_in_schema=False)
    async def health(request: Request) -> Json:
        # Only once it has passed the gate does the front ask so.
        if "in-pool" in request.query_params:
            desk.jobs.admit()
        return {}

    @app.get(WHOSE, include_in_schema=False)
    async def whose() -> str:
        return desk.shelf.name

    async def refuse(request: Request, error: Exception) -> None:
        assert isinstance(error, HTTPException)
        raise Refusal(None, f"{error.detail.rstrip('.')}. See /openapi.json.", error.status_code)

    app.add_exception_handler(HTTPException, refuse)  # type: ignore[arg-type]
    return Door(app, replica_key, desk.shelf)
