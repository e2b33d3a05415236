"""Building a virtual environment from verified wheels, with no network and no resolver."""

from __future__ import annotations

import zipfile
from pathlib import Path

from . import files, patches, store, system, trees
from .layout import Json
from .server import note


def unpack_uv(wheel: Path, folder: Path) -> Path:
    with zipfile.ZipFile(wheel) as archive:
        name = next(name for name in archive.namelist() if name.endswith("/scripts/uv"))
        files.write(folder / "uv", archive.read(name), 0o755)
    return folder / "uv"


def install(root: str, tree: Path, python: str, installer: str, wheels: list[Json]) -> None:
    # Under the root, since /tmp may be small or mounted noexec.
    scratch = Path(root) / "scratch"
    files.remove(scratch)
    try:
        uv = [unpack_uv(store.blob_path(root, installer), scratch), "--no-config", "--offline"]
        env = {"UV_CACHE_DIR": str(scratch / "cache"), "UV_LINK_MODE": "hardlink", "TMPDIR": str(scratch)}
        for wheel in wheels:
            (scratch / wheel["name"]).symlink_to(store.blob_path(root, wheel["sha256"]))
        system.run([*uv, "venv", "--no-project", "--python", python, tree], env=env)
        if wheels:
            paths = [scratch / wheel["name"] for wheel in wheels]
            command = [*uv, "pip", "install", "--quiet", "--no-deps", "--no-index", "--python", tree, *paths]
            system.run(command, timeout=3600, env=env)
        # uv leaves its lock file open to everyone.
        files.remove(tree / ".lock")
    finally:
        files.remove(scratch)


def build(root: str, path: str, python: str, installer: str, wheels: list[Json], edits: list[Json]) -> None:
    tree = Path(path)
    if trees.is_sealed(tree):
        return
    diffs = [edit["diff"] for edit in edits if edit["diff"]]
    with trees.building(tree, [installer, *(blob["sha256"] for blob in wheels + diffs)]):
        note(f"installing {len(wheels)} wheels")
        install(root, tree, python, installer, wheels)
        for edit in edits:
            note(f"applying the patch {edit['name']}")
            patches.apply(root, tree, edit)
