"""Taking one wheel out of an archive. No name in the archive is ever used as a path."""

import gzip
import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import ExitStack
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import IO

from packaging.utils import canonicalize_name

from ocrfleet.artifacts.fetch.cache import CHUNK, Cache
from ocrfleet.artifacts.fetch.source import Pinnable
from ocrfleet.artifacts.lock.pins import Pin
from ocrfleet.errors import FleetError, InputError
from ocrfleet.release.contents import Blob
from ocrfleet.release.wheels import identify

# zipfile raises RuntimeError for encrypted members and unknown compression.
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError)


def _only_match(names: Iterable[str], member: str, where: str) -> str:
    # macOS adds a ._ twin of every file.
    names = sorted({name for name in names if not PurePosixPath(name).name.startswith("._")})
    matches = [
        name
        for name in names
        if any(fnmatchcase(form, member) for form in (name, name.removeprefix("./"), PurePosixPath(name).name))
    ]
    if len(matches) == 1:
        return matches[0]
    listed = matches or [name for name in names if name.endswith(".whl")] or names
    raise InputError(
        f'`member` "{member}" must match one file of {where}, but matches {len(matches)}. '
        f"It holds: {', '.join(listed[:20]) or 'nothing'}{', and more' if len(listed) > 20 else ''}."
    )


def _extract(cache: Cache, path: Path, member: str, where: str) -> Blob:
    stream: IO[bytes] | None
    with ExitStack() as stack:
        # Tar first: a plain tar that ends in a wheel also passes for a zip.
        if tarfile.is_tarfile(path):
            tar = stack.enter_context(tarfile.open(path))
            name = _only_match((entry.name for entry in tar if entry.isfile()), member, where)
            entry = next(entry for entry in tar if entry.name == name and entry.isfile())
            size, stream = entry.size, tar.extractfile(entry)
        else:
            archive = stack.enter_context(zipfile.ZipFile(path))
            name = _only_match((entry.filename for entry in archive.infolist() if not entry.is_dir()), member, where)
            size, stream = archive.getinfo(name).file_size, archive.open(name)
        assert stream
        name = PurePosixPath(name).name
        identify(name)
        part = stack.enter_context(cache.workspace(f"{path} {member}", name)) / "part"
        cache.reserve(size, name)
        with stream, part.open("wb") as file:
            shutil.copyfileobj(stream, file, CHUNK)
        return cache.adopt(part, cache.hash(part, name))


def member_source(cache: Cache, outer: Pinnable, member: str) -> Pinnable:
    """The wheel that `member` matches, in the archive that `outer` gives."""

    def obtain(pin: Pin | None) -> Pin:
        pinned = Pin(files=[Blob(name="archive", sha256=pin.archive, size=0)]) if pin and pin.archive else None
        archive = outer.obtain(pinned).files[0]
        path = cache.find(archive.sha256, archive.name)
        if path is None:
            # It contradicts its pin or its stated hash, so it was not kept, and is not opened.
            return Pin(archive=archive.sha256, files=pin.files if pin else [archive])
        try:
            return Pin(archive=archive.sha256, files=[_extract(cache, path, member, outer.key)])
        except _DAMAGE as error:
            raise FleetError(f"{outer.key} is not a whole tar or zip archive ({error}). Get it again.") from None

    def look(pin: Pin) -> Pin | None:
        found = outer.look(pin)
        return pin.model_copy(update={"archive": found.files[0].sha256}) if found else None

    return Pinnable(f"{outer.key} member {member}", obtain, look, outer.sha256)


def check_contents(path: Path, file: str, where: str) -> None:
    """Refuse a login page, half a download or a renamed wheel before it is pinned."""
    package = identify(file)[0]
    try:
        with zipfile.ZipFile(path) as wheel:
            folders = [name.partition("/")[0] for name in wheel.namelist() if name.endswith(".dist-info/METADATA")]
    except (*_DAMAGE, ValueError):
        raise FleetError(f"{where} is not a wheel: it is no whole zip file. Get it again.") from None
    inside = [folder.removesuffix(".dist-info").rpartition("-")[0] for folder in folders if ".dist-info" in folder]
    if not any(canonicalize_name(name) == package for name in inside):
        raise InputError(f"{where} is named as a wheel of {package}, but holds {', '.join(inside) or 'no package'}.")
