"""Keeping a replica out of the pool, across deploys and reboots, until someone lets it back."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

from .. import audit, files, records, system
from ..errors import HostError
from ..layout import MAINTENANCE_FILE, is_among
from ..quality import gate
from . import floating, pool, replica, switch
from .replica import ASIDE, IN, LEAVING, LocalReplica


def chosen(services: list[str], devices: list[int]) -> list[LocalReplica]:
    names = [name for name in replica.service_names() if not services or name in services]
    return [each for name in names for each in replica.of_service(name) if is_among(each.device, devices)]


def set_aside(each: LocalReplica) -> None:
    if each.live.get("stage") in (IN, LEAVING):
        pool.drain(each)
        # Unless the engine died meanwhile.
        if each.live["stage"] == replica.OUT:
            pool.move(each, ASIDE)
    pool.apply(each)


def drain(services: list[str], devices: list[int], by: str, reason: str) -> list[str]:
    """The engines keep running, and return once their requests are done."""
    with files.locked("host"):
        replicas = chosen(services, devices)
        if any(each.settings.get("direct") for each in replicas):
            raise HostError("with expose: direct there is no front to drain from. Stop the unit instead")
        for each in replicas:
            records.write(each.drained_file, {"by": by, "reason": reason, "since": audit.now(), "quarantine": False})
            audit.record("drain", service=each.service, device=each.device, by=by, reason=reason)
        with ThreadPoolExecutor(len(replicas) or 1) as threads:
            list(threads.map(set_aside, replicas))
    return [each.unit for each in replicas]


def bring_back(each: LocalReplica) -> str | None:
    """It may have gone bad while it was out, so it is gated again."""
    if each.live.get("stage") == ASIDE:
        try:
            if not gate.misreading(each.live["instance"], each.settings):
                pool.move(each, IN, strikes=0, checked=audit.clock())
                return None
        except HostError as error:
            print(f"{each.unit} is restarted: {error}")
    switch.stop(each)
    each.note(error=None, strikes=0, failures=0)
    switch.point_at(each, each.current or "")
    system.run(["systemctl", "start", "--no-block", each.unit])
    return switch.outcome(each)


def undrain(services: list[str], devices: list[int], by: str) -> list[str]:
    with files.locked("host"):
        replicas, errors = chosen(services, devices), []
        for each in replicas:
            if pool.is_experiment(each.current):
                errors.append(f"device {each.device}: it runs a setting of bench --try. Let that end, or deploy")
            elif each.drained:
                files.remove(each.drained_file)
                audit.record("undrain", service=each.service, device=each.device, by=by)
                error = bring_back(each)
                errors += [f"device {each.device}: {error}"] if error else []
        if records.read(MAINTENANCE_FILE).get("open") and not any(x.drained.get("maintenance") for x in chosen([], [])):
            # The operator has ended the host's maintenance.
            floating.rejoin()
            records.update(MAINTENANCE_FILE, open=None)
    if errors:
        raise HostError("; ".join(errors))
    return [each.unit for each in replicas]
