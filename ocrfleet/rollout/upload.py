"""Sending a file from the controller to a host's store: resumed, and verified on arrival."""

from collections.abc import Callable

from ocrfleet.core.artifacts import Blob, Extent
from ocrfleet.facts.program import HostError
from ocrfleet.rollout.session import Session

CHUNK = 4 << 20


def upload(session: Session, root: str, blob: Blob, extent: Extent, offset: int, count: Callable[[int], None]) -> None:
    where = {"root": root, "sha256": blob.sha256}
    # What an earlier run left may be the damaged part.
    for position in dict.fromkeys([min(offset, blob.size), 0]):
        with extent.path.open("rb") as stream:
            stream.seek(extent.offset + position)
            while True:
                chunk = stream.read(min(CHUNK, blob.size - position))
                session.call("store.append", {**where, "offset": position}, data=chunk)
                position += len(chunk)
                count(len(chunk))
                if len(chunk) < CHUNK:
                    break
        if session.call("store.finish", where):
            return
    raise HostError(f"{blob.name} arrived with a wrong hash. {extent.path} may have changed: run again")
