"""What must be on a host before a release can start there. None of it touches what is serving."""

import itertools
import json
from collections.abc import Iterable, Mapping
from functools import lru_cache

from ocrfleet.console.sizes import size
from ocrfleet.onhost.build.base import prepare, stage
from ocrfleet.onhost.build.weights import link, place
from ocrfleet.onhost.files import sha256
from ocrfleet.onhost.layout import FORMAT
from ocrfleet.plan.model import Call
from ocrfleet.plan.staging.instances import Instance, Setting
from ocrfleet.plan.staging.pages import pages_file
from ocrfleet.release import secrets
from ocrfleet.release.contents import Blob, Weights
from ocrfleet.release.model import Release
from ocrfleet.ssh.program import agent_hash, agent_text
from ocrfleet.state.snapshot import Snapshot

# How many times its size a file takes beside itself, by its ending. Wheels and layers unpack to between two and three
# times theirs, and Podman copies a layer first.
UNPACKED = {".whl": 3, ".layer": 4, ".conda": 6, ".tar.bz2": 4}
# Hosts that are alike get the same files.
text_hash = lru_cache(4096)(sha256)


def tree_path(root: str, kind: str, name: str, snapshot: Snapshot) -> str:
    """The intact generation of a runtime or a model folder, or else the first that is unused."""
    first = f"{root}/{kind}/{name}"
    intact = [
        path for path, damage in snapshot.trees.items() if not damage and path.rsplit("/", 1)[1].split(".")[0] == name
    ]
    in_use = {
        tree for service in snapshot.services.values() for each in service.replicas.values() for tree in each.trees
    }
    generations = itertools.chain([first], (f"{first}.{number}" for number in itertools.count(2)))
    return min(intact, default=None) or next(p for p in generations if p not in snapshot.trees and p not in in_use)


def bytes_to_send(blobs: Iterable[Blob], snapshot: Snapshot) -> int:
    present = set(snapshot.machine.blobs)
    return sum({blob.sha256: blob.size for blob in blobs if blob.sha256 not in present}.values())


def disk_needed(calls: Iterable[Call], snapshot: Snapshot) -> int:
    blobs = [blob for call in calls for blob in call.blobs]
    unpacked = sum(times * blob.size for blob in blobs for end, times in UNPACKED.items() if blob.name.endswith(end))
    return bytes_to_send(blobs, snapshot) + unpacked


def prepare_call(root: str, snapshot: Snapshot) -> Call | None:
    if snapshot.agent == agent_hash() and snapshot.python:
        return None
    summary = "update ocrfleet's own program" if snapshot.root else f"make ocrfleet's users, and its folders in {root}"
    arguments = {"root": root, "python": snapshot.unit_python, "agent": agent_text()}
    return Call(summary, prepare, arguments)


def weights_call(setting: Setting, weights: Weights) -> Call:
    if folder := weights.host_path:
        given = {"path": setting.weights, "folder": folder, "blobs": weights.model_dump()["files"]}
        return Call(f"verify the weights in {folder}", link, {**given, "as_root": bool(setting.release.container)})
    sent = size(bytes_to_send(weights.files, setting.snapshot))
    arguments = {"root": setting.root, "path": setting.weights, "blobs": weights.model_dump()["files"]}
    what = "the server code" if setting.release.documents else "the weights"
    return Call(f"place {what} {weights.id} (sends {sent})", place, arguments, tuple(weights.files))


@lru_cache
def release_file(release: Release) -> str:
    return json.dumps({"format": FORMAT, **release.model_dump(mode="json")}, sort_keys=True)


def stale_files(setting: Setting, instances: Iterable[Instance]) -> dict[str, str]:
    """The release's small files that are missing or differ."""
    found = setting.snapshot.service(setting.service).files
    wanted = {f"{each.path}/{name}": text for each in instances for name, text in each.files.items()}
    wanted[f"{setting.folder}/release.json"] = release_file(setting.release)
    if setting.secrets:
        wanted[f"{setting.folder}/{secrets.FILE}"] = setting.secrets
    stale = {path: text for path, text in wanted.items() if found.get(path) != text_hash(text)}
    # By name alone, since another version of Pillow draws other bytes.
    if f"{setting.folder}/pages.json" not in found:
        gate = setting.release.gate
        stale[f"{setting.folder}/pages.json"] = pages_file(gate.size, tuple(gate.languages))
    return stale


def stage_item(path: str, text: str, known: Mapping[str, str]) -> dict[str, str]:
    """What another release has, such as the gate's pages, is copied on the host."""
    like = known.get(text_hash(text))
    return {"path": path, "like": like} if like else {"path": path, "text": text}


def release_call(setting: Setting, stale: dict[str, str], drain_timeout: int) -> Call | None:
    installed = setting.snapshot.service(setting.service)
    if not stale and (installed.base_port, installed.drain_timeout) == (setting.base_port, drain_timeout):
        return None
    known = {digest: path for path, digest in installed.files.items() if path not in stale}
    arguments = {
        "service": setting.service,
        "settings": {"base_port": setting.base_port, "drain_timeout": drain_timeout},
        "contents": [stage_item(path, text, known) for path, text in stale.items()],
    }
    what = f"stage the release {setting.release.id}" if stale else "record the drain timeout"
    return Call(f"{what} of {setting.service}", stage, arguments)
