"""Building a virtual environment from verified wheels, with no network and no resolver."""

from __future__ import annotations

import shutil
import zipfile
from pathlib import Path
from typing import Sequence

from . import conda, files, patches, scratch, store, system, trees
from .layout import Json
from .server import note


class Installer:
    """uv, unpacked from its wheel into a folder that also takes all its temporary files."""

    def __init__(self, root: str, wheel: str, folder: Path) -> None:
        self.root, self.scratch = root, folder
        with zipfile.ZipFile(store.blob_path(root, wheel)) as archive:
            name = next(name for name in archive.namelist() if name.endswith("/scripts/uv"))
            # Not flushed: it is large, and gone again before the disk needs to see it.
            with archive.open(name) as source, open(folder / "uv", "wb") as program:
                shutil.copyfileobj(source, program, 1 << 20)
        (folder / "uv").chmod(0o755)

    def run(self, *arguments: object) -> None:
        env = {"UV_CACHE_DIR": str(self.scratch / "cache"), "UV_LINK_MODE": "hardlink", "TMPDIR": str(self.scratch)}
        system.run([self.scratch / "uv", "--no-config", "--offline", "--quiet", *arguments], 3600, env=env)

    def install(self, wheels: list[Json], target: Sequence[object]) -> None:
        paths = [self.scratch / wheel["name"] for wheel in wheels]
        for path, wheel in zip(paths, wheels):
            path.symlink_to(store.blob_path(self.root, wheel["sha256"]))
        if paths:
            self.run("pip", "install", "--no-deps", "--no-index", *target, *paths)


def blob_hashes(installer: str, wheels: list[Json], edits: list[Json]) -> list[str]:
    diffs = [edit["diff"] for edit in edits if edit["diff"]]
    return [installer, *(blob["sha256"] for blob in wheels + diffs)]


def build(
    root: str, path: str, python: str | list[Json], installer: str, wheels: list[Json], edits: list[Json]
) -> None:
    """`python` is the host's interpreter, or the packages of one."""
    tree = Path(path)
    if trees.is_sealed(tree):
        return
    supplied = [] if isinstance(python, str) else python
    with trees.building(tree, blob_hashes(installer, wheels + supplied, edits)):
        with scratch.folder(root, "runtime") as folder:
            if supplied:
                note("installing Python")
                python = str(conda.install(root, tree, supplied, folder))
            note(f"installing {len(wheels)} wheels")
            uv = Installer(root, installer, folder)
            uv.run("venv", "--no-project", "--allow-existing", "--python", python, tree)
            uv.install(wheels, ["--python", tree])
        # uv leaves its lock file open to everyone.
        files.remove(tree / ".lock")
        for edit in edits:
            note(f"applying the patch {edit['name']}")
            patches.apply(root, tree, edit)
