"""The documents that a list of files, folders and URLs stands for."""

import hashlib
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO
from urllib.parse import unquote, urlsplit

from ocrfleet.core.errors import InputError
from ocrfleet.core.printable import escaped
from ocrfleet.reading import web
from ocrfleet.reading.documents import Document, open_document
from ocrfleet.reading.formats import HEAD_BYTES, READABLE, format_of
from ocrfleet.reading.names import distinct, tagged
from ocrfleet.reading.pages import Rendering, Unreadable, blaming

# These count whatever they hold, so that a damaged scan, or one in a format that we lack, is named and not lost.
_EXTENSIONS = {".pdf", ".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff", ".heic", ".heif", ".avif", ".jp2"}
# Where Windows, macOS's zip and Synology keep deleted files and thumbnails.
_LITTER = {"thumbs.db", "$recycle.bin", "system volume information", "__macosx", "@eadir"}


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
    # A URL may hold secrets.
    location: Path | str = field(repr=False)

    def fingerprint(self) -> str:
        """It changes when the document does. One that cannot be reached raises DocumentError."""
        with blaming(self.origin):
            if isinstance(self.location, str):
                return web.fingerprint(self.location)
            with opened(self.location) as file:
                status = os.fstat(file.fileno())
                # Archives give many files one time, and uncompressed scans have one size.
                digest = hashlib.sha256(file.read(2**16))
                file.seek(status.st_size // 2)
                digest.update(file.read(2**16))
                return f"{status.st_size}-{status.st_mtime_ns}-{digest.hexdigest()[:16]}"


@contextmanager
def open_source(source: Source, rendering: Rendering) -> Iterator[Document]:
    with ExitStack() as stack:
        with blaming(source.origin):
            file: IO[bytes]
            if isinstance(source.location, str):
                file = stack.enter_context(tempfile.TemporaryFile(prefix="ocrfleet-"))
                web.download(source.location, file)
            else:
                file = stack.enter_context(opened(source.location))
        yield stack.enter_context(open_document(file, source.origin, rendering))


def _natural(path: Path) -> tuple[list[str | int], str]:
    pieces = re.split(r"(\d+)", path.stem.casefold())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], path.name


def _is_document(path: Path) -> bool:
    if path.suffix.lower() in _EXTENSIONS:
        return os.path.isfile(path) or not os.path.exists(path)
    try:
        with opened(path) as file:
            return format_of(file.read(HEAD_BYTES)) is not None
    except (OSError, Unreadable):
        return False


def _walk(folder: Path, visited: set[str]) -> Iterator[Path]:
    if (real := os.path.realpath(folder)) in visited:
        return
    visited.add(real)
    try:
        entries = sorted(folder.iterdir(), key=_natural)
    except OSError as error:
        if folder.name == "lost+found":
            return
        raise InputError(f"Cannot list {escaped(folder)}: {error.strerror}. Allow it, or name others.") from None
    for path in entries:
        if path.name.startswith(".") or path.name.lower() in _LITTER:
            continue
        if not os.path.isdir(path):
            if _is_document(path):
                yield path
        # A link that leads upwards would bring in all that lies beside the folder.
        elif not Path(real).is_relative_to(os.path.realpath(path)):
            yield from _walk(path, visited)


def _labels(paths: Sequence[Path]) -> dict[Path, tuple[str, ...]]:
    """Each argument's name in the output: its own, with as many parents as tell it from its namesakes."""
    whole = {path: Path(os.path.abspath(path)) for path in paths}
    if len(set(whole.values())) == 1 and paths[0].is_dir():
        return dict.fromkeys(paths, ())
    parents = defaultdict(list)
    for path in whole.values():
        parents[path.name].append(path.parent)
    shared = {name: os.path.commonpath(folders) for name, folders in parents.items()}
    return {given: path.relative_to(shared[path.name]).parts for given, path in whole.items()}


def _address(url: str) -> tuple[str, str, tuple[str, ...]]:
    """Its identity, its origin, and the parts of its name."""
    try:
        split = urlsplit(url)
        valid = bool(split.hostname) and split.port != 0
    except ValueError:
        valid = False
    if not valid:
        shown = escaped(re.sub(r"(?s)(?<=://).*@", "", url).partition("?")[0])
        raise InputError(f"{shown} is not a valid URL. Check its host and port, and percent-encode any password.")
    host = split.netloc.rpartition("@")[2].lower()
    bare = f"{split.scheme}://{host}{split.path}"
    parts = [unquote(part, errors="surrogateescape") for part in split.path.split("/") if part] or ["index"]
    if split.query:
        parts[-1] = tagged(parts[-1], split.query)
    origin = bare + ("?***" if split.query else "")
    return f"{bare}?{split.query}", escaped(origin), (host.replace(":", "_"), *parts)


def _existing(given: str) -> Path:
    # Path("") would be the current folder.
    if not os.path.exists(path := os.path.expanduser(given) if not os.path.exists(given) else given):
        shown = escaped(re.sub(r"(?s)(?<=://).*@", "", given)) or '""'
        raise InputError(f"{shown}: no such file or folder. Name files, folders, or http or https URLs.")
    return Path(path)


def find(inputs: Sequence[str], leave_out: Path | None = None) -> list[Source]:
    """The documents in the order given, each once. Folders are searched in natural order, except `leave_out`."""
    paths = {given: _existing(given) for given in inputs if not given.lower().startswith(("http://", "https://"))}
    labels = _labels(list(paths.values()))
    visited = {os.path.realpath(leave_out)} if leave_out else set()
    for path in paths.values():
        if os.path.realpath(path) in visited:
            raise InputError(f"{escaped(path)} is the output folder too. Choose another, which may lie inside it.")
    found: dict[str, tuple[str, tuple[str, ...], Path | str]] = {}
    for given in inputs:
        if given not in paths:
            identity, origin, parts = _address(given)
            found.setdefault(identity, (origin, parts, given))
            continue
        path = paths[given]
        for file in _walk(path, visited) if path.is_dir() else [path]:
            parts = labels[path] + file.relative_to(path).parts
            found.setdefault(os.path.realpath(file), (escaped(file), parts, file.absolute()))
    if not found:
        where = escaped(", ".join(inputs)) or "an empty list"
        outside = f" outside the output folder {escaped(leave_out)}" if leave_out else ""
        raise InputError(f"No documents in {where}{outside}. A document is a {READABLE} file.")
    names = distinct({identity: parts for identity, (_, parts, _) in found.items()})
    return [Source(names[identity], origin, location) for identity, (origin, _, location) in found.items()]
