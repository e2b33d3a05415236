"""status."""

import sys
from functools import partial
from typing import Annotated

import typer

from ocrfleet.cli.output import JsonOption, print_json, print_table
from ocrfleet.cli.selection import LimitOption, ServiceOption, chosen_hosts, chosen_services

TimeoutOption = Annotated[float, typer.Option(min=0.1, help="Seconds to wait for the hosts.")]


def status(
    limit: LimitOption = None, service: ServiceOption = None, timeout: TimeoutOption = 15, json: JsonOption = False
) -> None:
    """Show the endpoints, and the state of each replica. Exits 1 if a host does not answer."""
    from ocrfleet.config import load_fleet
    from ocrfleet.core.status import endpoints, replicas
    from ocrfleet.facts.addresses import address
    from ocrfleet.facts.installations import read_installations

    fleet = load_fleet()
    found, silent = read_installations(fleet, chosen_hosts(fleet, chosen_services(fleet, service), limit), timeout)
    links = endpoints(found, service or (), partial(address, fleet))
    rows = list(replicas(found, service or ()))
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
    if silent:
        sys.exit(1)
