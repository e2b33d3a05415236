"""exec and reboot."""

import shlex
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from ocrfleet.cli.changes import WaiveOption
from ocrfleet.cli.output import JsonOption, YesOption, confirm, print_json
from ocrfleet.cli.selection import LimitOption, ServiceOption, chosen_hosts, chosen_services
from ocrfleet.errors import FleetError, InputError
from ocrfleet.site.findings import checked_waivers

AT_ONCE_SECONDS, ROLLING_SECONDS = 60, 3600
PatienceOption = Annotated[
    float | None,
    typer.Option(min=0.1, max=100_000_000, help="Seconds for each host. Default: 3600 host by host, and else 60."),
]


def roll(
    line: str | None,
    reboots: bool,
    limit: Sequence[str] | None,
    service: Sequence[str] | None,
    waive: Sequence[str] | None,
    timeout: float | None,
    yes: bool,
    json: bool,
) -> None:
    from ocrfleet.rollout.maintaining import Maintainer
    from ocrfleet.sitefile import load_site

    site, waived = load_site(), checked_waivers(waive or ())
    hosts = chosen_hosts(site, chosen_services(site, service), limit, gateways=not service)
    maintainer = Maintainer(site, hosts, line, reboots, timeout or ROLLING_SECONDS, waived)
    error = None
    try:
        maintainer.run((lambda: None) if yes else confirm)
    except FleetError as failure:
        error = str(failure)
        raise
    except KeyboardInterrupt:
        error = f"Interrupted. A host may be out of the pool: run the same ocrfleet {maintainer.title} again to go on."
        print(f"\n{error}", file=sys.stderr)
        raise
    finally:
        if json:
            print_json({"ok": not error, "error": error, "hosts": maintainer.outcomes})


def reboot(
    limit: LimitOption = None,
    service: ServiceOption = None,
    waive: WaiveOption = None,
    timeout: PatienceOption = None,
    yes: YesOption = False,
    json: JsonOption = False,
) -> None:
    """Reboot the hosts one at a time. Each is drained first, and checked before it returns."""
    roll(None, True, limit, service, waive, timeout, yes, json)


def execute(
    command: Annotated[
        list[str], typer.Argument(help="After --. One word is a shell line; several are its arguments.")
    ],
    rolling: Annotated[bool, typer.Option("--rolling", help="One host at a time, drained and then checked.")] = False,
    then_reboot: Annotated[bool, typer.Option("--reboot", help="With --rolling: reboot after the command.")] = False,
    limit: LimitOption = None,
    service: ServiceOption = None,
    waive: WaiveOption = None,
    timeout: PatienceOption = None,
    yes: YesOption = False,
    json: JsonOption = False,
) -> None:
    """Run a command as root on all hosts: at once, or one at a time. Exits 1 if it fails on any."""
    from ocrfleet.sitefile import load_fleet
    from ocrfleet.ssh import remote

    line, seconds = command[0] if len(command) == 1 else shlex.join(command), timeout or AT_ONCE_SECONDS
    if not line.strip():
        raise InputError("The command is empty. Write it after --, as in: ocrfleet exec -- uptime")
    if rolling:
        return roll(line, then_reboot, limit, service, waive, timeout, yes, json)
    if then_reboot or waive:
        raise InputError("--reboot and --waive are for one host at a time. Run ocrfleet exec --rolling.")
    fleet = load_fleet()
    hosts = chosen_hosts(fleet, chosen_services(fleet, service), limit, gateways=not service)
    if not yes and sys.stdin.isatty():
        print(f"Run on {', '.join(hosts)}: {line}", file=sys.stderr)
        confirm()
    results, errors = remote.on_hosts(hosts, lambda host: remote.shell(fleet, host, line, seconds), seconds + 3)
    outcomes = {host: results.get(host) or (None, errors[host]) for host in hosts}
    if json:
        print_json({"hosts": [{"host": host, "exit": code, "output": text} for host, (code, text) in outcomes.items()]})
    else:
        for host, (code, text) in outcomes.items():
            for row in [*text.splitlines(), *([f"exit {code}"] if code else [])]:
                print(f"{host} | {row}")
    sys.exit(1 if any(code != 0 for code, _ in outcomes.values()) else 0)
