"""Following the path that clients take, once a run has changed the hosts."""

import time
from collections.abc import Callable, Mapping

from ocrfleet.onhost.probe import survey
from ocrfleet.rollout.parallel import LostHosts, on_each
from ocrfleet.rollout.session import Session
from ocrfleet.state.paths import Fault
from ocrfleet.state.snapshot import Installation, Installations

# A gateway takes in a front that has just come up after two checks, a second apart.
SETTLE_SECONDS = 10


def lasting_faults(
    sessions: Mapping[str, Session],
    lost: LostHosts,
    key: str | None,
    judged: Callable[[Installations], list[Fault]],
) -> list[Fault]:
    def look(host: str) -> Installation:
        return Installation(**sessions[host].call(survey.state, {"key": key}))

    found: dict[str, Installation] = {}
    hosts, deadline = list(sessions), time.monotonic() + SETTLE_SECONDS
    while True:
        answers, failures = on_each([host for host in hosts if host not in lost], look)
        for host, error in failures.items():
            lost.add(host, error)
        found = {host: each for host, each in (found | answers).items() if host not in lost}
        faults = judged(found)
        if not faults or time.monotonic() > deadline:
            return faults
        time.sleep(0.3)
        hosts = list({fault.host for fault in faults})
