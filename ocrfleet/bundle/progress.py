"""Progress lines, at a pace that people can read."""

import time
from collections.abc import Callable

INTERVAL = 3


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.{1 if size < 1e7 else 0}f} MB"


class Progress:
    def __init__(self, report: Callable[[str], None]) -> None:
        self.say = report
        self._last = time.monotonic()

    def tick(self, line: str) -> None:
        if time.monotonic() - self._last >= INTERVAL:
            self._last = time.monotonic()
            self.say(line)
