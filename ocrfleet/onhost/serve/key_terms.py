"""The terms of each API key, as proxies and replicas read them."""

from __future__ import annotations

from ..layout import FLEET_KEYS, HOST_KEYS, Json

# Batch work queues as if it had come this much later. It is well under the proxies' `timeout queue`.
BATCH_DELAY_SECONDS = 120
UNLIMITED = 10**12


def end_of(key: Json) -> int:
    """When its last day ends in UTC, in seconds since 1970."""
    if not key.get("expires"):
        return UNLIMITED
    from datetime import date

    return ((date.fromisoformat(key["expires"]) - date(1970, 1, 1)).days + 1) * 86400


def map_text(keys: Json) -> str:
    """For `identify` in the proxies' template. A key's terms never change, so the file of hashes tells of a change."""

    def terms(key: Json) -> str:
        name = key.get("name") or (HOST_KEYS if key.get("holder") else FLEET_KEYS)
        delay = BATCH_DELAY_SECONDS if key.get("priority") == "batch" else 0
        return f"{name}/{delay}/{key.get('max_in_flight') or UNLIMITED}/{end_of(key)}"

    return "".join(f"{key['sha256']} {terms(key)}\n" for key in keys.get("keys", []))


def engine_text(keys: Json) -> str:
    """Each hash on a line, followed by its end if it has one."""
    return "".join(
        f"{key['sha256']} {end_of(key)}\n" if key.get("expires") else f"{key['sha256']}\n"
        for key in keys.get("keys", [])
    )
