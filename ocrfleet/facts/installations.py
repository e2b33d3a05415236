"""What we have installed across a fleet, read without pyinfra."""

from collections.abc import Iterable

from ocrfleet.core.site import Fleet
from ocrfleet.core.snapshot import Installation
from ocrfleet.facts import remote


def read_installations(
    fleet: Fleet, hosts: Iterable[str], timeout: float, gauges: bool = False
) -> tuple[dict[str, Installation], dict[str, str]]:
    def read(host: str) -> Installation:
        return Installation(**remote.call(fleet, host, "probe.state", {"gauges": gauges}, timeout))

    return remote.on_hosts(hosts, read, timeout)
