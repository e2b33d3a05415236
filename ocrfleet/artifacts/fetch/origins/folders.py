"""The files of a local folder that are meant to reach hosts."""

from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from ocrfleet.artifacts.lock.pins import is_inner_path
from ocrfleet.errors import InputError

# What git, the hubs' clients and file managers leave in a model folder.
_BOOKKEEPING = {".git", ".gitattributes", ".cache", ".huggingface", ".msc", ".mv", ".mdl", ".lock", ".DS_Store"}


def is_wanted(name: str, exclude: list[str]) -> bool:
    parts = name.split("/")
    if any(part in _BOOKKEEPING or part.startswith("._") for part in parts):
        return False
    # A pattern that names a folder leaves out all that is in it.
    paths = ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]
    return not any(fnmatchcase(path, pattern.removeprefix("./").rstrip("/")) for path in paths for pattern in exclude)


def walk(
    folder: Path, wanted: Callable[[str], bool], prefix: str = "", above: frozenset[Path] = frozenset()
) -> Iterator[str]:
    if folder.resolve() in above:
        raise InputError(f"{folder} links to a folder above it. Remove the link, or leave it out with `exclude`.")
    for path in sorted(folder.iterdir()):
        name = prefix + path.name
        if not wanted(name):
            continue
        if not is_inner_path(name):
            raise InputError(f"The name of {str(path)!r} is not plain UTF-8 text. Rename it, or `exclude` it.")
        if path.is_dir():
            yield from walk(path, wanted, f"{name}/", above | {folder.resolve()})
        elif not path.is_file():
            raise InputError(f"{path} is a broken link or not a plain file. Download it again, or `exclude` it.")
        elif name.endswith(".incomplete"):
            raise InputError(f"{path} is left from a download that did not finish. Finish that, or delete the file.")
        else:
            yield name
