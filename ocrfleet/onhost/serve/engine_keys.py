"""The hashes of the fleet's keys, for replicas that clients reach with no front between."""

from __future__ import annotations

from .. import files, records
from ..layout import ENGINE_USER, ETC, HOST_FILE
from . import key_terms

# In a folder of its own, which containers mount: a mounted file would go on showing what it replaced.
SHARED_KEYS = ETC / "engines" / "keys"


def share() -> None:
    """Before such a replica starts."""
    SHARED_KEYS.parent.mkdir(exist_ok=True)
    refresh()


def refresh() -> None:
    """After the keys have changed. A host that never had such a replica keeps them for root alone."""
    with files.locked("engine.keys"):
        hashes = key_terms.engine_text(records.read(HOST_FILE).get("keys") or {})
        if SHARED_KEYS.parent.is_dir() and files.read_text(SHARED_KEYS) != hashes:
            files.write(SHARED_KEYS, hashes, 0o640, ENGINE_USER)
