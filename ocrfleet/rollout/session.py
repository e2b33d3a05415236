"""Talking to a host over pyinfra's SSH connection."""

import base64
import contextlib
import json
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import gevent
from gevent.lock import Semaphore
from pyinfra.api import Host

from ocrfleet.console.progress import Ticker
from ocrfleet.onhost import server
from ocrfleet.onhost.layout import HostFunction
from ocrfleet.onhost.server import verb_of
from ocrfleet.rollout.connector import start_program
from ocrfleet.ssh import program
from ocrfleet.ssh.connection import LINK_ERRORS
from ocrfleet.ssh.program import HostError

# paramiko copies what is left of a buffer after each packet.
PIECE = 1 << 15
# Longer messages are compressed.
SMALL = 1000
# The vendors' tools, and a look at every file of a runtime, can take this long on a sound host.
PROBE_SECONDS = 90


class HostLostError(HostError):
    """The connection is gone. The host finishes what it had begun."""


@contextlib.contextmanager
def link(timeout: float, watched: bool = True) -> Iterator[None]:
    """A frozen link raises nothing by itself. A command's start is not watched: it may wait for a typed password."""
    try:
        # Not a TimeoutError, which paramiko takes as a reason to write again.
        with gevent.Timeout(timeout if watched else None):
            yield
    except (gevent.Timeout, TimeoutError):
        raise HostLostError(f"no answer in {timeout:g} s") from None
    except LINK_ERRORS as error:
        raise HostLostError(f"the connection was lost ({str(error) or 'closed'})") from None


def ask(host: Host, function: HostFunction, arguments: Mapping[str, object], timeout: float) -> Any:
    """One SSH command that calls a function of `onhost`, with no lease."""
    with link(timeout + PROBE_SECONDS, watched=False):
        command = start_program(host, timeout + PROBE_SECONDS)
    with link(timeout + PROBE_SECONDS), command.channel:
        return command.call(function, arguments)


class Session:
    """One long SSH command that holds the host's lease and carries out our calls."""

    def __init__(self, host: Host, timeout: float, note: Callable[[str], None]) -> None:
        self.timeout, self.note = timeout, note
        self.sending, self.calling = Semaphore(), Semaphore()
        self.lost: HostLostError | None = None
        with link(timeout, watched=False):
            command = start_program(host, timeout)
        self.channel, self.lines = command.channel, command.output
        self.channel.settimeout(None)
        # What came before is the shell profile's.
        while self.channel.recv_stderr_ready():
            self.channel.recv_stderr(PIECE)
        self.channel.set_combine_stderr(True)

    def acquire(self, name: str, epoch: int) -> None:
        self.send(program.first_line(server.serve, {"name": name, "epoch": epoch, "timeout": self.timeout}))
        self.receive()
        gevent.spawn(self.renew)

    def renew(self) -> None:
        with contextlib.suppress(HostLostError):
            while True:
                gevent.sleep(1)
                self.send(b"{}\n")

    def send(self, *parts: bytes) -> None:
        with self.sending:
            for part in parts:
                for start in range(0, len(part), PIECE):
                    with link(self.timeout):
                        self.channel.sendall(part[start : start + PIECE])

    def receive(self) -> Any:
        noise, tick = "", Ticker(20, self.note)
        while True:
            with link(self.timeout):
                line = self.lines.readline().decode(errors="replace")
            if not line:
                raise HostLostError(f"the connection was lost {noise}".strip())
            message = program.parse_message(line)
            if "result" in message:
                return message["result"]
            tick("still working")
            if program.WANTS_ARCHIVE in message:
                self.send(program.archive_line())
            elif "note" in message:
                self.note(message["note"])
            elif line.strip() and not line.startswith(program.MARK):
                noise = f"({line.strip()})"

    def call(
        self, function: HostFunction, arguments: Mapping[str, object], summary: str = "", data: bytes | None = None
    ) -> Any:
        """`summary` goes into the host's audit log."""
        message = {"verb": verb_of(function), "arguments": arguments, "summary": summary}
        header = json.dumps(message if data is None else {**message, "bytes": len(data)}).encode() + b"\n"
        if len(header) > SMALL:
            header = b"%s\n" % base64.b64encode(zlib.compress(header))
        with self.calling:
            if self.lost:
                raise self.lost
            try:
                self.send(header, data or b"")
                return self.receive()
            except HostLostError as error:
                self.lost = error
                raise
