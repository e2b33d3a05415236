"""usage."""

from ocrfleet.cli.output import JsonOption, end_with, print_json, print_table
from ocrfleet.cli.selection import own_installations


def usage(json: JsonOption = False) -> None:
    """Show the requests, pages, errors and seconds of each API key. Exits 1 if a host's share is missing."""
    from ocrfleet.onhost.serve.usage import FIGURES, current
    from ocrfleet.sitefile import load_fleet
    from ocrfleet.ssh import remote
    from ocrfleet.state.keys import newest_keys
    from ocrfleet.state.usage import summed

    fleet = load_fleet()
    found, silent = own_installations(fleet)
    counts, failed = remote.on_hosts(found, lambda host: remote.call(fleet, host, current, {}, fleet.ssh.timeout), None)
    rows, missing = summed(counts.values(), newest_keys(each.keys for each in found.values())), silent | failed
    if json:
        print_json({"keys": rows, "unreachable": [{"host": host, "error": error} for host, error in missing.items()]})
    else:
        print_table([each.upper() for each in ("name", *FIGURES)], [list(row.values()) for row in rows])
    end_with({host: f"what came in there is not counted: {error}" for host, error in missing.items()})
