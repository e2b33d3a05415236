"""What the requests for one document or one batch carry, and the means to break them off."""

import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

Trace = Callable[[str, Mapping[str, Any]], None]


@dataclass
class Errand:
    stop: threading.Event = field(default_factory=threading.Event)
    # Seconds by which our proxies let other requests go first.
    delay: int = 0
    # Further fields for a pipeline.
    options: Mapping[str, object] = field(default_factory=dict)
    _sockets: set[socket.socket] = field(default_factory=set)

    def break_off(self) -> None:
        """A proxy then drops what is queued, and an engine what it is reading."""
        self.stop.set()
        for each in self._sockets.copy():
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def tracing(self) -> Iterator[Trace]:
        """For httpx's `trace`, which is where it shows a request's socket."""
        opened: list[socket.socket] = []

        def trace(event: str, details: Mapping[str, Any]) -> None:
            if event == "connection.connect_tcp.complete":
                opened.append(details["return_value"].get_extra_info("socket"))
                self._sockets.update(opened)
                if self.stop.is_set():
                    self.break_off()

        try:
            yield trace
        finally:
            self._sockets.difference_update(opened)
