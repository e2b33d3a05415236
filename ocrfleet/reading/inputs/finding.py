"""The documents that a list of files, folders and URLs stands for."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePath
from urllib.parse import unquote, urlsplit

from ocrfleet.console.printable import escaped
from ocrfleet.errors import InputError
from ocrfleet.reading.drawing.formats import HEAD_BYTES, READABLE
from ocrfleet.reading.inputs import remote
from ocrfleet.reading.inputs.names import distinct, tagged
from ocrfleet.reading.inputs.remote import Listing, RemoteFile
from ocrfleet.reading.inputs.sorting import Kind, is_clutter, is_text, kind_of
from ocrfleet.reading.inputs.sources import Source, opened

NAMED_IN_NOTICE = 5


def _natural(name: str) -> tuple[list[str | int], str]:
    pieces = re.split(r"(\d+)", PurePath(name).stem.casefold())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], name


def _head(location: Path | RemoteFile) -> bytes:
    if isinstance(location, RemoteFile):
        # Each look is a request, and a store may have a label file for every scan.
        return b"" if is_text(location.path) else location.head(HEAD_BYTES)
    with opened(location) as file:
        return file.read(HEAD_BYTES)


def _walk(folder: Path, visited: set[str]) -> Iterator[Path]:
    if (real := os.path.realpath(folder)) in visited:
        return
    visited.add(real)
    try:
        names = sorted(os.listdir(folder), key=_natural)
    except OSError as error:
        if folder.name == "lost+found":
            return
        raise InputError(f"Cannot list {escaped(folder)}: {error.strerror}. Allow it, or name others.") from None
    for path in (folder / name for name in names if not is_clutter(name)):
        if not os.path.isdir(path):
            # A broken link counts. A pipe or a device does not.
            if os.path.isfile(path) or not os.path.exists(path):
                yield path
        # A link that leads upwards would bring in all that lies beside the folder.
        elif not Path(real).is_relative_to(os.path.realpath(path)):
            yield from _walk(path, visited)


def _files(root: Path | Listing, visited: set[str]) -> Iterator[tuple[str, str, tuple[str, ...], Path | RemoteFile]]:
    """Each one's identity, its origin, the parts of its name below `root`, and its location."""
    if isinstance(root, Path):
        for path in _walk(root, visited) if root.is_dir() else [root]:
            yield os.path.realpath(path), escaped(path), path.relative_to(root).parts, path.absolute()
        return
    left_out = tuple(visited)
    for parts in sorted(root.files, key=lambda parts: [_natural(part) for part in parts]):
        file = root.files[parts]
        if not any(map(is_clutter, parts)) and not file.url.startswith(left_out):
            yield f"{file.url}\0{file.path}", file.url, parts, file


def _is_folder(root: Path | Listing) -> bool:
    return root.is_dir() if isinstance(root, Path) else root.is_folder


def _labels(roots: Mapping[str, Path | Listing]) -> dict[str, tuple[str, ...]]:
    """Each argument's name in the output: its own, with as many parents as tell it from its namesakes."""
    whole = {
        given: PurePath(os.path.abspath(root)) if isinstance(root, Path) else PurePath("/", root.path)
        for given, root in roots.items()
    }
    if len(set(whole.values())) == 1 and all(map(_is_folder, roots.values())):
        return dict.fromkeys(roots, ())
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


def _root(given: str) -> Path | Listing:
    if (path := remote.local_path(given)) is None:
        return remote.listing(given)
    # Path("") would be the current folder.
    if not os.path.exists(path := path if os.path.exists(path) else os.path.expanduser(path)):
        raise InputError(f"{remote.shown(given) or repr(given)}: no such file or folder. Name files, folders or URLs.")
    return Path(path)


def _key(place: Path | str) -> str:
    return os.path.realpath(place) if isinstance(place, Path) else remote.joined(place, "")


def find(
    inputs: Sequence[str],
    leave_out: Path | str | None = None,
    foreign: bool = False,
    say: Callable[[str], None] = lambda line: None,
) -> list[Source]:
    """The documents in the order given, each once. Folders are searched in natural order, except `leave_out`.

    With `foreign`, a folder's documents count also in formats that cannot be read, so that they are reported.
    """
    roots = {given: _root(given) for given in inputs if not remote.is_web(given)}
    labels, visited = _labels(roots), {_key(leave_out)} if leave_out else set()
    for given, root in roots.items():
        if _key(root if isinstance(root, Path) else given) in visited:
            raise InputError(
                f"{remote.shown(given)} is the output folder too. Choose another, which may lie inside it."
            )
    counted = {Kind.DOCUMENT, Kind.FOREIGN} if foreign else {Kind.DOCUMENT}
    found: dict[str, tuple[str, tuple[str, ...], Path | str | RemoteFile]] = {}
    unknown: dict[str, str] = {}
    for given in inputs:
        if given not in roots:
            identity, origin, parts = _address(given)
            found.setdefault(identity, (origin, parts, given))
            continue
        for identity, origin, parts, location in _files(roots[given], visited):
            kind = kind_of(parts[-1], partial(_head, location)) if parts else Kind.DOCUMENT
            if kind in counted:
                found.setdefault(identity, (origin, labels[given] + parts, location))
            elif kind is Kind.UNKNOWN:
                unknown[identity] = origin
    if not found:
        where = ", ".join(map(remote.shown, inputs)) or "an empty list"
        outside = f" outside the output folder {remote.shown(str(leave_out))}" if leave_out else ""
        raise InputError(f"No documents in {where}{outside}. A document is a {READABLE} file.")
    if passed := [origin for identity, origin in unknown.items() if identity not in found]:
        more = f" and {len(passed) - NAMED_IN_NOTICE} more" if passed[NAMED_IN_NOTICE:] else ""
        say(f"Passed over, as no kind of document: {', '.join(passed[:NAMED_IN_NOTICE])}{more}.")
    names = distinct({identity: parts for identity, (_, parts, _) in found.items()})
    return [Source(names[identity], origin, location) for identity, (origin, _, location) in found.items()]
