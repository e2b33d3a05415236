"""Changing a virtual environment of the user's own. All but `create` and its check run with its Python."""

from __future__ import annotations

import base64
import importlib.util
import os
import platform
import sys
import sysconfig
from pathlib import Path

from .. import files, system
from ..build import patches, runtime, scratch, trees
from ..errors import HostError
from ..layout import Json
from .staging import refuse_release, staged


def installed() -> list[Path]:
    return sorted(Path(sysconfig.get_path("purelib")).glob("*.dist-info"))


def describe() -> Json:
    """What decides which wheels fit."""
    python = f"{sys.version_info[0]}.{sys.version_info[1]}"
    return {
        "platform": {"arch": os.uname().machine, "glibc": platform.libc_ver()[1], "python": python},
        "versions": dict(folder.stem.rsplit("-", 1) for folder in installed() if "-" in folder.stem),
        "has_pip": bool(importlib.util.find_spec("pip")),
    }


def is_created(path: str) -> bool:
    return (Path(path) / "bin/python3").exists() and not (Path(path) / trees.UNFINISHED).exists()


def create(root: str, path: str, installer: str, wheels: list[Json]) -> None:
    tree = Path(path)
    with staged(root, [installer, *(wheel["sha256"] for wheel in wheels)]):
        if tree.exists() and any(tree.iterdir()) and not (tree / trees.UNFINISHED).exists():
            raise HostError(f"{path} holds files, but no bin/python3. Name a new or an empty folder")
        runtime.create(os.path.abspath(root), os.path.abspath(path), sys.executable, installer, wheels)
    runtime.clear_tools(tree)
    files.remove(tree / trees.UNFINISHED)


def lacking(wheels: list[Json]) -> list[str]:
    """By the hashes in each wheel's RECORD, which tell two builds of one version apart and which no patch changes."""
    records = {folder.name.lower(): files.read_text(folder / "RECORD") or "" for folder in installed()}
    found = {name: {line.rsplit(",", 2)[-2] for line in text.splitlines() if line} for name, text in records.items()}
    return [wheel["name"] for wheel in wheels if not found.get(wheel["info"].lower(), set()) >= set(wheel["hashes"])]


def install(root: str, path: str, installer: str | None, wheels: list[Json]) -> None:
    """With the environment's own pip, or else with the uv that `installer` is."""
    root = os.path.abspath(root)
    with staged(root, [*filter(None, [installer]), *(wheel["sha256"] for wheel in wheels)]):
        if installer:
            with scratch.folder(root, "wheels") as folder:
                runtime.Installer(root, installer, folder).install(wheels, ["--reinstall", "--python", sys.executable])
            runtime.clear_tools(Path(path))
            return
        with scratch.holding(root, "wheels", wheels) as (_, paths):
            options = ["--no-deps", "--no-index", "--force-reinstall", "--disable-pip-version-check"]
            system.run([sys.executable, "-I", "-m", "pip", "--isolated", "install", *options, *paths], 3600)


def is_patched(patch: Json, diff: str | None) -> bool:
    return patches.is_applied(patch, base64.b64decode(diff) if diff else None, patches.imported_home)


def patch(path: str, patch: Json, diff: str | None) -> None:
    refuse_release(path)
    try:
        patches.apply(patch, base64.b64decode(diff) if diff else None, patches.imported_home)
    except HostError as error:
        raise HostError(f"the patch {patch['name']} does not apply: {error}") from None
