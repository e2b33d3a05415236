"""pyinfra inside our own process. Call `changes.use_gevent` before importing this."""

import contextlib
import logging
import runpy
import sys
from collections.abc import Iterable, Sequence

from pyinfra.api import Config, Inventory, State
from pyinfra.api.connect import connect_all
from pyinfra.api.deploy import add_deploy
from pyinfra.api.exceptions import PyinfraError
from pyinfra.api.operations import run_ops

from ocrfleet.cli.output import confirm, print_json
from ocrfleet.core.errors import FleetError
from ocrfleet.core.site import Fleet
from ocrfleet.facts import passwords
from ocrfleet.inventory import host_data
from ocrfleet.plan.describe import as_json, as_text
from ocrfleet.plan.model import Survey
from ocrfleet.plan.render import shipped
from ocrfleet.plan.wants import wants
from ocrfleet.rollout import guards
from ocrfleet.rollout.connector import CONNECT_ERROR, connect_our_way
from ocrfleet.rollout.current import adopt
from ocrfleet.rollout.progress import say
from ocrfleet.rollout.run import Run
from ocrfleet.rollout.surveying import take_survey


def connect(fleet: Fleet, hosts: Sequence[str]) -> State:
    guards.exit_on_signals()
    # We report for ourselves.
    for name in ("pyinfra", "paramiko"):
        logging.getLogger(name).addHandler(logging.NullHandler())
    inventory = Inventory(([(host, host_data(fleet, host)) for host in hosts], {}))
    connect_our_way(inventory, fleet)
    config = Config(CONNECT_TIMEOUT=min(10, fleet.ssh.timeout), PARALLEL=len(hosts))
    state = State(inventory, config, check_for_changes=False)
    try:
        connect_all(state)
    except PyinfraError as error:
        errors = {host.name: host.connector_data.get(CONNECT_ERROR, error) for host in inventory}
        passwords.stop_if_at_fault(errors.values(), any_answered=False)
        reasons = [f"{name}: {reason}" for name, reason in errors.items()]
        raise FleetError("\n".join([*reasons, "No host could be reached. Nothing was changed."])) from None
    return state


def look(fleet: Fleet, hosts: list[str], services: list[str], accelerators: Iterable[str] = ()) -> tuple[State, Survey]:
    """Connect and probe, for a run that needs no recipe."""
    state = connect(fleet, hosts)
    return state, take_survey(state, fleet, hosts, services, None, lambda host: wants(accelerators))


def carry_out(run: Run, yes: bool, as_json_too: bool) -> None:
    """Show the plan, ask, and run deploy.py on it."""
    say(as_text(run.plan))
    if not (run.plan.blocked or run.plan.changes or run.shortfall()):
        # No operation would yield anything, and each costs time in pyinfra.
        run.finish()
    elif not run.plan.blocked:
        if run.plan.changes and not yes:
            confirm()
        adopt(run)
        add_deploy(run.state, lambda: runpy.run_path(str(shipped("deploy.py"))))
        # pyinfra raises once every host has failed, and each has said why.
        with contextlib.suppress(PyinfraError):
            run_ops(run.state)
    complete = not (run.plan.blocked or run.failure or run.shortfall())
    if as_json_too:
        error = str(run.failure) if run.failure else None
        print_json({"ok": complete, "error": error, "left_out": run.shortfall(), **as_json(run.plan)})
    if not complete:
        sys.exit(run.failure.exit_code if run.failure else 1)
    if run.plan.changes:
        say("Done.")
