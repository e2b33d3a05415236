"""A Testinfra backend on the connection that every command uses, with timeouts and standard input."""

import shlex
from typing import Any

from paramiko import Transport
from testinfra.backend.base import BaseBackend, CommandResult

from ocrfleet.site.model import Fleet
from ocrfleet.ssh.addresses import login_for
from ocrfleet.ssh.command import Command, Sudo
from ocrfleet.ssh.connection import LINK_ERRORS, open_transport
from ocrfleet.ssh.program import HostError
from ocrfleet.verification.check import Failure, NoConnection

ENVIRONMENT = 'export LC_ALL=C PATH="$PATH:/usr/local/bin:/usr/local/sbin:/usr/sbin:/sbin"'
TIMED_OUT = 124
# For `timeout` on the host to end a command, before we give the host up.
GRACE_SECONDS = 10


class Backend(BaseBackend):  # type: ignore[misc]
    NAME = "ssh"

    def __init__(self, fleet: Fleet, host: str) -> None:
        super().__init__(host)
        self.ssh, self.target = fleet.login(host)
        self.transport: Transport | None = None
        # Why no more commands are tried.
        self.lost: str | None = None

    def decode(self, data: bytes) -> str:
        return data.decode(errors="replace")

    def encode(self, data: str) -> bytes:
        return data.encode()

    def run(self, command: str, *args: str, **kwargs: Any) -> CommandResult:
        """Takes `stdin` (bytes) and `timeout` (seconds)."""
        command, seconds = self.quote(command, *args), kwargs.get("timeout", self.ssh.timeout)
        line = f"{ENVIRONMENT}; timeout -k 2 {seconds} sh -c {shlex.quote(command)}"
        code, output, errors = self.call(line, kwargs.get("stdin", b""), seconds + GRACE_SECONDS)
        if code == TIMED_OUT:
            raise Failure(f"{command.split()[0]} did not finish in {seconds} s")
        return self.result(code, self.encode(command), output, errors)

    def call(self, line: str, stdin: bytes, seconds: int) -> tuple[int, bytes, bytes]:
        if not self.lost:
            ssh = self.ssh
            try:
                self.transport = self.transport or open_transport(login_for(ssh, self.target), ssh.timeout)
                command = Command(self.transport, self.hostname, line, Sudo() if ssh.sudo else None, ssh.timeout)
                return command.finish(stdin, seconds)
            except (HostError, *LINK_ERRORS) as error:
                self.lost = self.lost or str(error) or "it stopped answering"
        raise NoConnection(self.lost)

    def close(self) -> None:
        self.lost = "the run was stopped"
        if self.transport:
            self.transport.close()
