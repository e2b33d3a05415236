"""What a host says of its services, and the record of a finished rollout."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path

from .. import audit, files, records
from ..errors import HostError
from ..layout import CLIENT_KEY, OUTDATED_KEY, SERVICES, Json
from ..serve import haproxy, replica, slots, switch, units
from ..serve.replica import LocalReplica

STATE_OF_STAGE = {
    replica.QUEUED: "queued",
    replica.STARTING: "starting",
    replica.IN: "ready",
    replica.LEAVING: "draining",
    replica.OUT: "draining",
}


def state_of(each: LocalReplica, live: Json, unit: units.Unit, front: dict[str, dict[str, str]]) -> str:
    if switch.is_open(each.last_switch):
        return "switching"
    if each.drained and live.get("stage") != replica.LEAVING:
        return "quarantined" if each.drained["quarantine"] else "drained"
    if not units.is_running(unit):
        return "stopped"
    if live.get("error"):
        return "failed"
    state = STATE_OF_STAGE.get(live.get("stage", ""), "starting")
    if state == "ready" and front.get(f"replicas/spare{each.device}", {}).get("status", "").startswith("DOWN"):
        return "unhealthy"
    return state


def describe_replica(each: LocalReplica, unit: units.Unit, front: dict[str, dict[str, str]]) -> Json:
    live, settings, drained = each.live, each.settings, each.drained
    rows = [front.get(f"replicas/{role}{each.device}", {}) for role in ("replica", "spare")]
    drift = each.drift(unit)
    if not drift and unit["UnitFileState"] != "enabled":
        drift = "its unit is disabled"
    if not drift and units.is_running(unit) and live.get("instance") != each.current:
        drift = "it runs something other than its unit says"
    started = live.get("since") if live.get("stage") in (replica.IN, replica.ASIDE) else None
    if started and settings.get("vlm") and CLIENT_KEY.exists() and audit.stamp(CLIENT_KEY.stat().st_mtime) > started:
        drift = drift or OUTDATED_KEY
    return {
        "instance": each.current,
        "good": each.good,
        "state": state_of(each, live, unit, front),
        "drift": drift,
        "trees": each.trees("current"),
        "good_trees": each.trees("good"),
        **{key: settings.get(key) for key in ("port", "direct", "model", "engine", "vlm")},
        "card": settings.get("card", 0),
        "gated": live.get("stage") in (replica.IN, replica.ASIDE),
        "aside_reason": (drained and ": ".join(filter(None, [drained["by"], drained["reason"]]))) or None,
        "in_maintenance": bool(drained.get("maintenance")),
        "requests": sum(int(row.get("scur") or 0) for row in rows) if front else None,
        "changed": each.current and audit.stamp((each.folder / "current").lstat().st_mtime),
        **{key: live.get(key) for key in ("error", "warning", "since")},
    }


def describe_replicas(service: str, shown: dict[str, units.Unit] | None = None) -> dict[int, Json]:
    """`shown` holds units that systemd has just been asked about."""
    replicas, front, shown = replica.of_service(service), haproxy.stats(service), shown or {}
    shown = {**shown, **units.show([each.unit for each in replicas if each.unit not in shown])}
    return {each.device: describe_replica(each, shown[each.unit], front) for each in replicas}


def describe_releases(root: str, service: str) -> dict[str, Json]:
    releases = {}
    for folder in files.children(Path(root) / "releases" / service):
        with contextlib.suppress(HostError):
            releases[folder.name] = records.read(folder / "release.json")
    return {name: release for name, release in releases.items() if release}


def describe(root: str, service: str, shown: dict[str, units.Unit]) -> Json:
    small_files = [path for path in (Path(root) / "releases" / service).rglob("[!.]*") if path.is_file()]
    # The controller knows the gate's pages by name alone, so damaged ones count as missing.
    small_files = [path for path in small_files if path.name != "pages.json" or not records.is_damaged(path)]
    stored = records.read(SERVICES / service / "service.json")
    return {
        **stored,
        # As text: it names every host, and the controller parses equal ones once.
        "ledger": json.dumps(stored.get("ledger", {})),
        "replicas": describe_replicas(service, shown),
        "releases": describe_releases(root, service),
        "files": {str(path): files.file_sha256(path) for path in small_files},
    }


def memory_in_use() -> dict[str, dict[int, int | None]]:
    """MiB on each replica's device. A tool that hangs is not waited for."""
    outputs: dict[str, str] = {}
    return {
        name: {each.device: slots.memory_used(each.settings, outputs, 5) for each in replica.of_service(name)}
        for name in replica.service_names()
    }


def commit(service: str, devices: list[int], ledger: Json | None) -> None:
    """A release has completed: what these replicas run now is what a later failure goes back to."""
    for device in devices:
        each = LocalReplica(service, device)
        if each.unsaved_switch_file.exists():
            each.record_switch(each.last_switch)
        if each.current and each.current != each.good:
            files.link(each.folder / "good", each.current)
    if ledger:
        records.update(SERVICES / service / "service.json", ledger=ledger)
