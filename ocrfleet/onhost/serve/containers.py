"""Docker and Podman, as far as they are alike: our images, and a replica's container."""

from __future__ import annotations

from pathlib import Path

from .. import files, records, system
from ..layout import RUN, STATE, container_id_file, container_name, replica_unit

# In a runtime's folder, in place of a virtual environment.
RECORD = "image.json"
PULLED = STATE / "pulled.json"


def image_id(engine: str, name: str) -> str | None:
    status, output = system.attempt([engine, "image", "inspect", "--format", "{{.Id}}", name])
    return None if status else output.split()[-1]


def fault(tree: Path) -> str | None:
    record = records.read(tree / RECORD)
    if record and image_id(record["engine"], record["tag"]) != record["id"]:
        return f"the image {record['tag']} is missing or was replaced"
    return None


def note_pull(engine: str, source: str) -> None:
    """Before the pull, so that the image is known as ours whatever fails afterwards."""
    pulled = records.read(PULLED).get("images", [])
    if [engine, source] not in pulled:
        records.write(PULLED, {"images": [*pulled, [engine, source]]})


def forget(tree: Path) -> None:
    record = records.read(tree / RECORD)
    if record:
        system.attempt([record["engine"], "rmi", record["tag"]], 600)


def drop_unused(root: str) -> None:
    """Delete the images that we pulled and that no runtime comes from. The engine keeps any that is in use."""
    pulled = records.read(PULLED).get("images", [])
    if not pulled:
        return
    images = [records.read(tree / RECORD) for tree in files.children(Path(root) / "runtimes")]
    needed = [[record["engine"], record["source"]] for record in images if record]
    for engine, source in pulled:
        if [engine, source] not in needed:
            system.attempt([engine, "rmi", source], 600)
    records.write(PULLED, {"images": [image for image in pulled if image_id(*image)]})


def clear(engine: str | None, service: str, device: int) -> None:
    """A container outlives the command that ran it, if that is killed."""
    if engine:
        system.attempt([engine, "rm", "--force", container_name(service, device)])
        files.remove(container_id_file(service, device))


def units_by_id() -> dict[str, str]:
    """The engines put a container into a cgroup that has its id, outside our unit's."""
    found = {(files.read_text(path) or "").strip(): path for path in RUN.glob("*/*.cid")}
    return {name: replica_unit(path.parent.name, int(path.stem)) for name, path in found.items() if name}
