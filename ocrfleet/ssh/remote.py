"""Day-2 calls on Fabric: all hosts at once, each under one timeout, with no lease."""

import contextlib
import shlex
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import paramiko
from fabric import Config, Connection

from ocrfleet.onhost.layout import HostFunction
from ocrfleet.site.model import Fleet
from ocrfleet.ssh import passwords, program
from ocrfleet.ssh.addresses import login_for
from ocrfleet.ssh.command import Command, Sudo
from ocrfleet.ssh.connection import LINK_ERRORS, open_transport
from ocrfleet.ssh.program import HostError

T = TypeVar("T")


@contextlib.contextmanager
def connect(fleet: Fleet, host: str, timeout: float) -> Iterator[Connection]:
    login = login_for(*fleet.login(host))
    connection = Connection(host, login.user, login.port, Config(ssh_config=paramiko.SSHConfig(), lazy=True))
    # Left to itself, Fabric trusts any host key, logs in to a jump host once for each host, and forwards the agent.
    with open_transport(login, timeout) as connection.transport:
        yield connection


@contextlib.contextmanager
def running(fleet: Fleet, host: str, line: str, timeout: float) -> Iterator[Command]:
    with connect(fleet, host, timeout) as connection:
        # Not Connection.sudo, which waits for a prompt in the output and feeds standard input a byte at a time.
        yield Command(connection.transport, host, line, Sudo() if fleet.ssh.sudo else None, timeout)


def call(
    fleet: Fleet,
    host: str,
    function: HostFunction,
    arguments: Mapping[str, object],
    timeout: float,
    hear: Callable[[dict[str, Any]], None] = lambda message: None,
) -> Any:
    """Run a function of `onhost`. It may take long, but a host that is silent for `timeout` is given up."""
    with running(fleet, host, program.COMMAND, timeout) as command:
        return command.call(function, arguments, hear)


def shell(fleet: Fleet, host: str, line: str, timeout: float) -> tuple[int, str]:
    """A shell line's exit status and output. The host itself ends it after `timeout`, with status 124."""
    with running(fleet, host, f"timeout -k 1 {timeout:g} sh -c {shlex.quote(line)} 2>&1", timeout) as command:
        code, output, _ = command.finish(b"", timeout + 3)
        return code, "".join(map(program.decoded, output.splitlines(keepends=True)))


def on_hosts(
    hosts: Iterable[str], work: Callable[[str], T], timeout: float | None
) -> tuple[dict[str, T], dict[str, str]]:
    """Results and errors by host, in the order given. Hosts that are still silent after `timeout` are given up."""
    results: dict[str, T] = {}
    errors: dict[str, Exception] = {}
    # Faults that are no host's.
    fatal: list[Exception] = []

    def attempt(host: str) -> None:
        try:
            results[host] = work(host)
        except (HostError, *LINK_ERRORS) as error:
            errors[host] = error
        except Exception as error:
            fatal.append(error)

    threads = {host: threading.Thread(target=attempt, args=(host,), daemon=True) for host in hosts}

    def clock() -> float:
        return time.monotonic() - passwords.terminal.waited()

    began = clock()
    for thread in threads.values():
        thread.start()
    for thread in threads.values():
        while thread.is_alive() and not (timeout and clock() >= began + timeout):
            thread.join(timeout and max(0.05, began + timeout - clock()))
    if fatal:
        raise fatal[0]
    answered = {host: results[host] for host in threads if host in results}
    failures = {host: errors.get(host, f"no answer in {timeout} s") for host in threads if host not in answered}
    passwords.stop_if_at_fault(failures.values(), bool(answered))
    return answered, {host: str(failure) or "it stopped answering" for host, failure in failures.items()}
