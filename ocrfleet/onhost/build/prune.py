"""Deleting what no replica runs and no rollback can need, and mending damaged records."""

from __future__ import annotations

import contextlib
from pathlib import Path

from .. import files, records
from ..errors import HostError
from ..layout import CANN_VARIABLE, SERVICES, release_of
from ..probe import services
from ..serve import containers, replica
from . import trees


def garbage(root: str, damage: dict[str, str | None]) -> list[Path]:
    return [*unused(root, damage), *records.damaged()]


def unused(root: str, damage: dict[str, str | None]) -> list[Path]:
    """Releases, instances and trees to delete, given each sealed tree's damage."""
    found, in_use, wanted = [], set(), set()
    for folder in files.children(Path(root) / "releases"):
        service = folder.name
        ledger = records.read(SERVICES / service / "service.json").get("ledger", {})
        history = [*ledger.get("history", []), ledger.get("left", []), (ledger.get("trial") or {}).get("releases", [])]
        instances = {link for each in replica.of_service(service) for link in (each.current, each.good) if link}
        kept = {*map(release_of, instances), *(release for entry in history for release in entry)}
        for instance in instances:
            with contextlib.suppress(HostError, KeyError):
                settings = records.read(Path(instance) / "replica.json")
                in_use |= {settings["runtime"], settings["weights"], settings.get("cann")}
        for name, release in services.describe_releases(root, service).items():
            if name in kept:
                wanted |= {release.get("runtime"), release.get("weights"), release.get("env", {}).get(CANN_VARIABLE)}
        for path in files.children(folder):
            if path.name not in kept:
                found.append(path)
            else:
                found += [child for child in files.children(path) if child.is_dir() and str(child) not in instances]
    for kind in trees.KINDS:
        for tree in files.children(Path(root) / kind):
            intact = damage.get(str(tree), "unsealed") is None
            if str(tree) not in in_use and not (intact and tree.name.split(".")[0] in wanted):
                found.append(tree)
    return found


def collect(root: str) -> None:
    with files.locked("host"):
        records.mend()
        for path in unused(root, trees.survey(root)):
            with contextlib.suppress(HostError):
                containers.forget(path)
            # The seal goes first, so that a half-deleted tree never counts.
            if path.is_dir() and not path.is_symlink():
                files.remove(path / trees.SEAL)
            files.remove(path)
        containers.drop_unused(root)
        needed = set()
        for kind in trees.KINDS:
            for tree in files.children(Path(root) / kind):
                with contextlib.suppress(HostError):
                    needed.update(records.read(tree / trees.SEAL).get("blobs", []))
        for blob in files.children(Path(root) / "store"):
            if blob.name not in needed:
                files.remove(blob)
        trees.reseal(root)
