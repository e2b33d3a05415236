"""Lending one replica to a benchmark, and getting it back whatever becomes of the benchmark.

A job under systemd waits for the lease to be freed, and then restores what the record on disk says was lent.
"""

from __future__ import annotations

import fcntl
from pathlib import Path

from .. import audit, files, lease, records, system
from ..build import prune
from ..errors import HostError
from ..layout import HOST_FILE, SERVICES, Json, agent_link
from ..serve import draining, pool, replica, switch, units
from ..serve.replica import ASIDE, IN, LocalReplica

KEEPER = "ocrfleet-experiment-keeper.service"


def record_file(service: str) -> Path:
    return SERVICES / service / "trial.json"


def unfinished() -> list[str]:
    return [name for name in replica.service_names() if record_file(name).exists()]


def start_keeper() -> None:
    if not units.is_running(units.show([KEEPER])[KEEPER]):
        host = records.read(HOST_FILE)
        job = [host["python"], "-I", "-S", agent_link(host["root"]), "experiment.keep"]
        system.run(["systemd-run", "--quiet", "--collect", f"--unit={KEEPER}", *job])


def begin(service: str, device: int, others: list[int], builds: bool, by: str) -> None:
    """Note the way back, and drain. `builds` says that runtimes will be built for the experiment.

    `others` are the further replicas on the card that the experiment takes or makes.
    """
    each, sharing = LocalReplica(service, device), [LocalReplica(service, number) for number in others]
    if pool.is_experiment(each.current):
        raise HostError("an earlier experiment has not been undone yet. Run ocrfleet deploy")
    for name in unfinished():
        restore(name)
    before = [[other.device, other.current, other.live.get("stage") in (IN, ASIDE)] for other in sharing]
    records.write(
        record_file(service), {"device": device, "instance": each.current, "builds": builds, "others": before}
    )
    start_keeper()
    with files.locked("host"):
        for lent in (lent for lent in (each, *sharing) if lent.current):
            if not lent.drained:
                reason = {"by": by, "reason": "bench --try", "since": audit.now(), "quarantine": False, "trial": True}
                records.write(lent.drained_file, reason)
            draining.set_aside(lent)


def clear_card(service: str) -> None:
    """Stop the further replicas, whose memory the next setting may need."""
    for number, _, _ in records.read(record_file(service)).get("others", []):
        other = LocalReplica(service, number)
        give_up(other)
        if other.current:
            switch.stop(other)


def settle(each: LocalReplica) -> str | None:
    """Wait for the replica's switch, and give its error."""
    while True:
        record = switch.verdicts(each.service, 2).get(str(each.device), {})
        if not switch.is_open(record):
            return record.get("error")


def verdict(service: str, device: int) -> Json:
    """Nothing while the switch goes on. A gate that only warns has still not been passed."""
    record = switch.verdicts(service, 2)[str(device)]
    return (
        {}
        if switch.is_open(record)
        else {"error": record["error"] or LocalReplica(service, device).live.get("warning")}
    )


def give_up(each: LocalReplica) -> None:
    if pool.is_experiment(each.last_switch.get("to")):
        # A start that nobody will measure is not worth its minutes.
        system.attempt(["systemctl", "stop", each.switch_unit])
        record = each.last_switch
        if switch.is_open(record):
            switch.close(each, {**record, "error": "the experiment was given up"}, "failed")
    settle(each)


def put_back(each: LocalReplica, instance: str | None, was_running: bool = False) -> str | None:
    """With no `instance`, the experiment has made this replica."""
    give_up(each)
    if each.drained.get("trial"):
        files.remove(each.drained_file)
    # A deploy may have got there first.
    target = instance if pool.is_experiment(each.current) else each.current
    switch.begin(each.service, each.device, target, target)
    error = settle(each)
    if was_running and not error and each.live.get("stage") not in (IN, ASIDE):
        # A switch leaves a replica stopped that an operator has drained.
        error = draining.bring_back(each)
    if each.live.get("stage") == ASIDE:
        pool.move(each, IN)
    return error


def restore(service: str) -> str | None:
    """Gives the error if the replica does not get ready on its own release."""
    record, root = records.read(record_file(service)), records.read(HOST_FILE)["root"]
    each = LocalReplica(service, record["device"])
    lent = {each: (record["instance"], False)}
    lent.update({LocalReplica(service, number): (was, ran) for number, was, ran in record.get("others", [])})
    if any(pool.is_experiment(one.current) for one in lent):
        clear_card(service)
    errors = [put_back(one, *before) for one, before in lent.items() if one.current]
    error = next(filter(None, errors), None)
    if any(pool.is_experiment(one.current) for one in lent):
        raise HostError(f"device {each.device} could not leave the experiment, and stays out of the pool: {error}")
    for folder in (Path(root) / "releases" / service).glob(f"{pool.EXPERIMENT}*"):
        files.remove(folder)
    if record["builds"]:
        prune.collect(root)
    audit.record("trial undone", service=service, device=each.device, error=error)
    files.remove(record_file(service))
    return error


def end(service: str) -> str | None:
    error = restore(service) if service in unfinished() else None
    system.attempt(["systemctl", "stop", KEEPER])
    return error


def keep() -> None:
    fcntl.flock(files.open_lock("lease"), fcntl.LOCK_EX)
    if unfinished():
        # A deployer waits for a holder that has gone quiet, and a plan made before this must not be carried out.
        records.write(lease.HOLDER, {"name": "the undoing of an experiment", "since": audit.now()})
        lease.abandon()
        try:
            for service in unfinished():
                restore(service)
        finally:
            records.update(HOST_FILE, epoch=records.read(HOST_FILE).get("epoch", 0) + 1)


def resume() -> None:
    """After a boot, which ends the keeper."""
    if unfinished():
        start_keeper()


def outcome(service: str, device: int, wait: float) -> Json:
    """For a controller that has let go of the lease. Nothing while the keeper is at work."""
    if not system.wait_until(lambda: not units.is_running(units.show([KEEPER])[KEEPER]), wait, 0.3):
        return {}
    undone = not record_file(service).exists()
    return {
        "error": LocalReplica(service, device).live.get("error")
        if undone
        else "it is not restored. Run ocrfleet deploy"
    }
