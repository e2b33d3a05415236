"""Patching a runtime that is still being built. A failure discards the whole runtime."""

from __future__ import annotations

import mmap
import re
from pathlib import Path
from typing import Callable

from . import files, store, system
from .errors import HostError
from .layout import Json, agent_link


def holds(path: Path, text: str) -> bool:
    if not path.is_file() or not path.stat().st_size:
        return False
    with open(path, "rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(text.encode()) >= 0


def as_written(diff: bytes) -> bytes:
    """Undo what an editor on Windows, or a paste, does to a diff."""
    if diff[:2] in (b"\xff\xfe", b"\xfe\xff"):
        diff = diff.decode("utf-16").encode()
    if diff.startswith(b"\xef\xbb\xbf"):
        diff = diff[3:]
    # Where only some lines end in CRLF, they belong to the patched files.
    if diff.count(b"\r\n") == diff.count(b"\n"):
        diff = diff.replace(b"\r\n", b"\n")
    return diff if diff.endswith(b"\n") else diff + b"\n"


def apply_diff(packages: Path, diff: bytes, strip: int, only: list[str]) -> list[Path]:
    """Apply all of a diff or none of it, and give the files that it touched."""
    source = packages.parent / "ocrfleet.patch"
    source.write_bytes(as_written(diff))
    # Below someone's repository, git would skip every path and still succeed.
    env = {"GIT_CEILING_DIRECTORIES": str(packages.parent)}
    command = ["git", "apply", f"-p{strip}", "--whitespace=nowarn", *(f"--include={glob}" for glob in only)]
    try:
        listing = system.run([*command, "--numstat", "-z", source], cwd=packages, env=env)
        touched = [packages / line.split("\t")[-1] for line in listing.split("\0") if line]
        if not touched:
            raise HostError(f"it changes no file that matches {', '.join(only)}")
        system.run([*command, source], cwd=packages, env=env)
    finally:
        source.unlink()
    return touched


def folder_for(paths: list[str], home_of: Callable[[str], Path | None]) -> Path:
    """The folder that these paths count from: that of the first package among them which is installed."""
    folder = next(filter(None, (home_of(path.split("/")[0]) for path in paths)), None)
    if not folder:
        raise HostError(f"no package holds {', '.join(paths[:3])}")
    return folder


def apply(root: str, tree: Path, edit: Json) -> None:
    packages = next(tree.glob("lib/python*/site-packages"))
    apply_with(root, tree / "bin/python", lambda package: packages, edit)


def apply_with(root: str, python: Path, home_of: Callable[[str], Path | None], edit: Json) -> None:
    # The runtime's own Python, since the host's may be too old to parse these files.
    tool = [python, "-I", "-S", "-B", agent_link(root)]
    try:
        needs = edit["needs"]
        if needs and not holds(folder_for([needs["file"]], home_of) / needs["file"], needs["symbol"]):
            raise HostError(f"it needs {needs['symbol']}, which {needs['file']} lacks")
        if edit["diff"]:
            diff = store.blob_path(root, edit["diff"]["sha256"]).read_bytes()
            named = re.findall(r"^\+\+\+ (\S+)", as_written(diff).decode(errors="replace"), re.MULTILINE)
            paths = [*edit["only"], *(name.split("/", edit["strip"])[-1] for name in named), "its files"]
            touched = apply_diff(folder_for(paths, home_of), diff, edit["strip"], edit["only"])
        else:
            touched = [folder_for([edit["file"]], home_of) / edit["file"]]
            check(*system.attempt([*tool, "source.cache_function", touched[0], edit["function"]]))
        modules = [path for path in touched if path.suffix == ".py" and files.read_text(path) is not None]
        check(*system.attempt([*tool, "source.check_syntax", *modules]))
    except HostError as error:
        raise HostError(
            f"the patch {edit['name']} does not apply: {str(error).strip()}\n"
            f'Use the package versions that it was made for, or drop it with "patches: {{{edit["name"]}: null}}"'
        ) from None


def check(status: int, output: str) -> None:
    if status:
        raise HostError(output)
