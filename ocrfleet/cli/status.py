"""status."""

import sys
import time
from functools import partial
from typing import Annotated

import typer

from ocrfleet.cli.output import JsonOption, print_json, print_table
from ocrfleet.cli.selection import LimitOption, ServiceOption, TimeoutOption, chosen_hosts, chosen_services

WATCH_SECONDS = 2


def status(
    limit: LimitOption = None,
    service: ServiceOption = None,
    timeout: TimeoutOption = 15,
    watch: Annotated[bool, typer.Option("--watch", help="Show it again and again.")] = False,
    json: JsonOption = False,
) -> None:
    """Show the endpoints, and the state of each replica. Exits 1 if a host does not answer."""
    from ocrfleet.config import load_fleet
    from ocrfleet.core.status import endpoints, replicas
    from ocrfleet.facts.addresses import address
    from ocrfleet.facts.installations import read_installations

    fleet = load_fleet()
    hosts = chosen_hosts(fleet, chosen_services(fleet, service), limit)
    while True:
        found, silent = read_installations(fleet, hosts, timeout, gauges=True)
        links = endpoints(found, service or (), partial(address, fleet))
        rows = list(replicas(found, service or ()))
        if watch and sys.stdout.isatty():
            print("\x1b[H\x1b[2J", end="")
        if json:
            unreachable = [{"host": host, "error": error} for host, error in silent.items()]
            print_json({"endpoints": links, "replicas": rows, "unreachable": unreachable})
        else:
            for table in filter(None, (links, rows)):
                print_table([key.upper() for key in table[0]], [list(row.values()) for row in table])
                print()
            if found and not rows:
                print("No replica is deployed. Run ocrfleet deploy.")
            for host, error in silent.items():
                print(f"{host} is unreachable: {error}")
        if not watch:
            sys.exit(1 if silent else 0)
        sys.stdout.flush()
        time.sleep(WATCH_SECONDS)
