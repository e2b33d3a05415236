"""Reading a bundle in place. Nothing is unpacked, and no name in it is ever used as a path."""

import hashlib
import json
import os
import tarfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pydantic import ValidationError

from ocrfleet.artifacts.bundle.manifest import FORMAT, MANIFEST, SUMS, Manifest, Packed
from ocrfleet.artifacts.bundle.writer import END, sums
from ocrfleet.artifacts.fetch.cache import CHUNK, stamp
from ocrfleet.artifacts.fetch.progress import Progress
from ocrfleet.artifacts.lock.pins import first_fault, is_inner_path
from ocrfleet.errors import FleetError, InputError
from ocrfleet.release.contents import Extent

COPY_AGAIN = "Copy it again, or make it anew with `ocrfleet bundle`."
_COMPRESSED = {b"\x1f\x8b": "gzip", b"\xfd7zXZ": "xz", b"BZh": "bzip2", b"\x28\xb5\x2f\xfd": "zstd", b"PK\3\4": "zip"}
# The manifest is read into memory.
_LARGEST_TEXT = 64 << 20


class Bundle:
    """Opening checks the structure and the manifest. A file's content is checked when it is first asked for."""

    def __init__(self, file: Path, progress: Progress) -> None:
        self.file, self._path, self._progress = file, file.resolve(), progress
        self._offsets: dict[str, int] = {}
        self._found: dict[str, str] = {}
        self._hashing = threading.Lock()
        if os.path.exists(file) and not os.path.isfile(file):
            raise InputError(f"{file} is not a plain file. Name the file that `ocrfleet bundle` made, still packed.")
        with self._opened() as stream:
            self._stamp = stamp(self._path)
            self._check_start(stream)
            try:
                self.manifest = self._read(stream)
            except (tarfile.TarError, ValueError, OverflowError) as error:
                raise self._refusal(f"is cut short or damaged ({error})") from None
        self.members = {member.sha256: member for member in self.manifest.files}

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        try:
            stream = self._path.open("rb")
        except OSError as error:
            raise InputError(f"Cannot read the bundle {self.file}: {error.strerror}.") from None
        with stream:
            try:
                yield stream
            except OSError as error:
                raise FleetError(f"Cannot read the bundle {self.file}: {error.strerror}. {COPY_AGAIN}") from None

    def _refusal(self, fault: str) -> InputError:
        return InputError(f"The bundle {self.file} {fault}. {COPY_AGAIN}")

    def _check_start(self, stream: BinaryIO) -> None:
        start = stream.read(tarfile.BLOCKSIZE)
        stream.seek(0)
        if kind := next((kind for magic, kind in _COMPRESSED.items() if start.startswith(magic)), None):
            raise InputError(f"{self.file} is compressed with {kind}, but a bundle is read in place. Decompress it.")
        if not start.startswith(MANIFEST.encode()) and start[257:262] != b"ustar":
            raise InputError(f"{self.file} is not a bundle: it is no tar file. Make one with `ocrfleet bundle`.")

    def _read(self, stream: BinaryIO) -> Manifest:
        with tarfile.open(fileobj=stream, mode="r:", encoding="utf-8") as tar:
            first = tar.next()
            if not first or first.name != MANIFEST:
                raise InputError(
                    f"{self.file} is not a bundle: it does not begin with {MANIFEST}. Make one with `ocrfleet bundle`."
                )
            self._admit(first, stream)
            text = self._text(first, stream)
            # First, since a newer format may have other rules.
            manifest = self._parse(text)
            headers = {MANIFEST: first}
            while header := tar.next():
                self._admit(header, stream)
                headers[header.name] = header
            end = tar.offset
        if SUMS in headers and self._text(headers[SUMS], stream) != sums(text, manifest):
            raise self._refusal(f"has a damaged manifest: {MANIFEST} and {SUMS} disagree")
        if unlisted := headers.keys() - {MANIFEST, SUMS, *(member.path for member in manifest.files)}:
            raise self._refusal(f"holds {min(unlisted)!r}, which its manifest does not list")
        if SUMS not in headers:
            raise self._refusal(f"is cut short or damaged: it lacks {SUMS}")
        for member in manifest.files:
            if member.path not in headers or headers[member.path].size != member.size:
                raise self._refusal(f"is cut short or damaged: it lacks {member.name}")
        stream.seek(end)
        # Tapes and some copiers add zeros.
        rest = stream.read(CHUNK)
        if len(rest) < len(END) or any(rest) or stream.read(1):
            raise self._refusal("is cut short" if not any(rest) else "has other data after its last file")
        return manifest

    def _admit(self, header: tarfile.TarInfo, stream: BinaryIO) -> None:
        if not is_inner_path(header.name):
            raise self._refusal(f"holds {header.name!r}, a path that leaves its folder")
        if header.type != tarfile.REGTYPE or header.issparse() or header.size < 0:
            raise self._refusal(f"holds {header.name!r}, which is a link, a device or otherwise no plain file")
        if header.name in self._offsets:
            raise self._refusal(f"holds {header.name!r} twice")
        end, size = header.offset_data + header.size, os.fstat(stream.fileno()).st_size
        if size < end:
            raise self._refusal(f"is cut short: it ends after {size:,} bytes, in the middle of a file")
        if any(os.pread(stream.fileno(), -end % tarfile.BLOCKSIZE, end)):
            raise self._refusal(f"is damaged between two files, after byte {end:,}")
        self._offsets[header.name] = header.offset_data

    def _text(self, header: tarfile.TarInfo, stream: BinaryIO) -> bytes:
        return os.pread(stream.fileno(), min(header.size, _LARGEST_TEXT), header.offset_data)

    def _parse(self, text: bytes) -> Manifest:
        try:
            data = json.loads(text)
            if not isinstance(data, dict) or not isinstance(data.get("format"), int):
                raise ValueError('no "format" number')
            if data["format"] <= FORMAT:
                return Manifest.model_validate(data)
        except ValidationError as error:
            raise self._refusal(f"has a damaged manifest ({first_fault(error)})") from None
        except (ValueError, RecursionError) as error:
            raise self._refusal(f"has a damaged manifest ({error})") from None
        raise InputError(
            f"The bundle {self.file} has format {data['format']}, from a newer ocrfleet. Upgrade this one, "
            "or install the one in the bundle."
        )

    def chunks(self, member: Packed) -> Iterator[bytes]:
        """Its bytes, unchecked."""
        with self._opened() as stream:
            stream.seek(self._offsets[member.path])
            for done in range(0, member.size, CHUNK):
                yield stream.read(min(CHUNK, member.size - done))
                self._progress.count(f"Reading {member.name} in the bundle", done)
                # Under gevent, lets SSH connections breathe.
                time.sleep(0)

    def damaged(self, members: Iterable[Packed]) -> list[Packed]:
        """Each is hashed once in this object's life."""
        # In the file's order, since it may lie on a slow disk.
        members = sorted(members, key=lambda member: self._offsets[member.path])
        for member in members:
            with self._hashing:
                if member.path not in self._found:
                    sha256 = hashlib.sha256()
                    for chunk in self.chunks(member):
                        sha256.update(chunk)
                    self._found[member.path] = sha256.hexdigest()
        with self._opened():
            if stamp(self._path) != self._stamp:
                raise FleetError(f"The bundle {self.file} changed while it was in use. Run again when it is complete.")
        return [member for member in members if self._found[member.path] != member.sha256]

    def refuse(self, damaged: list[Packed]) -> None:
        if damaged:
            faults = (f"  {each.name} has sha256 {self._found[each.path]}, not {each.sha256}" for each in damaged)
            raise FleetError("\n".join([f"The bundle {self.file} is damaged:", *faults, COPY_AGAIN]))

    def extents(self, hashes: Iterable[str]) -> dict[str, Extent]:
        members = [self.members[sha256] for sha256 in set(hashes)]
        self.refuse(self.damaged(members))
        return {member.sha256: Extent(self._path, self._offsets[member.path]) for member in members}
