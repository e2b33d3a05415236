"""The store of a remote output folder: a local database, and a journal of its changes in the folder.

SQLite cannot work in an object store. So a run downloads the database, uploads its changes each second, and at its
end uploads the database and deletes the journal. A file that it rewrites as often tells other runs that it lives.
"""

import contextlib
import json
import shutil
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ocrfleet.errors import FleetError
from ocrfleet.ocr.folders import STATE, FolderError, RemoteFolder
from ocrfleet.ocr.store import DATABASE, FORMAT, Change, PageStore, check_format, in_use

LEASE, JOURNAL = f"{STATE}/lease", f"{STATE}/journal"
BEAT_SECONDS = 1.0
# A lease that does not change for so many beats is a dead run's. No two clocks are compared.
SILENT_BEATS = 15
# A run that cannot reach the folder for so many beats stops.
FAILED_BEATS = 5


class Mirror:
    def __init__(self, folder: RemoteFolder, scratch: Path) -> None:
        self._folder, self._file, self._run = folder, scratch / "pages.db", uuid.uuid4().hex
        self._lock, self._ending = threading.Lock(), threading.Event()
        self._changes: list[Change] = []
        self._failure: FleetError | None = None
        self._beats = threading.Thread(target=self._beat, daemon=True)

    def take(self, say: Callable[[str], None]) -> None:
        if (lease := self._folder.peek(LEASE)) is not None:
            say(f"{self._folder.place('')} was in use. Waiting to see whether that run still lives.")
            for _ in range(SILENT_BEATS):
                time.sleep(BEAT_SECONDS)
                if self._folder.peek(LEASE) not in (lease, None):
                    raise in_use(self._folder.place(""))
        self._renew()
        # Of two runs that start together, the later one's lease stands.
        time.sleep(BEAT_SECONDS / 2)
        self._check()
        self._beats.start()

    def load(self) -> PageStore:
        if self._folder.exists(DATABASE):
            with self._folder.reading(DATABASE) as stream, self._file.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        store = PageStore(self._file, self._folder.place(""), self._log)
        with contextlib.ExitStack() as undo:
            undo.callback(store.close)
            for name in self._journal():
                with self._folder.reading(name) as stream:
                    try:
                        part = json.load(stream)
                    except ValueError:
                        # The last one of a killed run, where an upload is not all or nothing.
                        continue
                check_format(part["format"], self._folder.place(name))
                store.apply(part["changes"], is_new=False)
            undo.pop_all()
        return store

    def save(self, compact: bool) -> None:
        """Once the store is closed."""
        self._end_beats()
        self._check()
        self._flush()
        if compact and (journal := self._journal()):
            with self._file.open("rb") as database, self._folder.replacing(DATABASE) as stream:
                shutil.copyfileobj(database, stream)
            # Oldest first: replaying what is left changes nothing.
            for name in journal:
                self._folder.remove(name)

    def release(self) -> None:
        self._end_beats()
        with contextlib.suppress(FleetError):
            self._check()
            self._folder.remove(LEASE)

    def _journal(self) -> list[str]:
        names = (name for name in self._folder.names_in(JOURNAL) if name.removesuffix(".json").isdecimal())
        return [f"{JOURNAL}/{name}" for name in sorted(names)]

    def _log(self, changes: Sequence[Change]) -> None:
        if self._failure:
            raise self._failure
        with self._lock:
            self._changes += changes

    def _beat(self) -> None:
        failures = 0
        while not self._ending.wait(BEAT_SECONDS):
            try:
                if not self._is_ours():
                    self._failure = in_use(self._folder.place(""))
                    return
                self._renew()
                self._flush()
                failures = 0
            except FleetError as error:
                if (failures := failures + 1) == FAILED_BEATS:
                    self._failure = error
                    return

    def _end_beats(self) -> None:
        self._ending.set()
        if self._beats.is_alive():
            self._beats.join()

    def _is_ours(self) -> bool:
        # Empty, while another store than an object store is writing it.
        return (self._folder.peek(LEASE) or self._run.encode()).startswith(self._run.encode())

    def _check(self) -> None:
        if not self._is_ours():
            raise in_use(self._folder.place(""))

    def _renew(self) -> None:
        with self._folder.replacing(LEASE) as stream:
            stream.write(f"{self._run} {time.monotonic_ns()}\n".encode())

    def _flush(self) -> None:
        with self._lock:
            changes = self._changes[:]
        if changes:
            last = max((int(Path(name).stem) for name in self._journal()[-1:]), default=0)
            with self._folder.replacing(f"{JOURNAL}/{last + 1:010}.json") as stream:
                stream.write(json.dumps({"format": FORMAT, "changes": changes}).encode())
            with self._lock:
                del self._changes[: len(changes)]


@contextlib.contextmanager
def mirrored(url: str, say: Callable[[str], None]) -> Iterator[tuple[RemoteFolder, PageStore]]:
    with tempfile.TemporaryDirectory(prefix="ocrfleet-", ignore_cleanup_errors=True) as scratch:
        folder = RemoteFolder(url, Path(scratch))
        mirror = Mirror(folder, Path(scratch))
        try:
            mirror.take(say)
        except FolderError as error:
            raise folder.refusal(error.cause) from None
        with contextlib.closing(folder), contextlib.ExitStack() as stack:
            stack.callback(mirror.release)
            folder.survey()
            store = mirror.load()
            try:
                with contextlib.closing(store):
                    yield folder, store
            except BaseException:
                with contextlib.suppress(FleetError):
                    mirror.save(compact=False)
                raise
            mirror.save(compact=True)
