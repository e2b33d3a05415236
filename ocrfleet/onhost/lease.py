"""One deployer at a time. The lease is a lock that the deployer's own process holds, so it dies with it."""

from __future__ import annotations

import fcntl
import os
import time
from typing import Callable

from . import audit, files, records, system
from .errors import HostError
from .layout import HOST_FILE, RUN, STATE, Json

LOCK = RUN / "lease.lock"
HOLDER = RUN / "lease.json"
# A live deployer renews every second.
SILENT_SECONDS = 4
# A deployer that is gone still finishes the step that it had begun, such as building a runtime.
LAST_STEP_SECONDS = 1800


def try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def silence() -> float:
    """Seconds since the holder was last heard. One that has hung up has been silent for ages."""
    return time.time() - HOLDER.stat().st_mtime


def holder() -> Json | None:
    """Who holds the lease, and whether they are still there."""
    try:
        with open(LOCK) as lock:
            if try_lock(lock.fileno(), fcntl.LOCK_SH):
                return None
        return {**records.read(HOLDER), "alive": silence() < SILENT_SECONDS}
    except FileNotFoundError:
        return None


def acquire(name: str, epoch: int, note: Callable[[str], None]) -> None:
    """Take the lease for this process's life, unless someone has held it since the plan saw `epoch`."""
    descriptor = files.open_lock("lease")

    def taken() -> bool:
        return try_lock(descriptor, fcntl.LOCK_EX)

    if not system.wait_until(taken, 1):
        other = holder()
        if other and other["alive"]:
            raise HostError(f"{other['name']} has been changing this host since {other['since']}. Wait for that run")
        note("waiting for an interrupted run to finish its last step")
        if not system.wait_until(taken, LAST_STEP_SECONDS):
            raise HostError(f"an interrupted run still holds {LOCK}. End the process that holds it")
    records.write(HOLDER, {"name": name, "since": audit.now()})
    host = records.read(HOST_FILE)
    if host.get("epoch", 0) != epoch:
        raise HostError(f"{host.get('deployer', 'someone')} changed this host after the plan was made. Run again")
    STATE.mkdir(exist_ok=True)
    records.update(HOST_FILE, epoch=epoch + 1, deployer=name)
    audit.record("lease taken", by=name)


def renew() -> None:
    os.utime(HOLDER)


def abandon() -> None:
    os.utime(HOLDER, (0, 0))
