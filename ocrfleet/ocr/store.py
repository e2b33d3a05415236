"""The pages that have been read into an output folder, so that another run can go on from there."""

import contextlib
import json
import os
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ocrfleet.core.errors import FleetError, InputError
from ocrfleet.reading.pool import Stopped

FORMAT = 1
FOLDER = ".ocrfleet"
SCHEMA = f"""
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS documents (name TEXT PRIMARY KEY, record TEXT);
CREATE TABLE IF NOT EXISTS pages (name TEXT, number INTEGER, record TEXT, PRIMARY KEY (name, number));
PRAGMA user_version = {FORMAT};
COMMIT;
"""
Json = dict[str, Any]


@dataclass(frozen=True)
class Known:
    """A document as it was when its pages were read."""

    # Absolute. None for a URL, which may hold secrets.
    path: str | None
    fingerprint: str
    settings: str
    pages: int
    # Set once every page is read and the files are written.
    flags: dict[str, list[int]] | None = None


class Store:
    """SQLite's own lock keeps a second run out, and the end of the process frees it. Safe to share between threads."""

    def __init__(self, output: Path) -> None:
        self._file, self._lock, self._closed = output / FOLDER / "pages.db", threading.Lock(), False
        # Files are written here first, so that a kill leaves no half of one among the results.
        self.drafts = output / FOLDER / "drafts"
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(self._file, timeout=0, check_same_thread=False)
            with contextlib.ExitStack() as undo:
                undo.callback(self._db.close)
                self._prepare()
                undo.pop_all()
        except OSError as error:
            raise InputError(f"Cannot write into {output}: {error.strerror}. Name another folder with -o.") from None
        except sqlite3.Error as error:
            if "locked" in str(error):
                raise FleetError(
                    f"Another run is writing into {output}. Wait for it, or name another with -o."
                ) from None
            raise FleetError(
                f"Cannot use {self._file}: {error}. If it is damaged, delete it to read all again."
            ) from None

    def _prepare(self) -> None:
        # In this mode the log needs no shared memory, which network file systems lack.
        self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
        if self._db.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
            raise InputError(f"{self._file} was written by a newer ocrfleet. Upgrade, or name another folder with -o.")
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256;")
        self._db.executescript(SCHEMA)
        shutil.rmtree(self.drafts, ignore_errors=True)
        self.drafts.mkdir(exist_ok=True)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._db.close()

    def document(self, name: str) -> Known | None:
        with self._open() as db:
            row = db.execute("SELECT record FROM documents WHERE name = ?", (name,)).fetchone()
        return Known(**json.loads(row[0])) if row else None

    def put_document(self, name: str, known: Known, keep_pages: bool) -> None:
        with self._open() as db:
            if not keep_pages:
                db.execute("DELETE FROM pages WHERE name = ?", (name,))
            db.execute("REPLACE INTO documents VALUES (?, ?)", (name, json.dumps(vars(known))))

    def numbers(self, name: str) -> set[int]:
        with self._open() as db:
            return {number for (number,) in db.execute("SELECT number FROM pages WHERE name = ?", (name,))}

    def page(self, name: str, number: int) -> Json:
        with self._open() as db:
            row = db.execute("SELECT record FROM pages WHERE name = ? AND number = ?", (name, number)).fetchone()
        return dict(json.loads(row[0]))

    def put_page(self, name: str, record: Json) -> None:
        with self._open() as db:
            db.execute("REPLACE INTO pages VALUES (?, ?, ?)", (name, record["page"], json.dumps(record)))

    def publish(self, draft: Path, file: Path) -> None:
        """Only while this run holds the folder: a request may outlive its batch."""
        with self._open():
            file.parent.mkdir(parents=True, exist_ok=True)
            os.replace(draft, file)

    @contextlib.contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if self._closed:
                raise Stopped
            try:
                with self._db:
                    yield self._db
            except sqlite3.Error as error:
                raise FleetError(f"Cannot use {self._file}: {error}. Mend that, and run it again to go on.") from None
