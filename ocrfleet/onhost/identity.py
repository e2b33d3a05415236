"""Which machine this is, and whose."""

from __future__ import annotations

import os
from pathlib import Path

from . import files, records
from .layout import HOST_FILE, HOST_FORMAT, SERVICES, Json
from .serve import replica


def boot() -> str:
    """The same under every name of one running machine, and different on its clones. Containers share a boot_id."""
    first_start = Path("/proc/1/stat").read_text().rsplit(")", 1)[1].split()[19]
    parts = [Path("/proc/sys/kernel/random/boot_id").read_text(), os.readlink("/proc/self/ns/net"), first_start]
    return files.sha256(" ".join(parts))[:16]


def claim(owner: Json, taken_over: bool) -> None:
    """Record the site. The units' program must be this version by now, since an earlier one refuses the record."""
    changes: Json = {"format": HOST_FORMAT, "owner": owner}
    if taken_over:
        # With the new name, so that no later run can take the other site's keys and history for ours.
        changes["keys"] = None
        for name in replica.service_names():
            records.update(SERVICES / name / "service.json", ledger={})
    records.update(HOST_FILE, **changes)
