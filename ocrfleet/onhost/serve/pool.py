"""Which replicas a front sends requests to, and how one leaves without losing any.

The truth is each replica's stage. It is applied to the running front and written into the configuration that a
restarted or reloaded front reads, under one lock, so that neither can let in a replica that has not passed the gate.
"""

from __future__ import annotations

import re
import time
from functools import partial
from pathlib import Path

from .. import files, processes, system
from ..layout import Json, release_of
from . import haproxy
from .replica import ASIDE, IN, LEAVING, OUT, LocalReplica, of_service

# The front's template has three servers for each device: see the reasons there.
SERVER = re.compile(r"^\s*server (replica|spare|offer)(\d+) .*$", re.MULTILINE)
BACKENDS = {"replica": "replicas", "spare": "replicas", "offer": "offers"}
# With no front to hold new requests back, a replica under steady load never falls idle.
DIRECT_DRAIN_SECONDS = 30
GATEWAY_SECONDS = 15
# What a hung engine has in flight is not worth a long wait.
HURRIED_DRAIN_SECONDS = 10
# The proxies' `timeout server`.
LONGEST_REQUEST_SECONDS = 1800
# In the gate's map while a replica is out for misreading, which the front's 503 then says.
MISREADING = "misreading"
# How the names of the releases of bench --try begin. Hosts have stored it.
EXPERIMENT = "trial-"


def is_experiment(instance: object) -> bool:
    return isinstance(instance, str) and release_of(instance).startswith(EXPERIMENT)


def lock_name(service: str) -> str:
    return f"pool-{service}"


def is_open(role: str, stage: object) -> bool:
    return stage == IN or (stage == LEAVING and role != "offer")


def with_stages(service: str, config: str) -> str:
    def mark(line: re.Match[str]) -> str:
        stage = LocalReplica(service, line.group(2)).live.get("stage")
        return line.group(0) + ("" if is_open(line.group(1), stage) else " disabled")

    return SERVER.sub(mark, config)


def gate_map(service: str) -> Path:
    return haproxy.run_folder(service) / "gate.map"


def gate_figures(replica: LocalReplica) -> str:
    """The values of the metrics in the front's template, in their order."""
    live, drained = replica.live, replica.drained
    figures = [live.get("passed") is not False, live.get("checked", 0), live.get("stage") == IN]
    figures += [bool(drained) and not drained["quarantine"], drained.get("quarantine", False), live.get("strikes", 0)]
    return "/".join(str(int(figure)) for figure in figures)


def has_misreader(service: str) -> bool:
    return any(each.live.get("misread") for each in of_service(service))


def write_gate_map(service: str) -> None:
    lines = [f"{each.device} {gate_figures(each)}\n" for each in of_service(service)]
    files.write(gate_map(service), "".join(lines) + (f"{MISREADING} 1\n" if has_misreader(service) else ""))


def apply(replica: LocalReplica) -> None:
    stage = replica.live.get("stage")
    commands = [
        f"set server {backend}/{role}{replica.device} state {'ready' if is_open(role, stage) else 'maint'}"
        for role, backend in BACKENDS.items()
    ]
    entry = f"{gate_map(replica.service)} {replica.device}"
    commands += [f"del map {entry}", f"add map {entry} {gate_figures(replica)}"]
    entry = f"{gate_map(replica.service)} {MISREADING}"
    reason = [f"del map {entry}", *([f"add map {entry} 1"] if has_misreader(replica.service) else [])]
    haproxy.ask(replica.service, "; ".join(reason + commands))


def is_condemned(live: Json) -> bool:
    """Whether the engine of this very start has misread."""
    return bool(live.get("misread")) and live["misread"] == live.get("start")


def move(replica: LocalReplica, stage: str, **details: object) -> None:
    """An engine of bench --try never gets in. The drain that bench made ends once any other engine passes the gate."""
    with files.locked(lock_name(replica.service)):
        if "instance" in details:
            details["trial"] = is_experiment(details["instance"])
        in_experiment = details.get("trial", replica.live.get("trial"))
        if stage == IN and not in_experiment and replica.drained.get("trial"):
            files.remove(replica.drained_file)
        if stage == LEAVING and is_condemned(replica.live):
            stage = OUT
        if stage == IN:
            details.update(misread=None, recycling=False, stalled=None)
        replica.note(stage=ASIDE if stage == IN and (in_experiment or replica.drained) else stage, **details)
        apply(replica)


def expel(replica: LocalReplica, start: str, **details: object) -> bool:
    """Take out a replica that misreads, with all that it has in flight. False if that start no longer serves."""
    service = replica.service
    with files.locked(lock_name(service)):
        live = replica.live
        if live.get("start") != start or live.get("stage") not in (IN, LEAVING):
            return False
        replica.note(stage=OUT, misread=start, hurry=True, **details)
        apply(replica)
        for role in ("replica", "spare"):
            haproxy.ask(service, f"shutdown sessions server replicas/{role}{replica.device}")
        if not backend_figure(service, "replicas", "weight"):
            haproxy.end_requests(partial(haproxy.ask, service), "replicas")
        # What is left came through a front's earlier process, or through none. The lock holds the next start back.
        if live["direct"] or not system.wait_until(lambda: not processes.connections(live["port"]), 0.2, 0.02):
            system.attempt(["systemctl", "kill", "--kill-who=main", "--signal=KILL", replica.unit])
    return True


def backend_figure(service: str, backend: str, field: str) -> int:
    return int(haproxy.stats(service).get(f"{backend}/BACKEND", {}).get(field) or 0)


def gateway_polls(service: str) -> dict[str, int]:
    """How often each gateway has asked for the ready count. One that stops asking drops out."""
    table = haproxy.ask(service, "show table gateways")
    return {address: int(count) for address, count in re.findall(r"key=(\S+) .*http_req_cnt=(\d+)", table)}


def wait_for_gateways(service: str) -> bool:
    """Wait until every gateway has heard that nothing is on offer. A second poll shows that the first was acted on."""
    before = gateway_polls(service)
    if not before:
        # A front that was just reloaded has not been asked yet.
        if int(haproxy.info(service).get("Uptime_sec", 2)) >= 2:
            return False
        time.sleep(1)
        before = gateway_polls(service)

    def all_heard() -> bool:
        return all(count >= before.get(gateway, 0) + 2 for gateway, count in gateway_polls(service).items())

    system.wait_until(all_heard, GATEWAY_SECONDS)
    return bool(before)


def wait_until_idle(port: int, timeout: float) -> None:
    """The kernel's count takes in the requests of a front's earlier process, which its statistics do not."""
    quiet = 0

    def is_idle() -> bool:
        nonlocal quiet
        quiet = 0 if processes.connections(port) else quiet + 1
        return quiet >= 3

    if not system.wait_until(is_idle, timeout, 0.05):
        print(f"requests were still running after {timeout:g} s of draining")


def drain(replica: LocalReplica) -> None:
    live, service, timeout = replica.live, replica.service, replica.drain_timeout
    if live.get("hurry"):
        timeout = min(timeout, HURRIED_DRAIN_SECONDS)
    elif live.get("recycling"):
        timeout = max(timeout, LONGEST_REQUEST_SECONDS)
    if live.get("stage") in (IN, LEAVING):
        move(replica, LEAVING)
        # A front with nothing ready answers 503, so the last replica stays until gateways have turned away.
        if not backend_figure(service, "offers", "act") and wait_for_gateways(service):
            system.wait_until(
                lambda: not backend_figure(service, "replicas", "qcur") or backend_figure(service, "offers", "act"),
                timeout,
            )
    move(replica, OUT)
    is_rushed = live["direct"] and not live.get("recycling")
    wait_until_idle(live["port"], min(timeout, DIRECT_DRAIN_SECONDS) if is_rushed else timeout)
