"""Building a virtual environment from verified wheels, with no network and no resolver."""

from __future__ import annotations

import shutil
import zipfile
from pathlib import Path
from typing import Sequence

from .. import files, system
from ..errors import HostError
from ..layout import Json, agent_link
from ..server import note
from ..transfer import store
from . import conda, patches, scratch, trees

# A build keeps its installer here from step to step.
UV = ".ocrfleet-uv"


class Installer:
    """uv, unpacked from its wheel unless it lies at `program`. `folder` takes all its temporary files."""

    def __init__(self, root: str, wheel: str, folder: Path, program: Path | None = None) -> None:
        self.root, self.scratch, self.program = root, folder, program or folder / "uv"
        if self.program.exists():
            return
        with zipfile.ZipFile(store.blob_path(root, wheel)) as archive:
            name = next(name for name in archive.namelist() if name.endswith("/scripts/uv"))
            # Not flushed: it is large, and gone again before the disk needs to see it.
            with archive.open(name) as source, open(self.program, "wb") as target:
                shutil.copyfileobj(source, target, 1 << 20)
        self.program.chmod(0o755)

    def run(self, *arguments: object) -> None:
        env = {"UV_CACHE_DIR": str(self.scratch / "cache"), "UV_LINK_MODE": "hardlink", "TMPDIR": str(self.scratch)}
        system.run([self.program, "--no-config", "--offline", "--quiet", *arguments], 3600, env=env)

    def install(self, wheels: list[Json], target: Sequence[object]) -> None:
        paths = [self.scratch / wheel["name"] for wheel in wheels]
        for path, wheel in zip(paths, wheels):
            path.symlink_to(store.blob_path(self.root, wheel["sha256"]))
        if paths:
            self.run("pip", "install", "--no-deps", "--no-index", *target, *paths)


def create(root: str, path: str, python: str | list[Json], installer: str, wheels: list[Json]) -> None:
    """`python` is the host's interpreter, or the packages of one."""
    tree = Path(path)
    if trees.is_sealed(tree):
        raise HostError(f"{path} has been built meanwhile. Run the deploy again")
    with trees.discarded_on_failure(tree), scratch.folder(root, "runtime") as folder:
        trees.begin(tree)
        if not isinstance(python, str):
            note("installing Python")
            python = str(conda.install(root, tree, python, folder))
        uv = Installer(root, installer, folder, tree / UV)
        uv.run("venv", "--no-project", "--allow-existing", "--python", python, tree)
        uv.install(wheels, ["--python", tree])


def install(root: str, path: str, installer: str, wheels: list[Json]) -> None:
    with trees.unfinished(path) as tree, scratch.folder(root, "runtime") as folder:
        Installer(root, installer, folder, tree / UV).install(wheels, ["--python", tree])


def patch(root: str, path: str, patch: Json) -> None:
    with trees.unfinished(path) as tree:
        packages = next(tree.glob("lib/python*/site-packages"))
        # The runtime's own Python, since the host's may be too old to parse these files.
        tool = [tree / "bin/python", "-I", "-S", "-B", agent_link(root)]
        patches.apply_pinned(root, patch, lambda package: packages, tool)


def clear_tools(tree: Path) -> None:
    # uv leaves its lock file open to everyone.
    for name in (UV, ".lock"):
        files.remove(tree / name)


def seal(path: str, blobs: list[str]) -> None:
    """`blobs` stay in the store for as long as the runtime does."""
    with trees.unfinished(path) as tree:
        clear_tools(tree)
        trees.seal(tree, blobs)


def discard(path: str) -> None:
    if (Path(path) / trees.UNFINISHED).exists():
        files.remove(Path(path))
