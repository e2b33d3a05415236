"""For Prometheus: each card's memory, temperature and health, and each replica's release."""

from __future__ import annotations

import re
from typing import Iterator

from .. import records, system
from ..layout import SERVICES, Json, device_of, release_of
from . import replica

# Well within Prometheus's usual limit of 10 s for a scrape.
TOOL_SECONDS = 5


def card_figures(gauge: Json, output: str) -> dict[str, int]:
    """A card that its tool no longer shows is not healthy."""
    match = re.search(gauge["pattern"], output, re.MULTILINE)
    if not match:
        return {"healthy": 0}
    found = match.groupdict()
    figures = {"healthy": int(found.get("health", "OK").upper() in ("OK", "WARNING"))}
    for group, name, scale in (
        ("used", "memory_used_bytes", 1 << 20),
        ("total", "memory_total_bytes", 1 << 20),
        ("temperature", "temperature_celsius", 1),
    ):
        if found[group].isdigit():
            figures[name] = int(found[group]) * scale
    return figures


def lines() -> Iterator[str]:
    outputs: dict[str, str] = {}
    for service in replica.service_names():
        trial = records.read(SERVICES / service / "service.json").get("ledger", {}).get("trial") or {}
        for each in (each for each in replica.of_service(service) if each.current):
            release, gauge = release_of(each.current or ""), each.settings.get("card_gauge")
            labels = f'service="{service}",device="{each.device}"'
            on_trial = str(release in trial.get("releases", ())).lower()
            yield f'ocrfleet_replica_release{{{labels},release="{release}",trial="{on_trial}"}} 1'
            if gauge and each.device == device_of(each.device):
                tool = gauge["argv"][0]
                if tool not in outputs:
                    outputs[tool] = system.attempt(gauge["argv"], TOOL_SECONDS)[1]
                for name, figure in card_figures(gauge, outputs[tool]).items():
                    yield f"ocrfleet_card_{name}{{{labels}}} {figure}"


def metrics() -> str:
    """Sorted, since the lines of one metric must stand together."""
    return "".join(f"{line}\n" for line in sorted(lines()))
