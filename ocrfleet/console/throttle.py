"""Saying something now and then, at a pace that people can read."""

import time

PROGRESS_SECONDS = 3


class Throttle:
    def __init__(self, seconds: float = PROGRESS_SECONDS) -> None:
        self._seconds = seconds
        self._began = self._last = time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    def is_due(self) -> bool:
        """True once in each interval, and not in the first."""
        if due := time.monotonic() - self._last >= self._seconds:
            self._last = time.monotonic()
        return due
