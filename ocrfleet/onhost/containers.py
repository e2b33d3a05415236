"""Docker and Podman, as far as they are alike: our images, and a replica's container."""

from __future__ import annotations

from pathlib import Path

from . import files, system
from .layout import RUN, Json, container_id_file, container_name, replica_unit

# In a runtime's folder, in place of a virtual environment.
RECORD = "image.json"


def image_id(engine: str, name: str) -> str | None:
    status, output = system.attempt([engine, "image", "inspect", "--format", "{{.Id}}", name])
    return None if status else output.split()[-1]


def fault(tree: Path) -> str | None:
    record = files.read_json(tree / RECORD)
    if record and image_id(record["engine"], record["tag"]) != record["id"]:
        return f"the image {record['tag']} is missing or was replaced"
    return None


def siblings(tree: Path, source: str) -> list[Json]:
    """The records of the other runtimes that come from the same image."""
    records = (files.read_json(other / RECORD) for other in files.children(tree.parent) if other != tree)
    return [record for record in records if record.get("source") == source]


def forget(tree: Path) -> None:
    """Delete a runtime's image, and the vendor's too if we pulled it and nothing of ours needs it."""
    record = files.read_json(tree / RECORD)
    if record:
        unused = record["pulled"] and not siblings(tree, record["source"])
        for name in [record["tag"], *([record["source"]] if unused else [])]:
            system.attempt([record["engine"], "rmi", name], 600)


def clear(engine: str | None, service: str, device: int) -> None:
    """A container outlives the command that ran it, if that is killed."""
    if engine:
        system.attempt([engine, "rm", "--force", container_name(service, device)])
        files.remove(container_id_file(service, device))


def units_by_id() -> dict[str, str]:
    """The engines put a container into a cgroup that has its id, outside our unit's."""
    found = {(files.read_text(path) or "").strip(): path for path in RUN.glob("*/*.cid")}
    return {name: replica_unit(path.parent.name, int(path.stem)) for name, path in found.items() if name}
