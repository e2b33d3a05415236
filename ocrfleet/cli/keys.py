"""key list, add and retire. None of them restarts an engine."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from ocrfleet.cli.changes import use_gevent
from ocrfleet.cli.output import JsonOption, YesOption, print_json, print_table
from ocrfleet.core.errors import FleetError, InputError
from ocrfleet.core.keys import KeySet, key_hash, newest_keys

if TYPE_CHECKING:
    from ocrfleet.core.site import Fleet
    from ocrfleet.rollout.run import Run

app = typer.Typer(help="Rotate API keys: add one, move the clients to it, retire the old one.", no_args_is_help=True)


def deployed(keys: KeySet) -> KeySet:
    if not keys.keys:
        raise FleetError("No host that answered has a key yet. The first deploy makes one.")
    return keys


def key_run(change: Callable[["Fleet", KeySet], KeySet]) -> "Run":
    use_gevent()
    from ocrfleet.cli import engine
    from ocrfleet.config import load_fleet
    from ocrfleet.plan import upkeep
    from ocrfleet.rollout.run import Run

    fleet = load_fleet()
    state, survey = engine.look(fleet, fleet.all_hosts, [])
    keys = change(fleet, deployed(newest_keys(snapshot.keys for snapshot in survey.snapshots.values())))
    plan = upkeep.start_plan(survey)
    for host, snapshot in survey.snapshots.items():
        if snapshot.root:
            upkeep.plan_keys(plan, host, snapshot, keys)
    return Run(state, fleet, survey, plan)


@app.command("list")
def list_keys(json: JsonOption = False) -> None:
    """Show the keys that the fleet accepts."""
    from ocrfleet.config import load_fleet
    from ocrfleet.facts.installations import read_installations
    from ocrfleet.rollout.key_file import read_key

    fleet = load_fleet()
    mine = key_hash(read_key(fleet) or "")
    found, _ = read_installations(fleet, fleet.all_hosts, fleet.ssh.timeout)
    keys = [key for key in deployed(newest_keys(each.keys for each in found.values())).keys if not key.holder]
    if json:
        print_json({"keys": [{"id": key.id, "added": key.added, "mine": key.sha256 == mine} for key in keys]})
    else:
        print_table(
            ["ID", "ADDED", ""], [(k.id, k.added, "this controller's" if k.sha256 == mine else "") for k in keys]
        )


@app.command()
def add(yes: YesOption = False, json: JsonOption = False) -> None:
    """Accept one more key: this controller's if the fleet lacks it, else a new one, which goes into the key file."""
    made: list[str] = []

    def with_new_key(fleet: "Fleet", keys: KeySet) -> KeySet:
        from ocrfleet.onhost.audit import now
        from ocrfleet.rollout.key_file import new_key, read_key

        key = read_key(fleet)
        if key is None or keys.knows(key):
            made.append(key := new_key())
        return keys.adding(key, now())

    run = key_run(with_new_key)
    from ocrfleet.cli import engine
    from ocrfleet.rollout import key_file

    if made:
        # Only once the hosts accept it, since clients may read that file.
        run.after = lambda: key_file.write_key(run.fleet, made[0])
        run.plan.notes.append(f"the new key goes into {key_file.key_path(run.fleet)}")
        if os.environ.get(key_file.VARIABLE):
            run.plan.notes.append(f"{key_file.VARIABLE} still holds the old key. Unset it, or set it to the new one")
    engine.carry_out(run, yes, json)


@app.command()
def retire(
    ids: Annotated[list[str] | None, typer.Argument(help="From `key list`. Default: all but the newest.")] = None,
    yes: YesOption = False,
    json: JsonOption = False,
) -> None:
    """Stop accepting keys."""

    def without(fleet: "Fleet", keys: KeySet) -> KeySet:
        known = [key.id for key in keys.keys if not key.holder]
        if set(ids or ()) - set(known):
            # Not echoed, in case it is a key.
            raise InputError(f"That is not the id of a key. The ids are {', '.join(known)}.")
        kept = [key for key in keys.keys if key.id not in (ids or known[:-1])]
        if all(key.holder for key in kept):
            raise InputError("That would leave the fleet with no key. Run ocrfleet key add first.")
        return keys.keeping(kept)

    run = key_run(without)
    from ocrfleet.cli import engine

    engine.carry_out(run, yes, json)
