"""Progress lines of fetching, hashing and packing."""

from collections.abc import Callable

from ocrfleet.console.sizes import megabytes
from ocrfleet.console.throttle import Throttle


class Progress:
    def __init__(self, report: Callable[[str], None]) -> None:
        self.say, self._throttle = report, Throttle()

    def tick(self, line: str) -> None:
        if self._throttle.is_due():
            self.say(line)

    def count(self, doing: str, done: int, total: int = 0) -> None:
        """Of bytes. A `total` of 0 is not known."""
        self.tick(f"{doing}: {megabytes(done)}" + (f" of {megabytes(total)}" if total else ""))
