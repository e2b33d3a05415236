"""pyinfra inside our own process. Call `changes.use_gevent` before importing this."""

import logging
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from pyinfra.api import Config, Inventory, State
from pyinfra.api.connect import connect_all
from pyinfra.api.exceptions import PyinfraError

from ocrfleet.cli import deploy_file
from ocrfleet.cli.next_steps import Refused
from ocrfleet.cli.output import confirm, print_json
from ocrfleet.console.grouping import grouped
from ocrfleet.console.progress import say
from ocrfleet.errors import FleetError
from ocrfleet.inventory import group_name, member
from ocrfleet.plan.describe import as_text
from ocrfleet.plan.model import Survey
from ocrfleet.plan.preflight.wants import wants
from ocrfleet.rollout import guards
from ocrfleet.rollout.connector import CONNECT_ERROR
from ocrfleet.rollout.current import adopt
from ocrfleet.rollout.notifying import notify
from ocrfleet.rollout.run import Run
from ocrfleet.rollout.surveying import take_survey
from ocrfleet.site.model import Fleet
from ocrfleet.ssh import passwords


def connect(fleet: Fleet, hosts: Sequence[str]) -> State:
    guards.exit_on_signals()
    # We report for ourselves.
    for name in ("pyinfra", "paramiko"):
        logging.getLogger(name).addHandler(logging.NullHandler())
    members = {host: member(fleet, host) for host in hosts}
    named = {**fleet.members, "gateways": fleet.gateways}
    inventory = Inventory((list(members.values()), {}))
    # As an inventory file has them, for the user's own steps.
    for name, group in named.items():
        for host in (inventory.get_host(each) for each in group if each in members):
            host.groups.append(group_name(name))
            inventory.groups[group_name(name)].append(host)
    config = Config(CONNECT_TIMEOUT=min(10, fleet.ssh.timeout), PARALLEL=len(hosts))
    state = State(inventory, config, check_for_changes=False)
    try:
        connect_all(state)
    except PyinfraError as error:
        errors = {host.name: host.connector_data.get(CONNECT_ERROR, error) for host in inventory}
        passwords.stop_if_at_fault(errors.values(), any_answered=False)
        reasons = grouped((name, f"{name}: {reason}") for name, reason in errors.items())
        raise FleetError("\n".join([*reasons, "No host could be reached. Nothing was changed."])) from None
    return state


def look(fleet: Fleet, hosts: list[str], services: list[str], accelerators: Iterable[str] = ()) -> tuple[State, Survey]:
    """Connect and probe, for a run that needs no recipe."""
    state = connect(fleet, hosts)
    return state, take_survey(state, fleet, hosts, services, None, lambda host: wants(accelerators))


def carry_out(run: Run, yes: bool, as_json_too: bool, own: Path | None = None, secret: str | None = None) -> None:
    """Show the plan, ask, and run a deploy.py on it: the user's `own`, or else ours.

    `secret` is a key that the run makes. It goes to standard output alone, once any host may have accepted it.
    """
    if own:
        run.plan.notes.append(f"{own} runs too, and the plan does not show the steps that it adds")
    say(as_text(run.plan))
    if not (run.plan.blocked or run.plan.changes or run.shortfall() or own):
        # No operation would yield anything, and each costs time in pyinfra.
        run.finish()
    elif not run.plan.blocked:
        adopt(run)
        deploy_file.load(run, own)
        if (run.plan.changes or own) and not yes:
            confirm()
        deploy_file.execute(run)
    shown = secret if run.sessions else None
    if as_json_too:
        print_json(run.report() | ({"key": shown} if shown else {}))
    elif shown:
        print(shown)
    notify(run)
    if run.plan.blocked:
        raise Refused(1)
    if not run.is_complete:
        if run.held_back:
            say(f"A step of {own} failed on {', '.join(run.held_back)}. Mend that, and deploy again.")
        sys.exit(run.failure.exit_code if run.failure else 1)
    if run.plan.changes or own:
        say("Done.")
