"""verify."""

import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ocrfleet.cli.output import JsonOption, print_json
from ocrfleet.cli.selection import BundleOption, LimitOption, ServiceOption, chosen_hosts, chosen_services
from ocrfleet.console.grouping import grouped
from ocrfleet.errors import InputError

JunitOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a JUnit report.")]


def verify(
    limit: LimitOption = None,
    service: ServiceOption = None,
    junit: JunitOption = None,
    bundle: BundleOption = None,
    json: JsonOption = False,
) -> None:
    """Check that the hosts are what the site file says, and that each replica reads. Exits 1 if a check fails."""
    from ocrfleet.sitefile import load_site
    from ocrfleet.verification import session

    site = load_site()
    services = chosen_services(site, service)
    hosts = chosen_hosts(site, services, limit)
    if junit:
        # Now, not after minutes of hashing.
        try:
            junit.parent.mkdir(parents=True, exist_ok=True)
            junit.open("a").close()
        except OSError as error:
            raise InputError(f"--junit: cannot write {junit}: {error.strerror}.") from None
    results = session.verify(site, hosts, services, junit, bundle)
    counts = Counter(result.outcome for result in results)
    if json:
        print_json({"ok": not counts["failed"], "checks": [asdict(result) for result in results]})
    else:
        skips = Counter((result.check, result.message) for result in results if result.outcome == "skipped")
        for (check, reason), count in skips.items():
            print(f"skipped {check} ({count}): {reason}")
        for line in grouped((each.host, f"FAILED {each.line}") for each in results if each.outcome == "failed"):
            print(line)
        where = hosts[0] if len(hosts) == 1 else f"{len(hosts)} hosts"
        print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped on {where}.")
    if counts["failed"]:
        sys.exit(1)
