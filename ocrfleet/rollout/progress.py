"""Telling the user how a run is going, on standard error."""

import sys
import time
from collections.abc import Callable


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Ticker:
    """Speaks only when a step has been silent for a while."""

    def __init__(self, seconds: float, speak: Callable[[str], None] = say) -> None:
        self.seconds, self.speak = seconds, speak
        self.began = self.spoke = time.monotonic()

    def __call__(self, text: str) -> None:
        now = time.monotonic()
        if now - self.spoke >= self.seconds:
            self.spoke = now
            self.speak(f"{text} ({now - self.began:.0f} s)")
