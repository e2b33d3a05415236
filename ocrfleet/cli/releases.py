"""releases."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ocrfleet.cli.output import JsonOption, end_with, print_json
from ocrfleet.cli.selection import LimitOption, ServiceOption, TimeoutOption, chosen_hosts, chosen_services
from ocrfleet.console.printable import blanked

if TYPE_CHECKING:
    from ocrfleet.state.snapshot import Installation

# The others are in the JSON.
MAIN_PACKAGES = ("vllm", "vllm_ascend", "torch", "torch_npu", "flash_attn", "transformers", "paddleocr", "paddlex")


def releases(
    limit: LimitOption = None, service: ServiceOption = None, timeout: TimeoutOption = 15, json: JsonOption = False
) -> None:
    """Show what each release on the hosts holds, newest first."""
    from ocrfleet.sitefile import load_fleet
    from ocrfleet.ssh.installations import read_installations

    fleet = load_fleet()
    services = chosen_services(fleet, service)
    found, silent = read_installations(fleet, chosen_hosts(fleet, services, limit, gateways=False), timeout)
    rows = [row for name in services for row in kept_releases(name, found)]
    if json:
        print_json({"releases": rows, "unreachable": [{"host": h, "error": error} for h, error in silent.items()]})
    elif rows:
        print("\n\n".join("\n".join(map(blanked, _lines(row))) for row in rows))
    elif found:
        print("No release is on the hosts. Run ocrfleet deploy.")
    end_with(silent)


def kept_releases(service: str, found: Mapping[str, "Installation"]) -> Iterator[dict[str, Any]]:
    from ocrfleet.release.differences import flag_value
    from ocrfleet.site.argv import flags_by_name
    from ocrfleet.state.ledger import newest_ledger

    installed = {host: each.service(service) for host, each in found.items()}
    ledger = newest_ledger(each.ledger for each in installed.values())
    kept = {name: release for each in installed.values() for name, release in each.releases.items()}
    running = Counter(replica.release for each in installed.values() for replica in each.replicas.values())
    on_trial = ledger.trial.releases if ledger.trial else []
    age = {name: number for number, entry in enumerate(ledger.history) for name in entry}
    for name in sorted(kept, key=lambda name: -age.get(name, len(ledger.history))):
        release, author = kept[name], ledger.authors.get(name)
        idle = "rolled back" if name in ledger.held else "kept" if name in age else "staged"
        yield {
            "service": service,
            "release": name,
            "state": ("on trial" if name in on_trial else "running") if running[name] else idle,
            "replicas": running[name],
            "hosts": [host for host, each in installed.items() if name in each.releases],
            "deployed": author and author.at,
            "from": author and author.checkout,
            **release.model_dump(include={"engine", "model", "image", "weights"}),
            "packages": {package: text.split()[0] for package, text in release.packages.items()},
            "patches": list(release.patches),
            "flags": {flag: flag_value(words) for flag, words in flags_by_name(release.flags).items()},
            "env": [*release.env, *release.secrets],
            "hooks": list(release.hooks),
        }


def _lines(row: Mapping[str, Any]) -> Iterator[str]:
    count = f" on {row['replicas']} replicas" if row["replicas"] else ""
    when = f", deployed {row['deployed']} from {row['from']}" if row["deployed"] else ""
    yield f"{row['service']} {row['release']}: {row['state']}{count}{when}"
    main = [f"{name} {row['packages'][name]}" for name in MAIN_PACKAGES if name in row["packages"]]
    more = len(row["packages"]) - len(main)
    parts = {
        "model": f"{row['model']}, weights {row['weights']}",
        "image": row["image"],
        "packages": ", ".join([*main, *([f"{more} others"] if more else [])]),
        "patches": ", ".join(row["patches"]),
        "flags": " ".join(f"{flag} {value}".removesuffix(" (given)") for flag, value in row["flags"].items()),
        "env": ", ".join(row["env"]),
        "hooks": ", ".join(row["hooks"]),
    }
    yield from (f"  {name}: {text}" for name, text in parts.items() if text)
