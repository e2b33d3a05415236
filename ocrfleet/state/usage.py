"""What each key has used, over all hosts."""

from collections.abc import Collection, Mapping

from ocrfleet.onhost.layout import FLEET_KEYS
from ocrfleet.onhost.serve.usage import FIGURES
from ocrfleet.state.keys import KeySet


def summed(hosts: Collection[Mapping[str, Mapping[str, float]]], keys: KeySet) -> list[dict[str, object]]:
    """Keys that are unused are listed, and so are retired ones that were used."""
    names = {*(key.name or FLEET_KEYS for key in keys.of_clients), *(name for host in hosts for name in host)}
    return [
        {"name": name, **{each: round(sum(host[name][each] for host in hosts if name in host), 3) for each in FIGURES}}
        for name in sorted(names)
    ]
