"""A document where it lies: on this machine, on a web server or in a store."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

from ocrfleet.reading.drawing.documents import Document, open_document
from ocrfleet.reading.drawing.files import CHUNK, digest_of
from ocrfleet.reading.inputs import web
from ocrfleet.reading.inputs.remote import RemoteFile
from ocrfleet.reading.pages import Rendering, Unreadable, blaming

# A local file's fingerprint covers this much at its start, and again in its middle.
SAMPLE = 2**16


def opened(path: Path) -> IO[bytes]:
    # Opening a pipe would wait for ever.
    if path.exists() and not path.is_file():
        raise Unreadable("it is not a regular file")
    return path.open("rb")


@dataclass(frozen=True)
class Source:
    """`name` keeps the extension, since a.png may lie beside a.pdf: append to it. `origin` is for messages."""

    name: str
    origin: str
    # Text is an http or https URL, which may hold secrets.
    location: Path | str | RemoteFile = field(repr=False)

    @property
    def place(self) -> str | None:
        """What tells it from a namesake. A web address is all in the name."""
        if isinstance(self.location, RemoteFile):
            return self.location.url
        return os.path.realpath(self.location) if isinstance(self.location, Path) else None

    def content(self) -> Path | Iterator[bytes]:
        if isinstance(self.location, RemoteFile):
            return self.location.download()
        return self.location if isinstance(self.location, Path) else web.download(self.location)

    def fingerprint(self) -> str:
        """Quick, and it changes when the document does. One that cannot be reached raises DocumentError."""
        with blaming(self.origin):
            if isinstance(self.location, RemoteFile):
                return self.location.fingerprint
            if isinstance(self.location, str):
                return web.fingerprint(self.location)
            with opened(self.location) as file:
                status = os.fstat(file.fileno())
                # Archives give many files one time, and uncompressed scans have one size.
                digest = hashlib.sha256(file.read(SAMPLE))
                file.seek(status.st_size // 2)
                digest.update(file.read(SAMPLE))
                return f"{status.st_size}-{status.st_mtime_ns}-{digest.hexdigest()[:16]}"

    def sha256(self) -> str:
        with blaming(self.origin):
            if not isinstance(content := self.content(), Path):
                return digest_of(content)
            with opened(content) as file:
                return digest_of(iter(partial(file.read, CHUNK), b""))


@contextmanager
def open_source(source: Source, rendering: Rendering) -> Iterator[Document]:
    """In this process, for those who need only a few pages."""
    with ExitStack() as stack:
        with blaming(source.origin):
            file: IO[bytes]
            if isinstance(content := source.content(), Path):
                file = stack.enter_context(opened(content))
            else:
                file = stack.enter_context(tempfile.TemporaryFile(prefix="ocrfleet-"))
                file.writelines(content)
                file.seek(0)
        yield stack.enter_context(open_document(file, source.origin, rendering))
