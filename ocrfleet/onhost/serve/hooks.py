"""What a replica's unit runs around the engine, so that every start is gated and every stop is drained."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import time
from pathlib import Path

from .. import audit, files, records, system
from ..errors import HostError
from ..layout import Json, container_home, release_of
from ..probe import journal
from . import containers, engine_keys, pool, slots, switch
from .replica import ASIDE, FAILED, IN, OUT, QUEUED, STARTING, LocalReplica

# How long an engine gets to obey SIGTERM.
STOP_SECONDS = 30
LONGEST_PAUSE_SECONDS = AFTER_STOP_SECONDS = 300
UNFILTERED = "the engine's server did not load the request filter"


def engine_pid() -> int:
    return int(os.environ.get("MAINPID") or 0)


def is_alive(pid: int) -> bool:
    status = files.read_text(Path(f"/proc/{pid}/stat"))
    return status is not None and status.rsplit(")", 1)[-1].split()[0] != "Z"


def end_engine() -> None:
    """The unit's own stop timeout must allow for a drain, which is far too long for a hung engine."""
    pid = engine_pid()
    with contextlib.suppress(ProcessLookupError):
        if pid:
            os.kill(pid, signal.SIGTERM)
            if not system.wait_until(lambda: not is_alive(pid), STOP_SECONDS, 0.02):
                os.kill(pid, signal.SIGKILL)


def pause(failures: int) -> int:
    """Seconds to wait before the next start. A single death is no reason to."""
    return min(LONGEST_PAUSE_SECONDS, 5 << min(failures - 2, 10)) if failures > 1 else 0


def run_own(when: str, replica: LocalReplica, timeout: float) -> str | None:
    """The site's script of that name, if the instance has one. Gives its fault."""
    instance = replica.live.get("started")
    text = files.read_text(Path(instance, when)) if instance else None
    if not instance or text is None:
        return None
    first = text.partition("\n")[0]
    interpreter = (first[2:].split(None, 1) if first.startswith("#!") else []) or ["/bin/sh"]
    env = {"OCRFLEET_SERVICE": replica.service, "OCRFLEET_DEVICE": str(replica.device)}
    argv = [*map(str.strip, interpreter), Path(instance, when)]
    status, output = system.attempt(argv, timeout, env={**env, "OCRFLEET_RELEASE": release_of(instance)})
    sys.stdout.buffer.write(output.encode())
    return f"the hook {when} failed with status {status}. See ocrfleet logs" if status else None


def queue(service: str, device: str) -> None:
    """Before the engine: settle an interrupted switch, then wait for a turn and for the card's memory."""
    replica = LocalReplica(service, device)
    switch.settle_after_reboot(replica)
    settings = replica.settings
    if not settings:
        raise HostError(f"{replica.current}/replica.json is missing or damaged. Run ocrfleet deploy")
    start = {"instance": replica.current, "port": settings["port"], "direct": settings["direct"], "problem": None}
    pool.move(replica, QUEUED, **start, start=os.environ["INVOCATION_ID"], hurry=False, started=None)
    replica.note(container=settings.get("container"))
    containers.clear(settings.get("container"), service, replica.device)
    if settings.get("container"):
        container_home(service).mkdir(mode=0o700, parents=True, exist_ok=True)
    if settings.get("direct_key"):
        engine_keys.share()
    # Before its turn, which the VLM may need for its own start.
    if settings.get("vlm"):
        from ..quality import gate

        system.wait_until(lambda: gate.live_origin(settings["vlm"]), settings["start_timeout"], 1)
    time.sleep(pause(replica.live.get("failures", 0)))
    system.wait_until(lambda: slots.take(replica, settings), float("inf"), 0.2)
    slots.wait_for_memory(replica, settings)
    # Apart from "instance", which is cleared to force a restart.
    replica.note(stage=STARTING, started=replica.current)
    fault = run_own("before_start", replica, settings["start_timeout"])
    if fault:
        replica.note(problem=fault)
        raise HostError(fault)


def prove(replica: LocalReplica, settings: Json) -> str | None:
    """Wait for the engine and gate it. Gives a warning, or raises."""
    # Late, since HTTP doubles the start of a hook, and a restart runs four.
    from ..quality import gate, golden

    pid, timeout = engine_pid(), settings["start_timeout"]
    if not system.wait_until(lambda: not is_alive(pid) or gate.is_healthy(settings["port"]), timeout, 0.05):
        raise HostError(f"the engine did not answer within start_timeout ({timeout} s)")
    if not is_alive(pid):
        raise HostError("the engine exited while starting")
    unfiltered = settings.get("filtered") and not gate.is_filtered(settings["port"])
    # Behind a front, such an engine still has its key and its list of routes, and no setting could make it load one.
    if unfiltered and settings["direct"]:
        raise HostError(UNFILTERED)
    fault = gate.misreading(replica.live["instance"], settings, burst=True)
    if fault and settings["gate"]["mode"] == "enforce":
        raise HostError(fault)
    record = replica.last_switch
    if switch.is_open(record) and record["phase"] == "switching" and record.get("golden"):
        golden.examine(replica, settings, record["golden"])
    return fault or (UNFILTERED if unfiltered else None)


def admit(service: str, device: str) -> None:
    """After the engine has been started: let it into the pool once it reads."""
    replica = LocalReplica(service, device)
    settings = records.read(Path(replica.live["instance"]) / "replica.json")
    try:
        warning = prove(replica, settings)
    except HostError as error:
        replica.note(problem=str(error))
        end_engine()
        raise
    result = {"passed": not warning, "checked": audit.clock(), "warning": warning, "since": audit.now()}
    pool.move(replica, IN, error=None, failures=0, **result)
    print(f"gate: {warning or 'passed'}")
    # A full disk must not keep a sound replica from serving.
    with contextlib.suppress(OSError):
        slots.mark_warm(replica, settings)
    slots.give_back(replica)


def leave(service: str, device: str) -> None:
    """Before a stop: finish the requests in flight, which vLLM itself would abort."""
    if engine_pid():
        pool.drain(LocalReplica(service, device))
        end_engine()


def evict(service: str, device: str) -> None:
    """After any stop: out of the pool, and note why if nobody asked for the stop."""
    replica = LocalReplica(service, device)
    live = replica.live
    pool.move(replica, OUT)
    containers.clear(live.get("container"), service, replica.device)
    fault = run_own("after_stop", replica, AFTER_STOP_SECONDS)
    if fault:
        audit.record("hook failed", service=service, device=replica.device, error=fault)
    slots.give_back(replica)
    if live.get("stage") not in (STARTING, IN, ASIDE):
        return
    problem = live.get("problem") or (
        "the engine exited while starting" if live["stage"] == STARTING else "the engine died"
    )
    cause = journal.first_error(journal.of_start(os.environ["INVOCATION_ID"]))
    ending = f"{os.environ.get('EXIT_CODE')} {os.environ.get('EXIT_STATUS')}"
    if cause:
        problem += f". First error in its log: {cause}"
    elif "the engine exited" in problem or "died" in problem:
        problem += f" ({ending})"
    # A failed start counts towards a quarantine only after healing has stepped in.
    counts = {"failures": live.get("failures", 0) + 1, "strikes": live.get("strikes", 0) and live["strikes"] + 1}
    passed = live.get("passed") if live["stage"] != STARTING else False
    pool.move(replica, FAILED, error=problem, failed_start=os.environ["INVOCATION_ID"], passed=passed, **counts)
    if problem != live.get("error"):
        audit.record("replica failed", service=service, device=replica.device, error=problem)
