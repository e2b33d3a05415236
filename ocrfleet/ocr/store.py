"""The pages that have been read into an output folder, so that another run can go on from there."""

import contextlib
import json
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ocrfleet.errors import FleetError, InputError
from ocrfleet.ocr.folders import STATE
from ocrfleet.reading.asking.pool import Stopped

FORMAT = 2
DATABASE = f"{STATE}/pages.db"
SCHEMA = f"""
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS documents (name TEXT PRIMARY KEY, record TEXT);
CREATE TABLE IF NOT EXISTS pages (name TEXT, number INTEGER, record TEXT, PRIMARY KEY (name, number));
PRAGMA user_version = {FORMAT};
COMMIT;
"""
# A change is one of these names and its values. A remote folder's journal stores them so.
STATEMENTS = {
    "document": "REPLACE INTO documents VALUES (?, ?)",
    "page": "REPLACE INTO pages VALUES (?, ?, ?)",
    "forget": "DELETE FROM pages WHERE name = ?",
}
Change = Sequence[Any]
Json = dict[str, Any]


@dataclass(frozen=True)
class Known:
    """A document as it was when its pages were read."""

    # Absolute, or a store's URL. None for a web address, which may hold secrets.
    path: str | None
    fingerprint: str
    settings: str
    pages: int
    # The pages with each fault, when the files were written. None while they are out of date.
    flags: dict[str, list[int]] | None = None
    # Of the document, and of the Markdown that we wrote. Format 1 has neither.
    sha256: str | None = None
    written: str | None = None


class PageStore:
    """SQLite's own lock keeps a second run out, and the end of the process frees it. Safe to share between threads."""

    def __init__(self, file: Path, shown: Path | str, log: Callable[[Sequence[Change]], None] | None = None) -> None:
        """`shown` is the output folder, for messages. `log` gets each transaction's changes, in order."""
        self._name, self._log = f"{str(shown).rstrip('/')}/{DATABASE}", log
        self._lock, self._closed = threading.Lock(), False
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(file, timeout=0, check_same_thread=False)
            with contextlib.ExitStack() as undo:
                undo.callback(self._db.close)
                self._prepare()
                undo.pop_all()
        except OSError as error:
            raise InputError(f"Cannot write into {shown}: {error.strerror}. Name another folder with -o.") from None
        except sqlite3.Error as error:
            if "locked" in str(error):
                raise in_use(shown) from None
            raise FleetError(
                f"Cannot use {self._name}: {error}. If it is damaged, delete it to read all again."
            ) from None

    def _prepare(self) -> None:
        # In this mode the log needs no shared memory, which network file systems lack.
        self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
        check_format(self._db.execute("PRAGMA user_version").fetchone()[0], self._name)
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256;")
        self._db.executescript(SCHEMA)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._db.close()

    def document(self, name: str) -> Known | None:
        with self._open() as db:
            row = db.execute("SELECT record FROM documents WHERE name = ?", (name,)).fetchone()
        return Known(**json.loads(row[0])) if row else None

    def put_document(self, name: str, known: Known, keep_pages: bool = True) -> None:
        change = "document", name, json.dumps(vars(known))
        self.apply([change] if keep_pages else [("forget", name), change])

    def page(self, name: str, number: int) -> Json | None:
        with self._open() as db:
            row = db.execute("SELECT record FROM pages WHERE name = ? AND number = ?", (name, number)).fetchone()
        return dict(json.loads(row[0])) if row else None

    def put_page(self, name: str, record: Json) -> None:
        self.apply([("page", name, record["page"], json.dumps(record))])

    def apply(self, changes: Sequence[Change], is_new: bool = True) -> None:
        with self._open() as db:
            for kind, *values in changes:
                db.execute(STATEMENTS[kind], values)
            if self._log and is_new:
                self._log(changes)

    @contextlib.contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if self._closed:
                raise Stopped
            try:
                with self._db:
                    yield self._db
            except sqlite3.Error as error:
                raise FleetError(f"Cannot use {self._name}: {error}. Mend that, and run it again to go on.") from None


def check_format(found: int, name: Path | str) -> None:
    if found > FORMAT:
        raise InputError(f"{name} was written by a newer ocrfleet. Upgrade, or name another folder with -o.")


def in_use(folder: Path | str) -> FleetError:
    return FleetError(f"Another run is writing into {folder}. Wait for it, or name another with -o.")
