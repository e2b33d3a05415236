"""Passwords and passphrases: taken from the environment or asked for once, and kept in memory only."""

import atexit
import contextlib
import getpass
import os
import sys
import termios
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

from ocrfleet.errors import FleetError
from ocrfleet.ssh.program import HostError

SSH, KEY, SUDO = "OCRFLEET_SSH_PASSWORD", "OCRFLEET_KEY_PASSPHRASE", "OCRFLEET_SUDO_PASSWORD"
NAMES = {SSH: "SSH password", KEY: "key passphrase", SUDO: "sudo password"}

_values: dict[str, str] = {}
_locks: dict[object, threading.Lock] = {}
# Keyed by password and kind of host: the ones that some host took, and why the others are not sent again.
_proven: set[tuple[str, str]] = set()
_refused: dict[tuple[str, str], str] = {}


class PasswordError(HostError):
    """A password is missing or wrong. The message is the same for every host that it stops."""


class WrongPasswordError(PasswordError):
    """The one host that was tried refused it."""


def lock(key: object) -> threading.Lock:
    # Made late, since one made before gevent's patching would stop all greenlets.
    return _locks.setdefault(key, threading.Lock())


def take_from_environment() -> None:
    """So that no child process inherits them."""
    for variable in NAMES:
        if value := os.environ.pop(variable, ""):
            _values[variable] = value


def known() -> dict[str, str]:
    return {variable: value for variable, value in _values.items() if value}


class Terminal:
    def __init__(self) -> None:
        self.modes: list[Any] | None = None
        self.asked, self.spent = 0.0, 0.0

    def waited(self) -> float:
        """Seconds spent at prompts so far, which no host is to be blamed for."""
        return self.spent + (time.monotonic() - self.asked if self.modes else 0)

    def restore(self) -> None:
        """Turn the echo back on, when the run ends at a prompt."""
        # Read once: the prompt's thread clears them when it ends.
        if modes := self.modes:
            with contextlib.suppress(OSError, termios.error), open("/dev/tty", "rb") as tty:
                termios.tcsetattr(tty, termios.TCSANOW, modes)

    def ask(self, question: str) -> str:
        """Empty where there is no terminal."""
        try:
            with open("/dev/tty", "rb") as tty:
                self.asked, self.modes = time.monotonic(), termios.tcgetattr(tty)
            # The question has a line to itself, since pyinfra's spinner overwrites the last one.
            return getpass.getpass(f"\n{question}\n> ")
        except (OSError, EOFError, UnicodeError, termios.error):
            return ""
        finally:
            self.spent, self.modes = self.waited(), None


terminal = Terminal()
atexit.register(terminal.restore)


def _ask(question: str) -> str:
    monkey = sys.modules.get("gevent.monkey")
    if not (monkey and monkey.is_module_patched("threading")):
        return terminal.ask(question)
    import gevent

    # In a real thread, or the other hosts would stand still and time out.
    return str(gevent.get_hub().threadpool.apply(terminal.ask, (question,)))


def get(variable: str, needed_by: str) -> str:
    with lock(terminal):
        take_from_environment()
        if variable not in _values:
            _values[variable] = _ask(f"Enter the {NAMES[variable]} for {needed_by}. It is asked for once.")
    if not _values[variable]:
        raise PasswordError(f"the {NAMES[variable]} is needed. Set {variable}, or run in a terminal and type it")
    if "\n" in _values[variable]:
        raise PasswordError(f"{variable} has a line break in it. Set it to the {NAMES[variable]} alone")
    return _values[variable]


def offer(variable: str, password: str, host: str, accepts: Callable[[], bool], among: str = "hosts") -> None:
    """Accounts lock, so hosts take turns until one accepts the password, and none follows one that refused it."""
    fleet, own = (password, f"{variable} {among}"), (password, f"{variable} on {host}")
    remedy = f"Check {variable}, or what you typed" if password == _values.get(variable) else "Check the inventory"
    refusal = f"{host} refused the {NAMES[variable]}"
    with lock(fleet):
        if fleet not in _proven:
            if fleet not in _refused and accepts():
                _proven.add(fleet)
                return
            message = f"{refusal}, so it was tried on no other host. {remedy}"
            raise WrongPasswordError(_refused.setdefault(fleet, message))
    if own in _refused or not accepts():
        raise HostError(_refused.setdefault(own, f"{refusal}, which other hosts accept"))


def stop_if_at_fault(errors: Iterable[object], any_answered: bool) -> None:
    """End the command with one message, if a password is wrong, or if the lack of one leaves no host."""
    for error in errors:
        if isinstance(error, PasswordError if not any_answered else WrongPasswordError):
            raise FleetError(f"Cannot log in: {error}.")
