"""Testinfra's SSH backend, with what its own lacks: the site's settings, timeouts and standard input."""

import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from testinfra.backend.base import BaseBackend, CommandResult

from ocrfleet.core.site import Fleet
from ocrfleet.facts.addresses import host_key_policy
from ocrfleet.verification.check import Failure, Unreachable

# Around a command's output: shell profiles print too, and exit status 255 may be the command's or ssh's.
MARK = "@@ocrfleet-verify@@"
TIMED_OUT = 124
# For `timeout` on the host to end a command, before we give the host up.
GRACE_SECONDS = 10


def ssh_command(fleet: Fleet, host: str, socket: Path) -> list[str]:
    ssh = fleet.ssh
    options = {
        "User": ssh.user,
        "Port": ssh.port,
        "StrictHostKeyChecking": host_key_policy(fleet, host),
        "BatchMode": "yes",
        "RequestTTY": "no",
        "ConnectTimeout": ssh.timeout,
        "ServerAliveInterval": max(1, ssh.timeout // 3),
        "ServerAliveCountMax": 3,
        "ControlMaster": "auto",
        "ControlPath": socket,
        # Not for ever, in case we are killed.
        "ControlPersist": 120,
    }
    files = [word for flag, path in (("-F", ssh.config_file), ("-i", ssh.key)) if path for word in (flag, str(path))]
    return ["ssh", *files, *(f"-o{name}={value}" for name, value in options.items() if value)]


class Backend(BaseBackend):  # type: ignore[misc]
    NAME = "ssh"

    def __init__(self, fleet: Fleet, host: str, socket: Path) -> None:
        super().__init__(host)
        self.ssh, self.socket, self.settings = ssh_command(fleet, host, socket), socket, fleet.ssh
        # Why no more commands are tried.
        self.lost: str | None = None

    def decode(self, data: bytes) -> str:
        return data.decode(errors="replace")

    def encode(self, data: str) -> bytes:
        return data.encode()

    def run(self, command: str, *args: str, **kwargs: Any) -> CommandResult:
        """Takes `stdin` (bytes) and `timeout` (seconds)."""
        command, seconds = self.quote(command, *args), kwargs.get("timeout", self.settings.timeout)
        script = f'echo {MARK}; export LC_ALL=C PATH="$PATH:/usr/local/bin:/usr/local/sbin:/usr/sbin:/sbin"; '
        script += f"timeout -k 2 {seconds} sh -c {shlex.quote(command)}; echo {MARK}$?"
        remote = shlex.join([*(["sudo", "-n", "-H"] if self.settings.sudo else []), "sh", "-c", script])
        output, errors = self.call(remote, kwargs.get("stdin", b""), seconds + GRACE_SECONDS)
        stdout, finished, status = output.partition(f"{MARK}\n".encode())[2].rpartition(MARK.encode())
        if not finished:
            self.lost = self.lost or " ".join(self.decode(errors).split())[-300:] or "the connection closed"
            raise Unreachable(self.lost)
        code = int(status.split()[0])
        if code == TIMED_OUT:
            raise Failure(f"{command.split()[0]} did not finish in {seconds} s")
        return self.result(code, self.encode(command), stdout, errors)

    def call(self, remote: str, stdin: bytes, seconds: int) -> tuple[bytes, bytes]:
        if self.lost:
            raise Unreachable(self.lost)
        # Files, since a master's ProxyCommand would keep a pipe open.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            try:
                argv = [*self.ssh, "--", self.hostname, remote]
                subprocess.run(argv, input=stdin, stdout=output, stderr=errors, timeout=seconds)
            except subprocess.TimeoutExpired:
                self.lost = f"no answer in {seconds} s"
            output.seek(0)
            errors.seek(0)
            return output.read(), errors.read()

    def close(self) -> None:
        self.lost = "the run was stopped"
        if self.socket.exists():
            subprocess.run([*self.ssh, "-O", "exit", "--", self.hostname], capture_output=True)
