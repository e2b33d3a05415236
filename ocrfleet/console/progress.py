"""Telling the user how a run is going, on standard error."""

import sys
from collections.abc import Callable

from ocrfleet.console.throttle import Throttle


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Ticker:
    """Speaks only when a step has been silent for a while."""

    def __init__(self, seconds: float, speak: Callable[[str], None] = say) -> None:
        self._throttle, self._speak = Throttle(seconds), speak

    def __call__(self, text: str) -> None:
        if self._throttle.is_due():
            self._speak(f"{text} ({self._throttle.elapsed:.0f} s)")
