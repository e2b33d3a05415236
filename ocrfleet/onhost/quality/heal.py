"""Healing, run by a timer: repeat the gate, restart what fails it, and quarantine what that does not help."""

from __future__ import annotations

import contextlib
import fcntl
import os
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Iterator

from .. import audit, files, lease, processes, records, system
from ..layout import HEAL_SERVICE, HEAL_TIMER, UNITS, Json
from ..serve import pool, replica, units
from ..serve.replica import IN, LEAVING, OUT, LocalReplica
from . import experiment
from .examining import Condition, answered, examine

# Restarts, and failed starts after them, before a quarantine.
STRIKES = 3
# A replica that has read well for this long starts with a clean record.
FORGIVE_SECONDS = 3600
# Of its memory cap. The rest is for the documents that it has in hand.
RECYCLE_SHARE = 0.8
# So that one whose cap is too low for it still serves.
RECYCLE_PAUSE_SECONDS = 300


def has_sibling(each: LocalReplica) -> bool:
    others = (other for other in replica.of_service(each.service) if other.device != each.device)
    return any(other.live.get("stage") == IN for other in others)


def report(event: str, each: LocalReplica, fault: object) -> None:
    print(f"{each.unit}: {event}: {fault}")
    audit.record(event, service=each.service, device=each.device, by="healing", error=fault)


def strike(each: LocalReplica, fault: str | None) -> Json:
    """The failure count makes the unit wait before it starts."""
    strikes, now = each.live.get("strikes", 0) + 1, audit.clock()
    return {"strikes": strikes, "failures": strikes, "struck": now, "error": fault, "passed": False, "checked": now}


def restart(each: LocalReplica, event: str, reason: str | None, **details: object) -> None:
    report(event, each, reason)
    pool.move(each, LEAVING, **details)
    system.run(["systemctl", "restart", "--no-block", each.unit])


def quarantine(each: LocalReplica, fault: object) -> None:
    report("quarantine", each, fault)
    records.write(each.drained_file, {"by": "healing", "reason": fault, "since": audit.now(), "quarantine": True})
    pool.move(each, LEAVING if each.live["stage"] == IN else each.live["stage"], passed=False, hurry=True)
    system.run(["systemctl", "stop", "--no-block", each.unit])


def act(each: LocalReplica, verdict: Condition, fault: str | None) -> None:
    live = each.live
    if verdict is Condition.OCCUPIED:
        # No request outlasts the proxies' timeout, so a pipeline that answers none for longer hangs.
        answers = answered(each)
        seen, since = live.get("stalled") or (None, 0)
        if seen != answers or live["direct"]:
            with files.locked(pool.lock_name(each.service)):
                each.note(stalled=[answers, audit.clock()])
        elif audit.clock() - since > pool.LONGEST_REQUEST_SECONDS:
            verdict, fault = Condition.BROKEN, "the pipeline hangs: it has answered no request in 30 minutes"
    if verdict is Condition.SOUND:
        strikes = live.get("strikes", 0) if audit.clock() - live.get("struck", 0) < FORGIVE_SECONDS else 0
        pool.move(each, IN, passed=True, checked=audit.clock(), warning=None, strikes=strikes)
    elif verdict is Condition.MISREADS:
        if live.get("passed", True):
            report("misreads", each, fault)
        pool.move(each, IN, passed=False, checked=audit.clock(), warning=fault)
    elif verdict is Condition.UNKNOWN and fault != live.get("warning"):
        report("not gated", each, fault)
        pool.move(each, IN, warning=fault)
    elif verdict is Condition.BROKEN and live.get("strikes", 0) >= STRIKES and has_sibling(each):
        quarantine(each, fault)
    elif verdict is Condition.BROKEN:
        restart(each, "restart", fault, hurry=True, **strike(each, fault))


def follow_up(each: LocalReplica) -> None:
    """Quarantine or restart a replica that is out already."""
    live = each.live
    waiting = pool.is_condemned(live) and live["stage"] == OUT
    # The strike for which it waits has had no restart yet.
    if live.get("error") and live.get("strikes", 0) - waiting >= STRIKES and has_sibling(each):
        quarantine(each, live["error"])
    elif waiting:
        system.run(["systemctl", "try-restart", "--no-block", each.unit])


def recycle(everyone: list[LocalReplica]) -> None:
    """Restart the replica that is nearest to its memory cap, if it is near and none is being recycled."""
    if any(each.live.get("recycling") and not each.live.get("error") for each in everyone):
        return
    shares = {
        each: processes.memory(each.unit) / each.settings["memory_cap"]
        for each in everyone
        if each.settings.get("memory_cap")
        and each.live.get("stage") == IN
        and audit.clock() - each.live.get("recycled", 0) > RECYCLE_PAUSE_SECONDS
    }
    if shares and max(shares.values()) >= RECYCLE_SHARE:
        each = max(shares, key=shares.__getitem__)
        reason = f"it holds {shares[each]:.0%} of its memory cap of {each.settings['memory_cap'] >> 20} MiB"
        restart(each, "recycle", reason, recycling=True, recycled=audit.clock())


@contextlib.contextmanager
def turn() -> Iterator[bool]:
    """Whether units may be stopped and started: no deployer and no switch is at work."""
    descriptor = files.open_lock("host")
    try:
        yield lease.try_lock(descriptor, fcntl.LOCK_EX) and not lease.holder()
    finally:
        os.close(descriptor)


def settle(each: LocalReplica, start: str, verdict: Condition, fault: str | None) -> None:
    enforced = verdict is Condition.MISREADS and each.settings.get("gate", {}).get("mode") != "warn"
    # Whoever else is at work on this host.
    if enforced and pool.expel(each, start, **strike(each, fault)):
        report("taken out", each, fault)
    with turn() as free:
        if free and each.current and not each.drained:
            live = each.live
            if live.get("stage") == IN and live.get("start") == start:
                act(each, verdict, fault)
            else:
                follow_up(each)


def undrained() -> list[LocalReplica]:
    everyone = (each for name in replica.service_names() for each in replica.of_service(name))
    return [each for each in everyone if each.current and not each.drained]


def run() -> None:
    if not lease.holder():
        experiment.resume()
    with turn() as free:
        if free:
            for each in undrained():
                follow_up(each)
            recycle(undrained())
    lives = {each: each.live for each in undrained()}
    serving = [each for each, live in lives.items() if live.get("stage") == IN and live["instance"] and each.settings]
    # With no lock, since a hung engine takes minutes to tell and a rollout must not wait for that.
    with ThreadPoolExecutor(len(serving) or 1) as threads:
        examined = {threads.submit(examine, each): each for each in serving}
        for done in as_completed(examined):
            settle(examined[done], lives[examined[done]].get("start", ""), *done.result())


def install(service: str, timer: str) -> None:
    files.write(UNITS / HEAL_SERVICE, service)
    units.install(HEAL_TIMER, timer)
    if units.show([HEAL_SERVICE])[HEAL_SERVICE]["NeedDaemonReload"] == "yes":
        system.run(["systemctl", "daemon-reload"])
    system.run(["systemctl", "restart", HEAL_TIMER])


def uninstall() -> None:
    system.attempt(["systemctl", "stop", HEAL_TIMER, HEAL_SERVICE])
    for name in (HEAL_TIMER, HEAL_SERVICE):
        units.uninstall(name)
