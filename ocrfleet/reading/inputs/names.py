"""Output names that are safe and distinct on any file system."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

# File systems allow 255 bytes a part. The rest is for what callers append.
_PART_BYTES = 180
_NAME_BYTES = 700
# Controls, what Windows forbids, bytes that were not UTF-8, and dots or spaces that hide a file or get dropped.
_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f<>:"/\\|?*\ud800-\udfff]|^\.|[. ]\Z|\A\Z')


def tagged(part: str, identity: str) -> str:
    """Shorten it if need be, and put a hash before its extension."""
    stem, extension = os.path.splitext(part)
    if len(extension) > 6:
        stem, extension = part, ""
    tag = hashlib.sha256(identity.encode(errors="surrogatepass")).hexdigest()[:12]
    return f"{stem.encode(errors='replace')[: _PART_BYTES - 40].decode(errors='ignore')}~{tag}{extension}"


def _safe_part(part: str) -> str:
    safe = _UNSAFE.sub("_", part)
    return safe if safe == part and len(safe.encode()) <= _PART_BYTES else tagged(safe, part)


def _safe(parts: Sequence[str]) -> PurePosixPath:
    name = PurePosixPath(*map(_safe_part, parts))
    if len(str(name).encode()) <= _NAME_BYTES:
        return name
    return PurePosixPath(name.parts[0], tagged(name.name, str(name)))


def _folded(name: PurePosixPath) -> str:
    return unicodedata.normalize("NFD", str(name)).casefold()


def distinct(wanted: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """A name for each identity, from the parts that it wants. All that clash are tagged, so order does not matter."""
    names = {identity: _safe(parts) for identity, parts in wanted.items()}
    while True:
        uses = Counter(map(_folded, names.values()))
        folders = {_folded(folder) for folder in {folder for name in names.values() for folder in name.parents}}
        # The folder a.png.md would be in the way of the text of a.png.
        folders |= {os.path.splitext(folder)[0] for folder in folders}
        clashing = {key: name for key, name in names.items() if uses[_folded(name)] > 1 or _folded(name) in folders}
        if not clashing:
            return {identity: str(name) for identity, name in names.items()}
        names |= {key: name.with_name(tagged(name.name, f"{key}\0{name}")) for key, name in clashing.items()}
