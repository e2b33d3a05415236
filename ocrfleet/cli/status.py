"""status."""

import sys
import time
from functools import partial
from typing import Annotated

import typer

from ocrfleet.cli.output import JsonOption, print_json, print_table
from ocrfleet.cli.selection import LimitOption, ServiceOption, TimeoutOption, chosen_hosts, chosen_services
from ocrfleet.cli.summary import attention, summary, trial_lines
from ocrfleet.site.findings import Finding

WATCH_SECONDS = 2


def status(
    limit: LimitOption = None,
    service: ServiceOption = None,
    timeout: TimeoutOption = 15,
    everything: Annotated[bool, typer.Option("--all", help="List every URL and every replica.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Show it again and again.")] = False,
    json: JsonOption = False,
) -> None:
    """Show what is serving, and what needs attention. Exits 1 if a host is silent or clients are not served."""
    from ocrfleet.plan.preflight.ownership import find_strangers
    from ocrfleet.rollout.controller import other_hosts, own_key_hash
    from ocrfleet.sitefile import load_fleet
    from ocrfleet.ssh.addresses import address
    from ocrfleet.ssh.installations import read_installations
    from ocrfleet.state.paths import faults_of, idle_services, of_certificates
    from ocrfleet.state.status import endpoints, replicas
    from ocrfleet.state.trials import comparisons

    fleet = load_fleet()
    hosts = chosen_hosts(fleet, chosen_services(fleet, service), limit)
    while True:
        found, silent = read_installations(fleet, hosts, timeout, gauges=True)
        links = endpoints(found, service or (), partial(address, fleet))
        rows = list(replicas(found, service or ()))
        elsewhere = other_hosts(fleet, hosts)
        strangers = find_strangers(fleet.name, own_key_hash(fleet), found, elsewhere)
        ours = {host: each for host, each in found.items() if host not in strangers}
        members = {name: fleet.members[name] for name in chosen_services(fleet, service)}
        faults = [(host, str(Finding(host, problem))) for host, problem in strangers.items()]
        faults += [
            (x.host, str(x)) for x in (*faults_of(ours, service or (), elsewhere), *idle_services(ours, members))
        ]
        warnings = [(each.host, str(each)) for each in of_certificates(found, near_end=True)]
        warnings += [
            (host, f"{host}: it is out for ocrfleet {each.maintenance.open.title}. If that has stopped, run it again.")
            for host, each in ours.items()
            if each.maintenance.open
        ]
        trials = list(comparisons(members, ours))
        troubles = [(host, f"{host} is unreachable: {error}") for host, error in silent.items()]
        troubles += [(host, f"Not served: {text}") for host, text in faults]
        troubles += [(host, f"Warning: {text}") for host, text in warnings]
        if watch and sys.stdout.isatty():
            print("\x1b[H\x1b[2J", end="")
        if json:
            unreachable = [{"host": host, "error": error} for host, error in silent.items()]
            report = {"endpoints": links, "replicas": rows, "unreachable": unreachable, "trials": trials}
            print_json({**report, "not_served": [x for _, x in faults], "warnings": [x for _, x in warnings]})
        elif found and not rows:
            print("No replica is deployed. Run ocrfleet deploy.", *attention([], troubles), sep="\n")
        elif everything:
            for table in filter(None, (links, rows)):
                print_table([key.upper() for key in table[0]], [list(row.values()) for row in table])
                print()
            for line in (*(line for trial in trials for line in trial_lines(trial)), *attention([], troubles)):
                print(line)
        else:
            print(*summary(links, rows, trials, troubles), sep="\n")
        if not watch:
            sys.exit(1 if silent or faults else 0)
        sys.stdout.flush()
        time.sleep(WATCH_SECONDS)
