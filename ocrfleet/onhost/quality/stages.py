"""Where the time of a pipeline's pages has gone, since each of its replicas started."""

from __future__ import annotations

import contextlib
import http.client
import json
from collections import Counter

from ..serve import replica
from . import gate


def totals(service: str) -> dict[str, float]:
    """The figures of filtering/overlap.py, added up. Replicas that keep none count for nothing."""
    found: Counter[str] = Counter()
    for each in replica.of_service(service):
        with contextlib.suppress(OSError, ValueError, KeyError, http.client.HTTPException):
            status, body = gate.request(each.live["port"], "/stages", 5)
            found.update(json.loads(body) if status == 200 else {})
    return dict(found)
