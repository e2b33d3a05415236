"""prometheus."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
import yaml

from ocrfleet.cli.selection import TimeoutOption
from ocrfleet.errors import FleetError, InputError


def prometheus(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write into.")],
    timeout: TimeoutOption = 15,
) -> None:
    """Write Prometheus's targets and alert rules, and a Grafana dashboard. Run it again when hosts change."""
    from ocrfleet.plan.render import render, shipped
    from ocrfleet.rollout.key_file import key_path
    from ocrfleet.sitefile import load_site
    from ocrfleet.ssh.addresses import address
    from ocrfleet.ssh.installations import read_installations
    from ocrfleet.state.monitoring import targets

    site = load_site()
    found, silent = read_installations(site, site.all_hosts, timeout)
    if silent:
        # A host without targets would never raise an alert.
        lines = [f"{host} is unreachable: {error}" for host, error in silent.items()]
        raise FleetError("\n".join([*lines, "Nothing was written, since these hosts would go unwatched."]))
    job = {
        "job_name": "ocrfleet",
        "authorization": {"credentials_file": str(key_path(site))},
        "file_sd_configs": [{"files": ["ocrfleet-targets.json"]}],
    }
    config = {
        "global": {"scrape_interval": "15s", "evaluation_interval": "15s"},
        "rule_files": ["ocrfleet-alerts.yml"],
        "scrape_configs": [job],
    }
    contents = {
        "ocrfleet-targets.json": json.dumps(list(targets(found, partial(address, site))), indent=2) + "\n",
        "ocrfleet-alerts.yml": render("alerts.yml", stale_seconds=site.heal.interval and site.heal.interval + 3600),
        "ocrfleet-dashboard.json": shipped("templates/dashboard.json").read_text("utf-8"),
    }
    if (output / "prometheus.yml").exists():
        print(f"Kept {output / 'prometheus.yml'}. It needs:\n{yaml.safe_dump(config)}", file=sys.stderr)
    else:
        contents["prometheus.yml"] = yaml.safe_dump(config, sort_keys=False)
    try:
        output.mkdir(parents=True, exist_ok=True)
        for name, text in contents.items():
            (output / name).write_text(text, encoding="utf-8")
            print(output / name)
    except OSError as error:
        raise InputError(f"Cannot write into {output}: {error.strerror}.") from None
