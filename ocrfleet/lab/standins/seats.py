"""An engine's --max-num-seqs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Seats:
    """First come, first served, as in vLLM. A semaphore lets newcomers starve those that wait."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.line: list[threading.Event] = []
        self._lock = threading.Lock()

    def _seat_the_first(self) -> None:
        for turn in self.line[: self.count]:
            turn.set()

    @contextmanager
    def taken(self, while_waiting: Callable[[], None]) -> Iterator[None]:
        turn = threading.Event()
        with self._lock:
            self.line.append(turn)
            self._seat_the_first()
        try:
            while not turn.wait(0.25):
                while_waiting()
            yield
        finally:
            with self._lock:
                self.line.remove(turn)
                self._seat_the_first()
