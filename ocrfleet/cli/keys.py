"""key list, add and retire. None of them restarts an engine."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Annotated

import typer

from ocrfleet.cli.changes import WaiveOption, use_gevent
from ocrfleet.cli.output import JsonOption, YesOption, print_json, print_table
from ocrfleet.errors import FleetError
from ocrfleet.site.findings import Finding, checked_waivers
from ocrfleet.state.keys import Keyring, key_hash

if TYPE_CHECKING:
    from ocrfleet.plan.key_changes import KeyChange
    from ocrfleet.plan.model import Survey
    from ocrfleet.rollout.run import Run

app = typer.Typer(help="Rotate API keys: add one, move the clients to it, retire the old one.", no_args_is_help=True)


def key_run(decide: Callable[["Survey", Keyring], "KeyChange"], waived: Collection[str] = ()) -> "Run":
    use_gevent()
    from ocrfleet.cli import engine
    from ocrfleet.plan import upkeep
    from ocrfleet.rollout import key_file
    from ocrfleet.rollout.run import Run
    from ocrfleet.sitefile import load_fleet

    fleet = load_fleet()
    ring = key_file.read_keyring(fleet)
    state, survey = engine.look(fleet, fleet.all_hosts, [])
    plan = upkeep.start_plan(survey)
    if plan.blocked:
        return Run(state, fleet, survey, plan)
    change = decide(survey, ring)
    plan.notes += change.notes
    plan.made_keys |= change.made
    for host, snapshot in survey.snapshots.items():
        if snapshot.root:
            upkeep.plan_keys(plan, host, snapshot, change.keys)
    run = Run(state, fleet, survey, plan, waived=waived)
    if pending := change.pending:
        # Before any host accepts the key, so that it is never one that nobody has.
        run.before = lambda: key_file.write_pending(fleet, pending)
        run.after = lambda: key_file.settle(fleet, pending, everywhere=not run.shortfall())
    return run


@app.command("list")
def list_keys(json: JsonOption = False) -> None:
    """Show the keys that the fleet accepts."""
    from ocrfleet.plan.key_changes import keys_in_force
    from ocrfleet.plan.preflight.ownership import find_strangers
    from ocrfleet.rollout.key_file import read_key
    from ocrfleet.sitefile import load_fleet
    from ocrfleet.ssh.installations import read_installations

    fleet = load_fleet()
    mine = key_hash(read_key(fleet) or "")
    found, _ = read_installations(fleet, fleet.all_hosts, fleet.ssh.timeout)
    if strangers := find_strangers(fleet.name, mine, found, dict):
        raise FleetError("\n".join(str(Finding(*each)) for each in strangers.items()))
    keys = keys_in_force(found.values()).of_clients
    if json:
        print_json({"keys": [{"id": key.id, "added": key.added, "mine": key.sha256 == mine} for key in keys]})
    else:
        print_table(
            ["ID", "ADDED", ""], [(k.id, k.added, "this controller's" if k.sha256 == mine else "") for k in keys]
        )


@app.command()
def add(waive: WaiveOption = None, yes: YesOption = False, json: JsonOption = False) -> None:
    """Accept one more key: this controller's if the fleet lacks it, else a new one, which goes into the key file."""

    def decide(survey: "Survey", ring: Keyring) -> "KeyChange":
        from ocrfleet.onhost.audit import now
        from ocrfleet.plan.key_changes import addition
        from ocrfleet.rollout.key_file import new_key

        return addition(survey, ring, new_key(), now())

    run = key_run(decide, checked_waivers(waive or ()))
    from ocrfleet.cli import engine

    engine.carry_out(run, yes, json)


@app.command()
def retire(
    ids: Annotated[
        list[str] | None, typer.Argument(help="From `key list`. Default: all but the newest and this controller's.")
    ] = None,
    yes: YesOption = False,
    json: JsonOption = False,
) -> None:
    """Stop accepting keys."""

    def decide(survey: "Survey", ring: Keyring) -> "KeyChange":
        from ocrfleet.plan.key_changes import retirement

        return retirement(survey, ring, ids or ())

    run = key_run(decide)
    from ocrfleet.cli import engine

    engine.carry_out(run, yes, json)
