"""Starting a command on a host, past its shell profile and sudo.

The password is sent only in answer to sudo's prompt, and the command's input only after the command has said READY,
so neither can be taken for the other.
"""

import contextlib
import re
import shlex
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from paramiko import SSHException, Transport

from ocrfleet.onhost.layout import HostFunction
from ocrfleet.ssh import passwords, program
from ocrfleet.ssh.channels import orderly
from ocrfleet.ssh.program import HostError

BEGIN, PROMPT, READY = "@ocrfleet-begin", "@ocrfleet-password:", "@ocrfleet-ready"
# Done around sudo and undone inside it, so that its prompt and complaints come in order with our marks.
SWAP = "3>&1 1>&2 2>&3 3>&-"
# sudo's words and those of sudo-rs, in the C locale that we give them.
WANTS_PASSWORD = re.compile(r"password is required|authentication is required")
WANTS_TERMINAL = "must have a tty"

_need_password: "weakref.WeakSet[Transport]" = weakref.WeakSet()


@dataclass(frozen=True)
class Sudo:
    options: Sequence[str] = ()
    # From a pyinfra inventory.
    password: str | None = field(default=None, repr=False)


def for_any_shell(words: Sequence[str]) -> str:
    """csh expands "!" even in single quotes, and fish reads backslashes there."""
    return " ".join("'" + re.sub(r"['!\\]", lambda match: f"'\\{match[0]}'", word) + "'" for word in words)


def on_one_line(script: str) -> str:
    """csh takes no line break in quotes."""
    escaped = script.replace("\\", "\\\\").replace("\n", "\\n")
    return f'eval "$(printf %b {shlex.quote(escaped)})"' if "\n" in script else script


def wrapped(line: str, sudo: Sequence[str]) -> str:
    script = f"echo {READY} >&2; echo {READY}; {on_one_line(line)}"
    if not sudo:
        return for_any_shell(["sh", "-c", script])
    outer = ["sh", "-c", f'echo {BEGIN}; LC_ALL=C; export LC_ALL; exec "$@" {SWAP}', "sh"]
    return for_any_shell([*outer, *sudo, "sh", "-c", f"exec {SWAP}; unset LC_ALL; {script}"])


class Command:
    """A shell line that has begun to run, and has read nothing yet. Silence for `timeout` is a TimeoutError."""

    def __init__(self, transport: Transport, host: str, line: str, sudo: Sudo | None, timeout: float) -> None:
        self.transport, self.line, self.timeout = transport, line, timeout
        # Not at once with -S: to leave sudo's prompt unanswered counts as a failed login.
        if not (sudo and transport in _need_password):
            if self.launch(["sudo", "-n", "-H", *sudo.options] if sudo else []) == READY:
                return
            complaint = self.complaint()
            if not (sudo and WANTS_PASSWORD.search(complaint)):
                raise HostError(complaint)
            _need_password.add(transport)
        password = sudo.password or passwords.get(passwords.SUDO, f"{transport.get_username()}@{host}")
        passwords.offer(passwords.SUDO, password, host, lambda: self.with_password(sudo, password))

    def with_password(self, sudo: Sudo, password: str) -> bool:
        mark = self.launch(["sudo", "-S", "-k", "-p", PROMPT, "-H", *sudo.options])
        if mark == PROMPT:
            self.channel.sendall(password.encode(errors="surrogateescape") + b"\n")
            mark = self.next_mark()
        if mark == READY:
            return True
        complaint = "" if mark else self.complaint()
        self.channel.close()
        # With passwd_tries=1 there is no second prompt.
        if mark == PROMPT or "incorrect password" in complaint:
            return False
        raise HostError(complaint)

    def launch(self, sudo: Sequence[str]) -> str | None:
        self.channel = orderly(self.transport.open_session(timeout=self.timeout))
        self.channel.settimeout(self.timeout)
        # paramiko would wait for the reply for ever.
        watch = threading.Timer(self.timeout, self.channel.close)
        watch.daemon = True
        watch.start()
        try:
            self.channel.exec_command(wrapped(self.line, sudo).encode(errors="surrogateescape"))
        finally:
            watch.cancel()
        self.output, self.said = self.channel.makefile("rb"), bytearray()
        return self.next_mark()

    def next_mark(self) -> str | None:
        # The line break tells READY from sudo's quoting of the command.
        ready, prompt = f"{READY}\n".encode(), PROMPT.encode()
        while byte := self.channel.recv(1):
            self.said += byte
            if self.said.endswith(ready):
                return READY
            if self.said.endswith(prompt):
                del self.said[-len(prompt) :]
                return PROMPT
        return None

    def errors(self) -> bytes:
        return bytes(self.channel.makefile_stderr("rb").read()).split(f"{READY}\n".encode(), 1)[-1]

    def complaint(self) -> str:
        """Why the command never began."""
        noise, begun, said = bytes(self.said).partition(f"{BEGIN}\n".encode())
        text = program.readable(said if begun else noise + b"\n" + self.errors())
        self.channel.close()
        if not self.transport.is_active():
            return "the connection closed"
        if begun and WANTS_TERMINAL in text:
            user = self.transport.get_username()
            return f'sudo wants a terminal (requiretty). Add "Defaults:{user} !requiretty" with visudo'
        return text or "the connection closed"

    def feed(self, data: bytes) -> None:
        # A command that has ended tells why in its output.
        with contextlib.suppress(OSError):
            self.channel.sendall(data)

    def finish(self, stdin: bytes, seconds: float) -> tuple[int, bytes, bytes]:
        """The exit status, the output and the errors."""
        self.channel.settimeout(seconds)
        with self.channel:
            self.feed(stdin)
            self.channel.shutdown_write()
            # Both at once, since unread errors would fill the channel's window.
            errors: list[bytes] = []
            reader = threading.Thread(target=self.collect_errors, args=(errors,), daemon=True)
            reader.start()
            output = self.output.read()
            reader.join()
            if not self.channel.status_event.wait(seconds) or not self.transport.is_active():
                raise SSHException("the connection closed")
            return self.channel.recv_exit_status(), output, b"".join(errors)

    def collect_errors(self, into: list[bytes]) -> None:
        with contextlib.suppress(OSError):
            into.append(self.errors())

    def call(
        self,
        function: HostFunction,
        arguments: Mapping[str, object],
        hear: Callable[[dict[str, Any]], None] = lambda message: None,
    ) -> Any:
        """Have program.COMMAND call a function of `onhost`."""
        self.feed(program.first_line(function, arguments))
        for line in self.output:
            message = program.parse_message(line.decode(errors="replace"))
            if "result" in message:
                return message["result"]
            if program.WANTS_ARCHIVE in message:
                self.feed(program.archive_line())
            elif message:
                hear(message)
        raise HostError(program.readable(self.errors()) or "it gave no answer")
