"""key list, add and retire. None of them restarts an engine."""

import re
from collections.abc import Callable, Collection
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from ocrfleet.cli.changes import WaiveOption, use_gevent
from ocrfleet.cli.output import JsonOption, YesOption, print_json, print_table
from ocrfleet.cli.selection import own_installations
from ocrfleet.errors import InputError
from ocrfleet.onhost.layout import FLEET_KEYS, HOST_KEYS, NO_KEY
from ocrfleet.site.findings import checked_waivers
from ocrfleet.state.keys import TERMS, Key, Keyring, Priority, key_hash

if TYPE_CHECKING:
    from ocrfleet.plan.key_changes import KeyChange
    from ocrfleet.plan.model import Survey
    from ocrfleet.rollout.run import Run

app = typer.Typer(help="Give teams API keys of their own, and rotate the fleet's.", no_args_is_help=True)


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
    from ocrfleet.rollout.controller import own_key_hash
    from ocrfleet.sitefile import load_fleet

    fleet = load_fleet()
    mine, keys = own_key_hash(fleet), keys_in_force(own_installations(fleet)[0].values()).of_clients
    rows = [
        {"id": key.id, "added": key.added, "mine": key.sha256 == mine, **{term: getattr(key, term) for term in TERMS}}
        for key in keys
    ]
    if json:
        print_json({"keys": rows})
        return
    print_table(
        ["ID", "ADDED", "NAME", "PRIORITY", "MAX IN FLIGHT", "EXPIRES", ""],
        [(row["id"], row["added"], *map(row.get, TERMS), "this controller's" if row["mine"] else "") for row in rows],
    )


def checked_terms(name: str, priority: str | None, most: int | None, expires: str | None) -> dict[str, Any]:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,31}", name):
        raise InputError("--name takes at most 32 ASCII letters, digits and ._-, with no sign first, as in archive.")
    if name.lower() in (FLEET_KEYS, HOST_KEYS, NO_KEY):
        raise InputError(f'--name: ocrfleet itself counts some requests as "{name}". Choose another name.')
    if priority not in (None, *get_args(Priority)):
        raise InputError("--priority is interactive or batch.")
    if most is not None and not 1 <= most <= 1_000_000:
        raise InputError("--max-in-flight must be from 1 to 1000000. Leave it out for no limit.")
    try:
        last = None if expires is None else datetime.strptime(expires, "%Y-%m-%d").date()
    except ValueError:
        raise InputError("--expires takes the key's last day as YEAR-MONTH-DAY, such as 2030-06-30.") from None
    if last and last < datetime.now(timezone.utc).date():
        raise InputError(f"--expires: {last} is past. Give the last day on which the key is to work.")
    terms = {"name": name, "priority": priority, "max_in_flight": most, "expires": last and last.isoformat()}
    return {term: value for term, value in terms.items() if value}


@app.command()
def add(
    name: Annotated[str | None, typer.Option(help="Make a key for this team. It is shown once, and not kept.")] = None,
    priority: Annotated[str | None, typer.Option(metavar="interactive|batch", help="Batch work gives way.")] = None,
    max_in_flight: Annotated[int | None, typer.Option(metavar="N", help="Requests at once, at each gateway.")] = None,
    expires: Annotated[str | None, typer.Option(metavar="DATE", help="Its last day in UTC, as 2030-06-30.")] = None,
    waive: WaiveOption = None,
    yes: YesOption = False,
    json: JsonOption = False,
) -> None:
    """Accept one more key. With no --name: this controller's if the fleet lacks it, else a new one for the key file."""
    if name is None and (priority, max_in_flight, expires) != (None, None, None):
        raise InputError("--priority, --max-in-flight and --expires are for a team's key. Add --name.")
    terms = None if name is None else checked_terms(name, priority, max_in_flight, expires)
    use_gevent()
    from ocrfleet.cli import engine
    from ocrfleet.onhost.audit import now
    from ocrfleet.plan.key_changes import addition, team_addition
    from ocrfleet.rollout.key_file import new_key

    secret = new_key()

    def decide(survey: "Survey", ring: Keyring) -> "KeyChange":
        if terms:
            return team_addition(survey, Key(sha256=key_hash(secret), added=now(), **terms))
        return addition(survey, ring, secret, now())

    run = key_run(decide, checked_waivers(waive or ()))
    engine.carry_out(run, yes, json, secret=secret if terms else None)


@app.command()
def retire(
    ids: Annotated[
        list[str] | None,
        typer.Argument(help="Ids, or teams' names. Default: the fleet's own, but the newest and this controller's."),
    ] = None,
    name: Annotated[list[str] | None, typer.Option(help="A team's key, which nothing else retires.")] = None,
    yes: YesOption = False,
    json: JsonOption = False,
) -> None:
    """Stop accepting keys."""
    if ids and name:
        raise InputError("Give ids or --name, not both.")

    def decide(survey: "Survey", ring: Keyring) -> "KeyChange":
        from ocrfleet.plan.key_changes import retirement, team_names, team_retirement

        if name or (ids and set(ids) <= team_names(survey)):
            return team_retirement(survey, name or ids or ())
        return retirement(survey, ring, ids or ())

    run = key_run(decide)
    from ocrfleet.cli import engine

    engine.carry_out(run, yes, json)
