"""Moving one replica to another instance: drain, switch, gate, and return or revert.

The job runs under systemd, so it outlives the deployer. Its record on disk lets whoever comes next finish it.
"""

from __future__ import annotations

import fcntl
import time
from pathlib import Path

from .. import audit, files, records, system
from ..errors import HostError
from ..layout import HOST_FILE, RUN, Json, agent_link, release_of
from . import pool, proxy, units
from .replica import ASIDE, FAILED, IN, LEAVING, QUEUED, STARTING, LocalReplica

# Beyond the drain: time for gateways to turn away, and for the engine to obey SIGTERM.
STOP_MARGIN_SECONDS = 60
# While one deployer watches. A job goes on trying, and the next deploy may have repaired what it lacked.
JOB_FAILURES = 3
_failures_before: dict[str, int] = {}


def is_open(record: Json) -> bool:
    return bool(record) and record["verdict"] is None


def is_this_boots(replica: LocalReplica) -> bool:
    """/run is empty after a boot."""
    return (RUN / replica.service / f"switch-{replica.device}").exists()


def begin(
    service: str, device: int, target: str | None, fallback: str | None, force: bool = False, golden: Json | None = None
) -> None:
    """Start the job. No `target` retires the replica; no `fallback` retires it if the target fails.

    With `golden`, the target must also read the pages that golden.stage has put there, within those limits.
    """
    replica = LocalReplica(service, device)
    if is_open(replica.last_switch):
        raise HostError(f"{replica.unit} is already being switched")
    by = records.read(HOST_FILE)["deployer"]
    record = {"from": fallback, "to": target, "phase": "switching", "verdict": None, "error": None, "by": by}
    if golden:
        record["golden"] = golden
    if force:
        replica.note(instance=None)
    files.write(RUN / service / f"switch-{device}", "")
    # On the disk or not at all, so that a boot finds it.
    records.write(replica.switch_file, record, 0o600)
    files.remove(replica.unsaved_switch_file)
    launch(replica)


def launch(replica: LocalReplica) -> None:
    host = records.read(HOST_FILE)
    job = [host["python"], "-I", "-S", agent_link(host["root"]), "switch.run", replica.service, replica.device]
    restart = ["-p", "Restart=on-failure", "-p", "RestartSec=2"]
    command = ["systemd-run", "--quiet", "--collect", f"--unit={replica.switch_unit}", *restart, *job]
    # The previous job may have written its verdict and not yet given up its name.
    if not system.wait_until(lambda: not system.attempt(command)[0], 10):
        system.run(command)


def stop(replica: LocalReplica) -> None:
    serving = replica.live.get("stage") in (IN, LEAVING)
    timeout = STOP_MARGIN_SECONDS + (2 * replica.drain_timeout if serving else 0)
    if system.attempt(["systemctl", "stop", replica.unit], timeout)[0] == 124:
        system.attempt(["systemctl", "kill", "--signal=KILL", replica.unit])
        system.attempt(["systemctl", "stop", replica.unit], STOP_MARGIN_SECONDS)


def outcome(replica: LocalReplica) -> str | None:
    """Wait for the verdict of the unit's own gate, and give the error if it failed."""
    began, next_check = time.monotonic(), 5.0
    while True:
        live, waited = replica.live, time.monotonic() - began
        if live.get("stage") in (IN, ASIDE):
            return None
        if live.get("error"):
            return str(live["error"])
        if waited > next_check:
            next_check = waited + min(waited, 30)
            # Between a failure and the next try the unit has no process, and it may fail before our first hook.
            unit = units.show([replica.unit])[replica.unit]
            if unit["Job"] in ("", "0") and unit["SubState"] in ("dead", "failed", "auto-restart"):
                log = system.attempt(["journalctl", "-q", "-o", "cat", "-n", "5", "-u", replica.unit])[1]
                return str(replica.live.get("error") or f"the unit did not start: {log.strip()}")
        system.rest(waited, 0.05)


def retire(replica: LocalReplica) -> None:
    stop(replica)
    units.uninstall(replica.unit)
    files.remove(replica.folder)
    files.remove(replica.live_file)
    files.remove(replica.drained_file)
    proxy.converge(replica.service)


def point_at(replica: LocalReplica, instance: str, seen: units.Unit | None = None) -> None:
    """Make the unit's next start that of this instance."""
    if replica.current != instance:
        files.link(replica.folder / "current", instance)
    units.install(replica.unit, (Path(instance) / "unit").read_text(encoding="utf-8"), seen)


def move(replica: LocalReplica, target: str | None) -> str | None:
    """Put the replica on `target`, from whatever state it is in, and give the error if it does not get ready."""
    if target is None:
        retire(replica)
        return None
    live, unit = replica.live, units.show([replica.unit])[replica.unit]
    underway = live.get("stage") in (QUEUED, STARTING, IN, ASIDE) and not live.get("error") and units.is_running(unit)
    sound = underway and live["instance"] == replica.current == target and not replica.drift(unit)
    if not sound:
        # If this job dies after the next step, the one that resumes must still restart the engine.
        replica.note(instance=None)
    # All that needs the disk comes first, so that a full one leaves the engine serving.
    point_at(replica, target, unit)
    if replica.drained and not (replica.drained["quarantine"] or units.is_running(unit) or pool.is_experiment(target)):
        # Someone has freed this card, perhaps for its firmware. The gate comes when they undrain it.
        return None
    if not sound:
        stop(replica)
        replica.note(stage=FAILED, error=None, failed_start=None, failures=0, strikes=0)
        if replica.drained.get("quarantine"):
            files.remove(replica.drained_file)
    proxy.converge(replica.service)
    system.run(["systemctl", "start", "--no-block", replica.unit])
    return outcome(replica)


def attempt(replica: LocalReplica, target: str | None) -> str | None:
    try:
        return move(replica, target)
    except (HostError, OSError) as error:
        return str(error)


def run(service: str, device: str) -> None:
    replica = LocalReplica(service, device)
    # Switches share the host's lock; pruning and healing wait for them.
    with files.locked("host", fcntl.LOCK_SH):
        record = replica.last_switch
        if not is_open(record):
            return
        if record["phase"] == "switching":
            quarantine = replica.drained if replica.drained.get("quarantine") else None
            record["error"] = attempt(replica, record["to"])
            record["failed_start"] = replica.live.get("failed_start")
            if record["error"] and quarantine and record["from"]:
                records.write(replica.drained_file, quarantine)
                point_at(replica, record["from"])
                stop(replica)
                close(replica, record, "failed")
                return
            if record["error"] is None or record["from"] == record["to"]:
                close(replica, record, "failed" if record["error"] else "passed")
                return
            record["phase"] = "reverting"
            replica.record_switch(record)
        again = attempt(replica, record["from"])
        if again:
            record["error"] += f"\nThe release before it failed too: {again}"
        close(replica, record, "failed" if again else "reverted")


def close(replica: LocalReplica, record: Json, verdict: str) -> None:
    files.remove(replica.golden_folder / "pages")
    releases = {end: record[end] and release_of(record[end]) for end in ("from", "to")}
    where = {"service": replica.service, "device": replica.device}
    audit.record(f"switch {verdict}", **where, **releases, by=record["by"], error=record["error"])
    replica.record_switch({**record, "phase": "done", "verdict": verdict})


def settle_after_reboot(replica: LocalReplica) -> None:
    """A switch that the host's death cut short never passed its gate, so the replica goes back."""
    record = replica.last_switch
    if is_open(record) and not is_this_boots(replica):
        if record["from"]:
            point_at(replica, record["from"])
        close(replica, {**record, "error": "the host went down during the switch"}, "reverted")


def resume(replica: LocalReplica) -> None:
    """Get an open switch going again if its job has died, and refuse to wait for one that cannot run."""
    if not is_this_boots(replica):
        return settle_after_reboot(replica)
    job = units.show([replica.switch_unit])[replica.switch_unit]
    if not units.is_running(job):
        return launch(replica)
    if job["SubState"] == "auto-restart":
        first = _failures_before.setdefault(replica.switch_unit, int(job["NRestarts"]))
        if int(job["NRestarts"]) - first >= JOB_FAILURES:
            log = system.attempt(["journalctl", "-q", "-o", "cat", "-n", "4", "-u", replica.switch_unit])[1]
            raise HostError(f"{replica.switch_unit} keeps failing:\n{log.strip()}")


def verdicts(service: str, wait: float) -> dict[str, Json]:
    """Every device's last switch, after waiting a moment for those in flight. Jobs that have died are resumed."""

    def latest() -> dict[str, Json]:
        paths = LocalReplica(service, 0).folder.parent.glob("switch-*.json")
        return {
            device: LocalReplica(service, device).last_switch for device in (path.stem.split("-")[1] for path in paths)
        }

    watched = [LocalReplica(service, device) for device, record in latest().items() if is_open(record)]

    def in_flight() -> list[LocalReplica]:
        return [replica for replica in watched if is_open(replica.last_switch)]

    if not system.wait_until(lambda: not in_flight(), wait, max(0.05, wait / 200)):
        for replica in in_flight():
            resume(replica)
    return latest()
