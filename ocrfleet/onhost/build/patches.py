"""Patching installed packages. A patch goes in whole or not at all."""

from __future__ import annotations

import importlib.util
import mmap
import re
import tempfile
from pathlib import Path
from typing import Callable, Optional, Sequence

from .. import system
from ..errors import HostError
from ..layout import Json
from ..transfer import store
from . import source

# The folder that holds a package, by its name.
HomeOf = Callable[[str], Optional[Path]]
# The command that runs our program with another Python.
Tool = Sequence[object]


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


def git_apply(packages: Path, diff: bytes, patch: Json, *options: str) -> str:
    # Below someone's repository, git would skip every path and still succeed.
    env = {"GIT_CEILING_DIRECTORIES": str(packages.parent)}
    only = [f"--include={glob}" for glob in patch["only"]]
    with tempfile.NamedTemporaryFile(suffix=".patch", buffering=0) as file:
        file.write(as_written(diff))
        argv = ["git", "apply", f"-p{patch['strip']}", "--whitespace=nowarn", *only, *options, file.name]
        return system.run(argv, cwd=packages, env=env)


def folder_of_diff(diff: bytes, patch: Json, home_of: HomeOf) -> Path:
    named = re.findall(r"^\+\+\+ (\S+)", as_written(diff).decode(errors="replace"), re.MULTILINE)
    return folder_for([*patch["only"], *(name.split("/", patch["strip"])[-1] for name in named), "its files"], home_of)


def touched_by(packages: Path, diff: bytes, patch: Json) -> list[Path]:
    listing = git_apply(packages, diff, patch, "--numstat", "-z")
    touched = [packages / line.split("\t")[-1] for line in listing.split("\0") if line]
    if not touched:
        raise HostError(f"it changes no file that matches {', '.join(patch['only'])}")
    return touched


def folder_for(paths: list[str], home_of: HomeOf) -> Path:
    """The folder that these paths count from: that of the first package among them which is installed."""
    folder = next(filter(None, (home_of(path.split("/")[0]) for path in paths)), None)
    if not folder:
        raise HostError(f"no package holds {', '.join(paths[:3])}")
    return folder


def on_source(tool: Tool, function: Callable[..., None], *arguments: object) -> None:
    """Run a function of `source`: here, or with another Python."""
    if not tool:
        return function(*map(str, arguments))
    status, output = system.attempt([*tool, f"source.{function.__name__}", *arguments])
    if status:
        raise HostError(output)


def apply(patch: Json, diff: bytes | None, home_of: HomeOf, tool: Tool = ()) -> None:
    needs = patch["needs"]
    if needs and not holds(folder_for([needs["file"]], home_of) / needs["file"], needs["symbol"]):
        raise HostError(f"it needs {needs['symbol']}, which {needs['file']} lacks")
    if diff is None:
        on_source(tool, source.cache_function, folder_for([patch["file"]], home_of) / patch["file"], patch["function"])
        return
    packages = folder_of_diff(diff, patch, home_of)
    touched = touched_by(packages, diff, patch)
    git_apply(packages, diff, patch)
    try:
        on_source(tool, source.check_syntax, *(path for path in touched if path.suffix == ".py" and path.is_file()))
    except HostError:
        git_apply(packages, diff, patch, "--reverse")
        raise


def is_applied(patch: Json, diff: bytes | None, home_of: HomeOf) -> bool:
    """It may also raise HostError to say no."""
    if diff is None:
        text = (folder_for([patch["file"]], home_of) / patch["file"]).read_bytes()
        return bool(source.with_cache(text, patch["function"]) == text)
    packages = folder_of_diff(diff, patch, home_of)
    git_apply(packages, diff, patch, "--reverse", "--check")
    return bool(touched_by(packages, diff, patch))


def apply_pinned(root: str, patch: Json, home_of: HomeOf, tool: Tool = ()) -> None:
    """A recipe's patch, whose diff is in the store."""
    diff = store.blob_path(root, patch["diff"]["sha256"]).read_bytes() if patch["diff"] else None
    try:
        apply(patch, diff, home_of, tool)
    except HostError as error:
        raise HostError(
            f"the patch {patch['name']} does not apply: {str(error).strip()}\n"
            f'Use the package versions that it was made for, or drop it with "patches: {{{patch["name"]}: null}}"'
        ) from None


def imported_home(package: str) -> Path | None:
    """For the running Python: site-packages, or a checkout for a package that is installed editable."""
    spec = importlib.util.find_spec(package) if package.isidentifier() else None
    folders = spec and spec.submodule_search_locations
    return Path(next(iter(folders))).parent if folders else None
