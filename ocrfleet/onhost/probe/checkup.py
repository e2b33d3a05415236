"""What `doctor` needs beyond the probe: a read by each replica, and the logs."""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor

from .. import audit, system
from ..layout import Json
from ..quality import examining
from ..serve import replica
from ..serve.replica import ASIDE, IN, LocalReplica
from . import journal, logs

LOG_LINES = 2000


def of_replica(each: LocalReplica) -> Json:
    live = each.live
    serving = live.get("stage") in (IN, ASIDE) and live["instance"] and each.settings
    return {
        "service": each.service,
        "device": each.device,
        "gate": examining.examine(each)[1] if serving else None,
        "failed_start": journal.of_start(live["failed_start"])
        if live.get("error") and live.get("failed_start")
        else [],
    }


def collect() -> Json:
    replicas = [each for name in replica.service_names() for each in replica.of_service(name)]
    with ThreadPoolExecutor(len(replicas) or 1) as threads:
        checked = list(threads.map(of_replica, replicas))
    kernel = system.attempt(
        ["journalctl", "-q", "-k", "-b", "--since=-1day", "-p", "warning", "-o", "cat", "-n", "300"]
    )
    return {
        "replicas": checked,
        "log": logs.last(["ocrfleet-*"], LOG_LINES),
        "kernel": [] if kernel[0] else kernel[1].splitlines(),
        "audit": audit.last(500),
        "clock": time.time(),
    }
