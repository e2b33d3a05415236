"""What we have installed across a fleet, read without pyinfra."""

from collections.abc import Iterable

from ocrfleet.onhost.probe import survey
from ocrfleet.site.model import Fleet
from ocrfleet.ssh import remote
from ocrfleet.state.snapshot import Installation


def read_installations(
    fleet: Fleet, hosts: Iterable[str], timeout: float, gauges: bool = False
) -> tuple[dict[str, Installation], dict[str, str]]:
    def read(host: str) -> Installation:
        return Installation(**remote.call(fleet, host, survey.state, {"gauges": gauges}, timeout))

    return remote.on_hosts(hosts, read, timeout)
