"""Doing one thing on many hosts at once."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import gevent

from ocrfleet.console.progress import say
from ocrfleet.ssh.program import HostError

T = TypeVar("T")


class LostHosts(dict[str, str]):
    """Hosts that went away during a run, and why."""

    def add(self, host: str, error: HostError) -> None:
        if host not in self:
            self[host] = str(error)
            say(f"{host}: left out from here on: {error}")


def on_each(hosts: Iterable[str], work: Callable[[str], T]) -> tuple[dict[str, T], dict[str, HostError]]:
    """Results and failures by host, in the order given."""

    def attempt(host: str) -> T | HostError:
        try:
            return work(host)
        except HostError as error:
            return error

    jobs = {host: gevent.spawn(attempt, host) for host in hosts}
    outcomes = {host: job.get() for host, job in jobs.items()}
    failures = {host: outcome for host, outcome in outcomes.items() if isinstance(outcome, HostError)}
    return {host: outcome for host, outcome in outcomes.items() if host not in failures}, failures
