"""A pipeline's times over all its hosts."""

from collections import Counter
from collections.abc import Iterable

from ocrfleet.onhost.quality import stages
from ocrfleet.site.model import Fleet
from ocrfleet.ssh import remote


def stage_totals(fleet: Fleet, service: str, hosts: Iterable[str]) -> Counter[str]:
    timeout, totals = fleet.ssh.timeout, Counter[str]()
    found, _ = remote.on_hosts(
        hosts, lambda host: remote.call(fleet, host, stages.totals, {"service": service}, timeout), None
    )
    for each in found.values():
        totals.update(each)
    return totals
