"""What the drawing processes do with a file."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from ocrfleet.reading.drawing.documents import Document, open_document
from ocrfleet.reading.pages import Page, Rendering, Unreadable, blaming

CHUNK = 1 << 20
CHANGED = "it changed while it was being read. Run the command again"


@dataclass(frozen=True)
class File:
    origin: str
    path: str
    # Each process opens the path for itself, and must find the same file there.
    stamp: tuple[int, int, int]
    rendering: Rendering


def stamp_of(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def digest_of(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


_held: dict[File, Document] = {}
_closing = ExitStack()


def _document(file: File) -> Document:
    """The last one stays open, since its next page is likely to follow."""
    with blaming(file.origin):
        if stamp_of(os.stat(file.path)) != file.stamp:
            raise Unreadable(CHANGED)
        if file not in _held:
            _held.clear()
            _closing.close()
            stream = _closing.enter_context(open(file.path, "rb"))  # noqa: SIM115
            _held[file] = _closing.enter_context(open_document(stream, file.origin, file.rendering))
    return _held[file]


def measure(file: File) -> tuple[int, str]:
    """Its number of pages, and its SHA-256."""
    pages = len(_document(file))
    with blaming(file.origin), open(file.path, "rb") as stream:
        return pages, digest_of(iter(partial(stream.read, CHUNK), b""))


def draw(file: File, number: int) -> tuple[Page, ...]:
    return _document(file).slices(number - 1)
