"""The output folder, on this machine or in a store. Names count from its top."""

import contextlib
import os
import shutil
import threading
import uuid
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ocrfleet.errors import FleetError, InputError
from ocrfleet.reading.asking.pool import Stopped
from ocrfleet.reading.inputs import remote

# Ours, inside the output folder.
STATE = ".ocrfleet"


class FolderError(FleetError):
    def __init__(self, doing: str, cause: object) -> None:
        super().__init__(f"Cannot {doing}: {cause}. Mend that, and run it again to go on.")
        self.cause = str(cause)


class Folder(ABC):
    """Safe to share between threads."""

    def __init__(self, drafts: Path) -> None:
        # Files are written here first, so that a kill leaves no half of one among the results.
        self._drafts, self._lock, self._is_closed = drafts, threading.Lock(), False

    @abstractmethod
    def place(self, name: str) -> Path | str:
        """As the user would name it."""

    @abstractmethod
    def names_in(self, folder: str) -> list[str]: ...

    @abstractmethod
    def exists(self, name: str) -> bool: ...

    @abstractmethod
    def _open(self, name: str) -> IO[bytes]: ...

    @abstractmethod
    def _publish(self, draft: Path, name: str) -> None: ...

    @abstractmethod
    def _remove(self, name: str) -> None: ...

    def close(self) -> None:
        """A request may outlive its batch, and must then write nothing."""
        with self._lock:
            self._is_closed = True

    @contextlib.contextmanager
    def reading(self, name: str) -> Iterator[IO[bytes]]:
        with self._blamed("read", name), self._open(name) as stream:
            yield stream

    @contextlib.contextmanager
    def replacing(self, name: str) -> Iterator[IO[bytes]]:
        draft = self._drafts / uuid.uuid4().hex
        with self._blamed("write", name):
            with draft.open("wb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            self._publish(draft, name)

    def copy(self, name: str, to: str) -> None:
        with self.reading(name) as old, self.replacing(to) as new:
            shutil.copyfileobj(old, new)

    def remove(self, name: str) -> None:
        with self._blamed("remove", name):
            self._remove(name)

    @contextlib.contextmanager
    def _blamed(self, verb: str, name: str) -> Iterator[None]:
        if self._is_closed:
            raise Stopped
        try:
            yield
        except OSError as error:
            raise FolderError(f"{verb} {self.place(name)}", error.strerror or error) from None


class LocalFolder(Folder):
    def __init__(self, root: Path) -> None:
        """Only for the run that holds the store."""
        super().__init__(root / STATE / "drafts")
        self._root = root
        with self._blamed("write", STATE):
            shutil.rmtree(self._drafts, ignore_errors=True)
            self._drafts.mkdir(exist_ok=True)

    def place(self, name: str) -> Path:
        return self._root / name

    def names_in(self, folder: str) -> list[str]:
        with self._blamed("list", folder):
            return os.listdir(self.place(folder)) if self.place(folder).is_dir() else []

    def exists(self, name: str) -> bool:
        return os.path.isfile(self.place(name))

    def _open(self, name: str) -> IO[bytes]:
        return self.place(name).open("rb")

    def _publish(self, draft: Path, name: str) -> None:
        with self._lock:
            if self._is_closed:
                raise Stopped
            self.place(name).parent.mkdir(parents=True, exist_ok=True)
            os.replace(draft, self.place(name))

    def _remove(self, name: str) -> None:
        self.place(name).unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            self.place(name).parent.rmdir()


class RemoteFolder(Folder):
    def __init__(self, url: str, drafts: Path) -> None:
        super().__init__(drafts)
        self._url, (self._system, self._root) = url, remote.resolve(url)
        # By folder. One listing saves several requests a document.
        self._names: dict[str, set[str]] = defaultdict(set)
        # A store has no folders, and for S3 making one means making the bucket.
        self._has_folders = not self._system.async_impl

    def survey(self) -> None:
        with remote.failing_as(self.refusal):
            self._system.invalidate_cache()
            paths = self._system.find(self._root)
        self._names.clear()
        for path in paths:
            self._note(path.lstrip("/").removeprefix(self._root.strip("/")).lstrip("/"))

    def refusal(self, cause: str) -> InputError:
        advice = "Check the address, the network and the credentials, or name another folder with -o."
        return InputError(f"Cannot write into {remote.shown(self._url)}: {cause}. {advice}")

    def place(self, name: str) -> str:
        return remote.joined(self._url, name)

    def names_in(self, folder: str) -> list[str]:
        return list(self._names.get(folder, ()))

    def exists(self, name: str) -> bool:
        folder, _, file = name.rpartition("/")
        return file in self._names.get(folder, ())

    def peek(self, name: str) -> bytes | None:
        """What the store holds now, whoever wrote it."""
        with self._blamed("read", name), remote.failing_as(OSError), contextlib.suppress(FileNotFoundError):
            return bytes(self._system.cat_file(f"{self._root}/{name}"))
        return None

    def _open(self, name: str) -> IO[bytes]:
        stream = (self._drafts / uuid.uuid4().hex).open("w+b")
        try:
            with remote.failing_as(OSError), self._system.open(f"{self._root}/{name}", "rb") as file:
                shutil.copyfileobj(file, stream)
        except OSError:
            stream.close()
            raise
        finally:
            os.unlink(stream.name)
        stream.seek(0)
        return stream

    def _publish(self, draft: Path, name: str) -> None:
        path = f"{self._root}/{name}"
        try:
            with remote.failing_as(OSError):
                if self._has_folders:
                    self._system.makedirs(path.rpartition("/")[0], exist_ok=True)
                self._system.put_file(str(draft), path)
        finally:
            draft.unlink(missing_ok=True)
        self._note(name)

    def _remove(self, name: str) -> None:
        with remote.failing_as(OSError), contextlib.suppress(FileNotFoundError):
            self._system.rm_file(f"{self._root}/{name}")
        folder, _, file = name.rpartition("/")
        self._names[folder].discard(file)

    def _note(self, name: str) -> None:
        folder, _, file = name.rpartition("/")
        with self._lock:
            self._names[folder].add(file)
