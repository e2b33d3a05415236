"""Writing a bundle: an uncompressed tar that is the same for the same content."""

import hashlib
import io
import shutil
import tarfile
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from ocrfleet.artifacts.atomic import replacing
from ocrfleet.artifacts.bundle.manifest import MANIFEST, SUMS, Manifest, Packed
from ocrfleet.artifacts.fetch.cache import CHUNK
from ocrfleet.artifacts.fetch.progress import Progress
from ocrfleet.console.sizes import megabytes
from ocrfleet.errors import FleetError, InputError

# With no padding after it, a bundle that lacks even one byte is seen to.
END = bytes(2 * tarfile.BLOCKSIZE)


def sums(text: bytes, manifest: Manifest) -> bytes:
    hashes = [(hashlib.sha256(text).hexdigest(), MANIFEST), *((file.sha256, file.path) for file in manifest.files)]
    return "".join(f"{sha256}  {path}\n" for sha256, path in hashes).encode()


def described(path: str, data: bytes) -> Packed:
    return Packed(path=path, name=path, sha256=hashlib.sha256(data).hexdigest(), size=len(data))


def check_output(file: Path) -> None:
    """Before downloads that may take hours."""
    try:
        if not file.resolve().parent.is_dir():
            raise InputError(f"Cannot write {file}: its folder does not exist.")
        if not file.exists():
            return
        if not file.is_file():
            raise InputError(f"{file} is not a plain file. Name one with -o, such as site.tar.")
        with file.open("rb") as stream:
            if stream.read(len(MANIFEST) + 1) not in (b"", f"{MANIFEST}\0".encode()):
                raise InputError(f"{file} exists and is not a bundle. Delete it, or name another file with -o.")
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from None


def _append(out: BinaryIO, member: Packed, content: Path | bytes, progress: Progress) -> None:
    header, sha256 = tarfile.TarInfo(member.path), hashlib.sha256()
    header.size = member.size
    out.write(header.tobuf(tarfile.PAX_FORMAT, "utf-8"))
    with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as stream:
        while chunk := stream.read(CHUNK):
            sha256.update(chunk)
            out.write(chunk)
            progress.tick(f"Packing {member.name}: {megabytes(out.tell())} are written")
    if sha256.hexdigest() != member.sha256:
        raise FleetError(f"{member.name} has sha256 {sha256.hexdigest()}, but {member.sha256} is pinned. Run again.")
    out.write(bytes(-member.size % tarfile.BLOCKSIZE))


def write_bundle(file: Path, manifest: Manifest, contents: Mapping[str, Path | bytes], progress: Progress) -> None:
    """`contents` is by sha256."""
    text = manifest.model_dump_json(indent=1, exclude_none=True).encode() + b"\n"
    size, free = sum(member.size for member in manifest.files), shutil.disk_usage(file.resolve().parent).free
    if free < size:
        raise FleetError(f"{file} needs {megabytes(size)}, and {megabytes(free)} are free. Name another place with -o.")
    with replacing(file) as out:
        for path, data in ((MANIFEST, text), (SUMS, sums(text, manifest))):
            _append(out, described(path, data), data, progress)
        for member in manifest.files:
            _append(out, member, contents[member.sha256], progress)
        out.write(END)
