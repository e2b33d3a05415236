"""Looking at every host of a run, once."""

from collections.abc import Callable, Mapping
from functools import cache, partial

from pyinfra.api import State

from ocrfleet.onhost.audit import now
from ocrfleet.onhost.probe import survey
from ocrfleet.plan.model import Survey
from ocrfleet.plan.preflight.ownership import find_strangers
from ocrfleet.rollout.connector import CONNECT_ERROR
from ocrfleet.rollout.controller import checkout_of, other_hosts, own_key_hash
from ocrfleet.rollout.parallel import on_each
from ocrfleet.rollout.session import ask
from ocrfleet.site.model import Fleet
from ocrfleet.ssh import passwords
from ocrfleet.ssh.addresses import address
from ocrfleet.state.snapshot import Snapshot

HASHING_SECONDS = 1200


def take_survey(
    state: State,
    fleet: Fleet,
    hosts: list[str],
    services: list[str],
    root: str | None,
    wants: Callable[[str], Mapping[str, object]],
    deep: bool = False,
) -> Survey:
    """Probe those of `hosts` that the inventory and its limit hold."""
    members = {host.name: host for host in state.inventory if state.is_host_in_limit(host)}
    chosen = [name for name in hosts if name in members]

    timeout = fleet.ssh.timeout + (HASHING_SECONDS if deep else 0)

    def probe(name: str) -> Snapshot:
        return Snapshot(
            **ask(members[name], survey.everything, {"root": root, "wants": wants(name), "deep": deep}, timeout)
        )

    snapshots, failures = on_each([name for name in chosen if members[name].connected], probe)
    errors = {
        name: failures.get(name) or members[name].connector_data.get(CONNECT_ERROR, "SSH could not connect")
        for name in chosen
        if name not in snapshots
    }
    passwords.stop_if_at_fault(errors.values(), bool(snapshots))
    unreachable = {name: str(error) for name, error in errors.items()}
    elsewhere = other_hosts(fleet, chosen)
    strangers = find_strangers(fleet.name, own_key_hash(fleet), snapshots, elsewhere)
    where = partial(address, fleet)
    return Survey(
        snapshots, unreachable, services, cache(where), now(), elsewhere, strangers, checkout=checkout_of(fleet)
    )
