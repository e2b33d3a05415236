"""Files on the controller by their sha256: downloads in the cache, and local files where they lie."""

import errno
import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ocrfleet.artifacts.fetch.progress import Progress
from ocrfleet.console.sizes import megabytes
from ocrfleet.errors import FleetError
from ocrfleet.release.contents import Blob, digest

CHUNK = 1 << 20
# File times advance in ticks, so a file this young could change again without its time changing.
_SETTLE_SECONDS = 0.05


def stamp(path: Path) -> str:
    stat = path.stat()
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ino}"


class Cache:
    def __init__(self, progress: Progress) -> None:
        base = Path(os.environ.get("XDG_CACHE_HOME", ""))
        self.root = (base if base.is_absolute() else Path.home() / ".cache") / "ocrfleet"
        self.progress = progress
        self._local: dict[str, set[Path]] = {}
        self._verified: dict[Path, str] = {}

    def hash(self, path: Path, name: str) -> Blob:
        sha256, size = hashlib.sha256(), 0
        with path.open("rb") as file:
            while chunk := file.read(CHUNK):
                sha256.update(chunk)
                size += len(chunk)
                self.progress.count(f"Hashing {name}", size)
                # Under gevent, lets SSH connections breathe.
                time.sleep(0)
        return Blob(name=name, sha256=sha256.hexdigest(), size=size)

    def local(self, path: Path, name: str) -> Blob:
        """One of the user's files, which is read only if its size, time or inode changed, and never copied."""
        note, now, stat = self.root / "stamps" / digest(str(path)), stamp(path), path.stat()
        noted, sha256 = "", ""
        with suppress(OSError, ValueError):
            noted, sha256 = note.read_text().split("\n")
        if noted != now or len(sha256) != 64:
            settled = abs(time.time() - stat.st_mtime) > _SETTLE_SECONDS
            sha256 = self.hash(path, name).sha256
            if stamp(path) != now:
                raise FleetError(f"{path} changed while it was read. Run again when it is complete.")
            # A note only saves time, so a cache that cannot be written is no reason to fail.
            with suppress(OSError):
                if settled:
                    note.parent.mkdir(parents=True, exist_ok=True)
                    note.write_text(f"{now}\n{sha256}")
        self._local.setdefault(sha256, set()).add(path)
        return Blob(name=name, sha256=sha256, size=stat.st_size)

    def find(self, sha256: str, name: str) -> Path | None:
        """A verified file with that content. Cached files are hashed in each run: disks rot without a trace."""
        for path in sorted(self._local.get(sha256, ())):
            if path.is_file() and self.local(path, name).sha256 == sha256:
                return path.resolve()
        path = self.root / "sha256" / sha256
        try:
            now = stamp(path)
            if self._verified.get(path) == now or self.hash(path, name).sha256 == sha256:
                self._verified[path] = now
                return path
        except FileNotFoundError:
            return None
        self.progress.say(f"The cached copy of {name} ({path}) is damaged; fetching it again")
        path.unlink(missing_ok=True)
        return None

    def adopt(self, file: Path, blob: Blob) -> Blob:
        """Move in a file that was just hashed."""
        path = self.root / "sha256" / blob.sha256
        path.parent.mkdir(parents=True, exist_ok=True)
        file.chmod(0o644)
        file.replace(path)
        self._verified[path] = stamp(path)
        return blob

    def reserve(self, size: int, name: str) -> None:
        if (free := shutil.disk_usage(self.root).free) < size:
            raise self._full(f"{name} needs {megabytes(size)}, and {megabytes(free)} are free")

    def _full(self, detail: str) -> FleetError:
        return FleetError(
            f"The controller's disk is full at {self.root}: {detail}. Free some space, or move it with XDG_CACHE_HOME."
        )

    @contextmanager
    def explained(self, name: str) -> Iterator[None]:
        """Turn the file system's errors into messages."""
        try:
            yield
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise self._full(f"{name} does not fit") from None
            raise FleetError(f"Cannot get {name}: {error}. (XDG_CACHE_HOME moves the cache, {self.root}.)") from None

    @contextmanager
    def workspace(self, key: str, name: str) -> Iterator[Path]:
        """A private folder that one process holds at a time. A failure leaves it, for the next run to resume."""
        folder = self.root / "partial" / digest(key)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(".lock").open("w") as lock:
            while True:
                try:
                    # A blocking lock would stop every greenlet, its holder included.
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    self.progress.tick(f"Waiting for another run that is fetching {name}")
                    time.sleep(0.1)
            folder.mkdir(mode=0o700, exist_ok=True)
            yield folder
            shutil.rmtree(folder)
