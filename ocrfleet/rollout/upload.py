"""Sending files to a host's store: only those that it lacks, resumed, and verified on arrival."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ocrfleet.core.artifacts import Blob
from ocrfleet.facts.program import HostError
from ocrfleet.plan.host_checks import size
from ocrfleet.rollout.progress import Ticker
from ocrfleet.rollout.session import Session

CHUNK = 4 << 20


class Upload:
    def __init__(self, host: str, session: Session, root: object) -> None:
        self.host, self.session, self.root = host, session, root
        self.tick = Ticker(5)
        self.sent = self.total = 0

    def send(self, blobs: Sequence[Blob], paths: Mapping[str, Path]) -> None:
        by_hash = {blob.sha256: blob for blob in blobs}
        offsets = self.session.call("store.missing", {"root": self.root, "hashes": list(by_hash)})
        self.total = sum(by_hash[sha256].size - offset for sha256, offset in offsets.items())
        for sha256, offset in offsets.items():
            blob, path = by_hash[sha256], paths[sha256]
            # What an earlier run left may be the damaged part.
            if not self.send_file(blob, path, offset) and not (offset and self.send_file(blob, path, 0)):
                raise HostError(f"{blob.name} arrived with a wrong hash. {path} may have changed: run again")

    def send_file(self, blob: Blob, path: Path, offset: int) -> bool:
        where = {"root": self.root, "sha256": blob.sha256}
        with path.open("rb") as stream:
            stream.seek(offset)
            while True:
                chunk = stream.read(CHUNK)
                self.session.call("store.append", {**where, "offset": offset}, data=chunk)
                offset += len(chunk)
                self.sent += len(chunk)
                self.tick(f"{self.host}: sent {size(self.sent)} of {size(self.total)}")
                if len(chunk) < CHUNK:
                    return bool(self.session.call("store.finish", where))
