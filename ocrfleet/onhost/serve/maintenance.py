"""Taking a whole host out of the pool, running a command or rebooting, and bringing the host back.

The command runs under systemd, so a lost connection does not cut a package upgrade short.
"""

from __future__ import annotations

import subprocess
from concurrent.futures import ThreadPoolExecutor

from .. import audit, files, identity, records, system
from ..errors import HostError
from ..layout import HOST_FILE, MAINTENANCE_FILE, STATE, Json, agent_link
from . import draining, floating, pool, switch, units
from .replica import ASIDE, IN, LocalReplica

UNIT = "ocrfleet-maintenance.service"
OUTPUT = STATE / "maintenance.log"
SHOWN_BYTES = 1 << 16
# A documents service calls a pipeline, which calls a model.
CALLERS = ("documents", "pipeline")


def tiers() -> list[list[LocalReplica]]:
    """The host's replicas, with callers before what they call."""
    everyone = [each for each in draining.chosen([], []) if each.current]
    callers = [[each for each in everyone if each.settings.get("engine") == engine] for engine in CALLERS]
    return [*callers, [each for each in everyone if each.settings.get("engine") not in CALLERS]]


def is_running(unit: str) -> bool:
    return units.is_running(units.show([unit])[unit])


def open_job() -> Json:
    job: Json = records.read(MAINTENANCE_FILE).get("open") or {}
    return job


def note(**changes: object) -> None:
    with files.locked("maintenance"):
        records.update(MAINTENANCE_FILE, open={**open_job(), **changes})


def mark(replicas: list[LocalReplica], title: str, by: str) -> None:
    """Drain them. One that an operator or healing has taken out keeps that record, and stays out afterwards."""
    for each in (each for each in replicas if not each.drained):
        reason = {"by": by, "reason": title, "since": audit.now(), "quarantine": False, "maintenance": True}
        records.write(each.drained_file, reason)
    with ThreadPoolExecutor(len(replicas) or 1) as threads:
        list(threads.map(draining.set_aside, replicas))


def take_out(job: str, title: str, by: str) -> None:
    """Engines on cards are stopped too, since a driver cannot be replaced while they hold it."""
    if open_job().get("id") != job:
        if is_running(UNIT):
            raise HostError(f"the command of an earlier run still runs. Wait for it, or run systemctl stop {UNIT}")
        records.update(MAINTENANCE_FILE, open={"id": job, "title": title})
        audit.record("maintenance begins", by=by, job=title)
    floating.withdraw()
    with files.locked("host"):
        for tier in tiers():
            mark(tier, title, by)
        for each in (each for tier in tiers() for each in tier if each.settings.get("accelerator") != "cpu"):
            switch.stop(each)


def start(command: str | None, reboot: bool) -> None:
    """Unless an earlier run has begun this, or has seen it through."""
    earlier = open_job()
    if is_running(UNIT) or (earlier.get("exit") == 0 and (not earlier["reboot"] or has_rebooted(earlier))):
        return
    # The command may hold a secret, so it is in no argument of the unit.
    note(command=command, reboot=reboot, boot=identity.boot(), exit=None)
    host = records.read(HOST_FILE)
    job = [host["python"], "-I", "-S", agent_link(host["root"]), "maintenance.run"]
    system.run(["systemd-run", "--quiet", "--collect", f"--unit={UNIT}", *job])


def run() -> None:
    job, status = open_job(), 0
    files.write(OUTPUT, "", 0o600)
    if job["command"]:
        with open(OUTPUT, "ab") as output:
            argv = ["sh", "-c", job["command"]]
            status = subprocess.call(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    note(exit=status, command=None)
    if job["reboot"] and not status:
        system.run(["systemctl", "reboot"])


def has_rebooted(job: Json) -> bool:
    """After a command that succeeded. One that the host's end cut short must run again."""
    return job.get("exit") == 0 and job["boot"] != identity.boot()


def progress(wait: float) -> Json:
    """Nothing while the command runs, or the host is going down or coming up."""
    if not system.wait_until(lambda: not is_running(UNIT), wait, 0.2):
        return {}
    job = open_job()
    if system.attempt(["systemctl", "is-system-running"])[1].strip() in ("stopping", "initializing"):
        return {}
    if job.get("exit") == 0 and job["reboot"] and not has_rebooted(job):
        return {}
    return {
        "exit": job.get("exit"),
        "output": OUTPUT.read_bytes()[-SHOWN_BYTES:].decode(errors="replace") if OUTPUT.exists() else "",
    }


def gate_errors(replicas: list[LocalReplica]) -> list[str]:
    """Start those that do not run, and wait for their gates. Those that ran all along are gated anew."""
    from ..quality import gate

    errors, waiting = [], []
    for each in replicas:
        if each.live.get("stage") == ASIDE and not gate.misreading(each.live["instance"], each.settings):
            continue
        if each.live.get("error") or each.live.get("stage") == ASIDE or not is_running(each.unit):
            switch.stop(each)
            each.note(error=None, strikes=0, failures=0)
            system.run(["systemctl", "start", "--no-block", each.unit])
        waiting.append(each)
    for each in waiting:
        error = switch.outcome(each)
        errors += [f"{each.service} on device {each.device}: {error}"] if error else []
    return errors


def bring_back(by: str) -> None:
    """All of the host, or none of it."""
    with files.locked("host"):
        admitted: list[LocalReplica] = []
        try:
            for tier in reversed(tiers()):
                ours = [each for each in tier if each.drained.get("maintenance")]
                errors = gate_errors(ours)
                if errors:
                    raise HostError("; ".join(errors))
                for each in ours:
                    admitted.append(each)
                    files.remove(each.drained_file)
                    pool.move(each, IN, strikes=0, checked=audit.clock())
        except HostError:
            mark(admitted, open_job()["title"], by)
            raise


def finish(by: str) -> None:
    floating.rejoin()
    job, done = open_job(), records.read(MAINTENANCE_FILE).get("done", {})
    records.write(MAINTENANCE_FILE, {"done": {**done, job["id"]: audit.now()}}, 0o600)
    audit.record("maintenance ends", by=by, job=job["title"])


def forget(job: str) -> None:
    """Every host has come through, so the same command is a new job from here on."""
    done = records.read(MAINTENANCE_FILE).get("done", {})
    records.update(MAINTENANCE_FILE, done={name: when for name, when in done.items() if name != job})
