"""The entries of a PDF that pdfium has no call for: a page's UserUnit, and the masks of an image."""

import io
import os
import re
import zlib
from contextlib import closing
from typing import IO, Any

import pypdfium2

# pdfium reads syntax in blocks of at most this, and a stream's data in one piece.
_BLOCK = 4096
_MOST_UNPACKED = 2**24


class WatchedFile(io.RawIOBase):
    """Notes what pdfium reads, which spares a second parser and a pass over the whole file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._tail = file, b""
        self._saw_unit = False
        self._object_streams: set[int] = set()
        self._searched: set[int] = set()
        self._stream_starts: dict[int, list[int]] = {}

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._file.seek(offset, whence)
        return self._file.tell()

    def tell(self) -> int:
        return self._file.tell()

    def readinto(self, buffer: Any) -> int:
        view, start = memoryview(buffer).cast("B"), self._file.tell()
        data = self._file.read(len(view))
        view[: len(data)] = data
        self._stream_starts.setdefault(len(data), []).append(start)
        if len(data) <= _BLOCK:
            # A name may lie across two blocks.
            seen = self._tail + data
            self._saw_unit |= b"/UserUnit" in seen
            self._object_streams.update(start - len(self._tail) + at.end() for at in re.finditer(b"/ObjStm", seen))
            self._tail = data[-8:]
        return len(data)

    def forget(self) -> None:
        """For when pdfium has closed the document."""
        self._stream_starts.clear()

    def _at(self, start: int, length: int) -> bytes:
        self._file.seek(start)
        return self._file.read(length)

    def _may_hold_unit(self, start: int) -> bool:
        if not (opening := re.search(rb"stream\r?\n?", self._at(start, _BLOCK))):
            return True
        self._file.seek(start + opening.end())
        stream, objects = zlib.decompressobj(), b""
        try:
            while not stream.eof and len(objects) < _MOST_UNPACKED and (piece := self._file.read(4 * _BLOCK)):
                objects += stream.decompress(piece)
        except zlib.error:
            return True  # It is encrypted, or packed some other way.
        return not stream.eof or b"/UserUnit" in objects

    def may_have_units(self) -> bool:
        """False if no page that pdfium has loaded so far has a UserUnit."""
        fresh = self._object_streams - self._searched
        self._searched |= fresh
        self._saw_unit = self._saw_unit or any(map(self._may_hold_unit, fresh))
        return self._saw_unit

    def dictionary_of(self, data: bytes) -> bytes | None:
        """The text before the stream that has this data. None if in doubt, as in an encrypted file."""
        found = set()
        for start in set(self._stream_starts.get(len(data), ())):
            middle = len(data) // 2
            if self._at(start + middle, 64) == data[middle : middle + 64]:
                before = self._at(max(0, start - _BLOCK), min(start, _BLOCK))
                heads = list(re.finditer(rb"\d\s+\d+\s+obj\b", before))
                found.add(before[heads[-1].end() :] if heads else None)
        return found.pop() if len(found) == 1 else None


def user_unit(pdf: pypdfium2.PdfDocument, index: int) -> float:
    """How many points a unit of the page is. pdfium writes a copy of the page with no object stream or encryption."""
    with closing(pypdfium2.PdfDocument.new()) as copy:
        try:
            copy.import_pages(pdf, [index])
            copy.save(file := io.BytesIO())
        except pypdfium2.PdfiumError:
            return 1
    text = file.getvalue()
    entry = re.search(rb"/UserUnit\s+(\d*\.?\d+)(\s+0\s+R)?", text)
    if entry and entry[2]:
        entry = re.search(rb"\n%s 0 obj\s+(\d*\.?\d+)" % entry[1], text)
    return (float(entry[1]) if entry else 0) or 1
