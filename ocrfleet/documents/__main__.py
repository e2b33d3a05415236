"""`python -m ocrfleet.documents SETTINGS --host HOST --port PORT`, as a replica's launcher runs it."""

import argparse
import os
import tempfile
from pathlib import Path

import uvicorn

from ocrfleet.documents.app import application
from ocrfleet.documents.settings import Settings

# The front has drained the replica before it is stopped.
STOP_SECONDS = 5


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("settings", type=Path)
    parser.add_argument("--host", required=True)
    parser.add_argument("--port", type=int, required=True)
    given = parser.parse_args()
    os.umask(0o077)
    folder = Path.home() / "documents"
    folder.mkdir(exist_ok=True)
    # /tmp may lie in memory.
    tempfile.tempdir = str(folder)
    settings = Settings.model_validate_json(given.settings.read_bytes())
    app = application(settings, folder, os.environ["OCRFLEET_REPLICA_KEY"], os.environ["OPENAI_API_KEY"])
    # No access log, which would hold the secrets of links. The front keeps one without them.
    uvicorn.run(app, host=given.host, port=given.port, access_log=False, timeout_graceful_shutdown=STOP_SECONDS)


if __name__ == "__main__":
    main()
