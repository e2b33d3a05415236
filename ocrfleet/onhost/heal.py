"""Healing, run by a timer: repeat the gate, restart what fails it, and quarantine what that does not help."""

from __future__ import annotations

import fcntl
import http.client
import re
from concurrent.futures import ThreadPoolExecutor

from . import audit, files, gate, haproxy, lease, pool, records, replica, system, trial, units
from .errors import HostError
from .layout import HEAL_SERVICE, HEAL_TIMER, UNITS, Json
from .replica import IN, Replica

# Restarts, and failed starts after them, before a quarantine.
STRIKES = 3
# A replica that has read well for this long starts with a clean record.
FORGIVE_SECONDS = 3600
TOKENS = re.compile(rb"^vllm:(?:prompt|generation)_tokens_total\S* .*$", re.MULTILINE)


def progress(each: Replica) -> object:
    """Something that changes while the engine does any work: its token counters, and the answers it has given."""
    try:
        tokens = TOKENS.findall(gate.request(each.live["port"], "/metrics", 10)[1])
    except (OSError, http.client.HTTPException):
        tokens = []
    rows = haproxy.stats(each.service)
    return tokens, [rows.get(f"replicas/{role}{each.device}", {}).get("hrsp_2xx") for role in ("replica", "spare")]


def examine(each: Replica) -> tuple[str, str | None]:
    """sound, busy, misreads or broken, and what was seen."""
    instance, settings, before = each.live["instance"], each.settings, progress(each)
    if settings.get("vlm") and not gate.is_up(settings["vlm"]["origin"]):
        # No restart of a pipeline brings its VLM back.
        return "busy", f"its VLM at {settings['vlm']['origin']} is down"
    try:
        # Twice, since this runs all day and a sound model misreads now and then.
        fault = gate.misreading(instance, settings) and gate.misreading(instance, settings)
    except gate.SilenceError as error:
        return ("busy", None) if progress(each) != before else ("broken", str(error))
    except HostError as error:
        return "broken", str(error)
    return ("misreads", fault) if fault else ("sound", None)


def has_sibling(each: Replica) -> bool:
    others = (other for other in replica.of_service(each.service) if other.device != each.device)
    return any(other.live.get("stage") == IN for other in others)


def report(event: str, each: Replica, fault: object) -> None:
    print(f"{each.unit}: {event}: {fault}")
    audit.record(event, service=each.service, device=each.device, by="healing", error=fault)


def restart(each: Replica, fault: str | None) -> None:
    strikes = each.live.get("strikes", 0) + 1
    report("restart", each, fault)
    # The failure count makes the unit wait before it starts, and a short drain will do for what is in flight.
    details = {"strikes": strikes, "failures": strikes, "struck": audit.clock(), "error": fault, "hurry": True}
    pool.move(each, replica.LEAVING, passed=False, checked=audit.clock(), **details)
    system.run(["systemctl", "restart", "--no-block", each.unit])


def quarantine(each: Replica, fault: object) -> None:
    report("quarantine", each, fault)
    records.write(each.drained_file, {"by": "healing", "reason": fault, "since": audit.now(), "quarantine": True})
    pool.move(each, replica.LEAVING if each.live["stage"] == IN else each.live["stage"], passed=False, hurry=True)
    system.run(["systemctl", "stop", "--no-block", each.unit])


def act(each: Replica, verdict: str, fault: str | None) -> None:
    live = each.live
    if verdict == "sound":
        strikes = live.get("strikes", 0) if audit.clock() - live.get("struck", 0) < FORGIVE_SECONDS else 0
        pool.move(each, IN, passed=True, checked=audit.clock(), warning=None, strikes=strikes)
    elif verdict == "misreads" and (each.settings["gate"]["mode"] == "warn" or not has_sibling(each)):
        # Some output beats none, and the fault may be the gate's own. The alert fires.
        if live.get("passed", True):
            report("misreads", each, fault)
        pool.move(each, IN, passed=False, checked=audit.clock(), warning=fault)
    elif verdict != "busy" and live.get("strikes", 0) >= STRIKES and has_sibling(each):
        quarantine(each, fault)
    elif verdict != "busy":
        restart(each, fault)


def run() -> None:
    if lease.holder():
        return
    trial.resume()
    everyone = [each for name in replica.service_names() for each in replica.of_service(name) if not each.drained]
    starts: dict[Replica, Json] = {each: each.live for each in everyone}
    serving = [each for each, live in starts.items() if live.get("stage") == IN and live["instance"] and each.settings]
    # With no lock, since a hung engine takes minutes to tell and a rollout must not wait for that.
    with ThreadPoolExecutor(len(serving) or 1) as threads:
        verdicts = dict(zip(serving, threads.map(examine, serving)))
    if not lease.try_lock(files.open_lock("host"), fcntl.LOCK_EX) or lease.holder():
        return
    for each in everyone:
        live = each.live
        if each.drained or not each.current:
            continue
        if each in verdicts and live.get("stage") == IN and live.get("start") == starts[each].get("start"):
            act(each, *verdicts[each])
        elif live.get("error") and live.get("strikes", 0) >= STRIKES and has_sibling(each):
            quarantine(each, live["error"])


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
