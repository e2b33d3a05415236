"""Sending a file from the controller to a host's store: resumed, and verified on arrival."""

from collections.abc import Callable

from ocrfleet.onhost.transfer import store
from ocrfleet.release.contents import Blob, Extent
from ocrfleet.rollout.session import Session
from ocrfleet.ssh.program import HostError

CHUNK = 4 << 20


def upload(session: Session, root: str, blob: Blob, extent: Extent, offset: int, count: Callable[[int], None]) -> None:
    where = {"root": root, "sha256": blob.sha256}
    # What an earlier run left may be the damaged part.
    for position in dict.fromkeys([min(offset, blob.size), 0]):
        with extent.path.open("rb") as stream:
            stream.seek(extent.offset + position)
            while True:
                chunk = stream.read(min(CHUNK, blob.size - position))
                session.call(store.append, {**where, "offset": position}, data=chunk)
                position += len(chunk)
                count(len(chunk))
                if len(chunk) < CHUNK:
                    break
        if session.call(store.finish, where):
            return
    raise HostError(f"{blob.name} arrived with a wrong hash. {extent.path} may have changed: run again")
