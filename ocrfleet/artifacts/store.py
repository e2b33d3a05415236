"""Pins sources, remembers where each file came from, and gets it from there when it is needed."""

import threading
from collections.abc import Iterable
from pathlib import Path

from ocrfleet.artifacts.fetch.cache import Cache
from ocrfleet.artifacts.fetch.source import Pinnable
from ocrfleet.artifacts.lock.pins import Pin, Pins
from ocrfleet.console.sizes import megabytes
from ocrfleet.errors import FleetError
from ocrfleet.release.contents import Blob
from ocrfleet.site.model import Mirrors

PARALLEL = 4


class Store:
    def __init__(self, pins: Pins, cache: Cache, mirrors: Mirrors) -> None:
        self.pins = pins
        self.cache = cache
        self.mirrors = mirrors
        # The locks of wheels and Pythons that were read, for a bundle to keep.
        self.locks: dict[str, list[Blob]] = {}
        self._origins: dict[str, tuple[Pinnable, Pin]] = {}

    def remember(self, source: Pinnable, pin: Pin) -> None:
        for file in pin.files:
            self._origins.setdefault(file.sha256, (source, pin))

    def require(self, blobs: Iterable[Blob]) -> None:
        """Refuse what is known to be out of reach. With a network, nothing is."""

    def address(self, blob: Blob) -> str | None:
        source, pin = self._origins.get(blob.sha256, (None, None))
        if not source or not pin:
            return None
        return source.address(pin, next(file for file in pin.files if file.sha256 == blob.sha256))

    def pin(self, source: Pinnable) -> Pin:
        """The source's files. A remote source is asked only if it has no pin that agrees with the stated hashes."""
        pin = self.pins.get(source.key)
        with self.cache.explained(source.key):
            if pin and not source.contradiction(pin) and source.look(pin) in (None, pin):
                source.check(pin)
            else:
                pin = self._pin_anew(source, pin)
        self.remember(source, pin)
        return pin

    def _pin_anew(self, source: Pinnable, old: Pin | None) -> Pin:
        try:
            found = source.obtain(None)
        except FleetError as error:
            if old and (fault := source.contradiction(old)):
                raise FleetError(f"As pinned, {fault} Fetching it again failed: {error}") from None
            raise
        if fault := source.contradiction(found):
            raise FleetError(fault)
        if old:
            source.refuse_changes(old, found, except_stated=True)
        source.check(found)
        self.pins.set(source.key, found)
        return found

    def _gather(self, source: Pinnable, pin: Pin, hashes: set[str]) -> dict[str, Path]:
        wanted = [file for file in pin.files if file.sha256 in hashes]
        with self.cache.explained(source.key):
            paths = {file.sha256: self.cache.find(file.sha256, file.name) for file in wanted}
            if missing := [file for file in wanted if not paths[file.sha256]]:
                needed = pin.model_copy(update={"files": missing})
                found = source.obtain(needed)
                paths |= {file.sha256: self.cache.find(file.sha256, file.name) for file in missing}
                if not all(paths.values()):
                    source.refuse_changes(needed, found)
                    raise FleetError(f"{source.key} changed or left the cache while it was fetched. Run again.")
        return {sha256: path for sha256, path in paths.items() if path}

    def fetch(self, blobs: Iterable[Blob]) -> dict[str, Path]:
        sizes = {blob.sha256: blob.size for blob in blobs}
        jobs: dict[Pinnable, tuple[Pin, set[str]]] = {}
        # Small files first: a wrong mirror shows at once.
        for sha256 in sorted(sizes, key=sizes.__getitem__, reverse=True):
            source, pin = self._origins[sha256]
            jobs.setdefault(source, (pin, set()))[1].add(sha256)
        paths: dict[str, Path] = {}
        failures: list[BaseException] = []
        over = threading.Event()

        def work() -> None:
            while not over.is_set():
                try:
                    source, (pin, hashes) = jobs.popitem()
                except KeyError:
                    return
                try:
                    paths.update(self._gather(source, pin, hashes))
                    done = megabytes(sum(sizes[sha256] for sha256 in list(paths)))
                    self.cache.progress.tick(f"Have {len(paths)} of {len(sizes)} files, {done}")
                except BaseException as error:
                    failures.append(error)
                    over.set()

        # Daemon threads, not a pool, so that Ctrl-C never waits for a stalled server.
        workers = [threading.Thread(target=work, daemon=True) for _ in range(min(PARALLEL, len(jobs)))]
        try:
            for worker in workers:
                worker.start()
            for worker in workers:
                while worker.is_alive() and not failures:
                    worker.join(0.1)
        finally:
            over.set()
        if failures:
            raise failures[0]
        return paths
