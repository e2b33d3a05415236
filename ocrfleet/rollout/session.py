"""Talking to a host over pyinfra's SSH connection. The only module that knows paramiko's and pyinfra's insides."""

import contextlib
import json
import socket
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import gevent
from gevent.lock import Semaphore
from paramiko import SSHException, Transport
from pyinfra.api import Host, StringCommand
from pyinfra.api.arguments import CONNECTOR_ARGUMENT_KEYS, pop_global_arguments
from pyinfra.connectors.util import extract_control_arguments, make_unix_command_for_host

from ocrfleet.facts import program
from ocrfleet.facts.program import HostError
from ocrfleet.rollout.progress import Ticker

# paramiko copies what is left of a buffer after each packet.
PIECE = 1 << 15
# The vendors' tools, and a look at every file of a runtime, can take this long on a sound host.
PROBE_SECONDS = 90


class HostLostError(HostError):
    """The connection is gone. The host finishes what it had begun."""


def connector_arguments(host: Host) -> Any:
    """sudo and the like, as the inventory and the command line set them."""
    arguments = pop_global_arguments(host.state, host, {})[0]
    selected: Any = {key: value for key, value in arguments.items() if key in CONNECTOR_ARGUMENT_KEYS}
    extract_control_arguments(selected)
    return selected


def transport_of(host: Host) -> Transport:
    client = getattr(host.connector, "client", None)
    transport = client.get_transport() if client else None
    if not isinstance(transport, Transport):
        raise HostError("ocrfleet reaches hosts over SSH only")
    return transport


@contextlib.contextmanager
def link(timeout: float) -> Iterator[None]:
    """A frozen link raises nothing by itself."""
    try:
        with gevent.Timeout(timeout, TimeoutError):
            yield
    except TimeoutError:
        raise HostLostError(f"no answer in {timeout:g} s") from None
    except (OSError, EOFError, SSHException) as error:
        raise HostLostError(f"the connection was lost ({str(error) or 'closed'})") from None


def ask(host: Host, verb: str, arguments: Mapping[str, object], timeout: float) -> Any:
    """One SSH command that calls a function of `onhost`, with no lease."""
    transport = transport_of(host)
    # The controller may download for an hour before it speaks again.
    transport.set_keepalive(15)
    if isinstance(transport.sock, socket.socket):
        transport.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with link(timeout + PROBE_SECONDS):
        stdin = program.first_line(verb, arguments)
        _, output = host.run_shell_command(StringCommand(program.COMMAND), _stdin=stdin, **connector_arguments(host))
    return program.parse_result(output.stdout_lines, output.stderr)


class Session:
    """One long SSH command that holds the host's lease and carries out our calls."""

    def __init__(self, host: Host, timeout: float, note: Callable[[str], None]) -> None:
        self.timeout, self.note = timeout, note
        self.sending, self.calling = Semaphore(), Semaphore()
        self.lost: HostLostError | None = None
        with link(timeout):
            command = StringCommand(program.COMMAND)
            wrapped = make_unix_command_for_host(host.state, host, command, **connector_arguments(host))
            self.channel = transport_of(host).open_session()
            self.channel.set_combine_stderr(True)
            self.channel.exec_command(wrapped.get_raw_value())
        self.lines = self.channel.makefile("rb")

    def acquire(self, name: str, epoch: int) -> None:
        self.send(program.first_line("server.serve", {"name": name, "epoch": epoch, "timeout": self.timeout}).encode())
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
            if "note" in message:
                self.note(message["note"])
            elif line.strip() and not line.startswith(program.MARK):
                noise = f"({line.strip()})"

    def call(self, verb: str, arguments: Mapping[str, object], summary: str = "", data: bytes | None = None) -> Any:
        """`summary` goes into the host's audit log."""
        message = {"verb": verb, "arguments": arguments, "summary": summary}
        header = json.dumps(message if data is None else {**message, "bytes": len(data)}).encode() + b"\n"
        with self.calling:
            if self.lost:
                raise self.lost
            try:
                self.send(header, data or b"")
                return self.receive()
            except HostLostError as error:
                self.lost = error
                raise
