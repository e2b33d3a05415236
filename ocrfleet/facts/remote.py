"""Day-2 calls on Fabric: all hosts at once, each under one timeout, with no lease."""

import contextlib
import logging
import os
import shlex
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import paramiko
from fabric import Config, Connection
from pyinfra.connectors.sshuserclient.client import get_missing_host_key_policy, get_ssh_config

from ocrfleet.core.site import Fleet
from ocrfleet.facts import program
from ocrfleet.facts.addresses import host_key_policy, ssh_settings
from ocrfleet.facts.program import HostError

T = TypeVar("T")

# paramiko logs a traceback for each host that does not answer.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


@contextlib.contextmanager
def connect(fleet: Fleet, host: str, timeout: float) -> Iterator[Connection]:
    ssh = fleet.ssh
    ssh_config = get_ssh_config(str(ssh.config_file) if ssh.config_file else None)
    options: dict[str, object] = {"banner_timeout": timeout, "auth_timeout": timeout}
    if ssh.key:
        options["key_filename"] = [str(ssh.key)]
    config = Config(ssh_config=ssh_config or paramiko.SSHConfig(), lazy=True)
    with Connection(host, ssh.user, ssh.port, config, connect_timeout=timeout, connect_kwargs=options) as connection:
        # Left to itself, Fabric trusts any host key.
        for name in ssh_settings(fleet, host).get("userknownhostsfile", "~/.ssh/known_hosts").split():
            with contextlib.suppress(OSError):
                connection.client.load_system_host_keys(os.path.expanduser(name))
        connection.client.set_missing_host_key_policy(get_missing_host_key_policy(host_key_policy(fleet, host)))
        connection.open()
        yield connection


def as_root(fleet: Fleet, command: str) -> str:
    return f"sudo -n -H {command}" if fleet.ssh.sudo else command


def call(
    fleet: Fleet,
    host: str,
    verb: str,
    arguments: Mapping[str, object],
    timeout: float,
    hear: Callable[[dict[str, Any]], None] = lambda message: None,
) -> Any:
    """Run a function of `onhost`. It may take long, but a host that is silent for `timeout` is given up."""
    with connect(fleet, host, timeout) as connection:
        # Not Connection.run, which feeds standard input a byte at a time.
        stdin, stdout, stderr = connection.client.exec_command(as_root(fleet, program.COMMAND), timeout=timeout)
        with contextlib.suppress(OSError):
            stdin.write(program.first_line(verb, arguments))
        for line in stdout.channel.makefile("rb"):
            message = program.parse_message(line.decode(errors="replace"))
            if "result" in message:
                return message["result"]
            if message:
                hear(message)
        return program.parse_result([], stderr.read().decode(errors="replace"))


def shell(fleet: Fleet, host: str, line: str, timeout: float) -> tuple[int, str]:
    """A shell line's exit status and output. The host itself ends it after `timeout`, with status 124."""
    with connect(fleet, host, timeout) as connection:
        command = as_root(fleet, f"timeout -k 1 {timeout:g} sh -c {shlex.quote(line)} 2>&1")
        result = connection.run(command, hide=True, warn=True, in_stream=False, encoding="utf-8")
        return result.exited, result.stdout + result.stderr


def on_hosts(
    hosts: Iterable[str], work: Callable[[str], T], timeout: float | None
) -> tuple[dict[str, T], dict[str, str]]:
    """Results and errors by host, in the order given. Hosts that are still silent after `timeout` are given up."""
    results: dict[str, T] = {}
    errors: dict[str, str] = {}

    def attempt(host: str) -> None:
        try:
            results[host] = work(host)
        except (HostError, OSError, EOFError, paramiko.SSHException) as error:
            errors[host] = str(error) or "it stopped answering"

    threads = {host: threading.Thread(target=attempt, args=(host,), daemon=True) for host in hosts}
    began = time.monotonic()
    for thread in threads.values():
        thread.start()
    for thread in threads.values():
        thread.join(timeout and max(0.001, began + timeout - time.monotonic()))
    answered = {host: results[host] for host in threads if host in results}
    return answered, {host: errors.get(host, f"no answer in {timeout} s") for host in threads if host not in answered}
