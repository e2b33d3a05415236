"""The one way to an SSH connection, for pyinfra, Fabric and Testinfra alike. It never forwards an agent."""

import contextlib
import itertools
import logging
import os
import random
import re
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator

from paramiko import Channel, SSHException, Transport

from ocrfleet.ssh.addresses import Login
from ocrfleet.ssh.authentication import Authentication, DroppedError
from ocrfleet.ssh.channels import orderly
from ocrfleet.ssh.known_hosts import KnownHost
from ocrfleet.ssh.passwords import PasswordError, lock, terminal
from ocrfleet.ssh.program import HostError, readable

LINK_ERRORS = (OSError, EOFError, SSHException)
# The controller may download for an hour before it speaks again.
KEEPALIVE_SECONDS = 15
# sshd begins to drop connections when 10 have not logged in yet.
PROXY_LANES = 8
# After this long a ProxyCommand is past its jump host's login, and waits for a dead host.
PROXY_LANE_SECONDS = 3
ATTEMPTS = 5
# What ssh says, in every locale, when a busy sshd drops it.
BUSY = re.compile(r"exchange_identification|Connection (reset|closed) by")

# paramiko logs a traceback for each host that does not answer.
logging.getLogger("paramiko").addHandler(logging.NullHandler())

_jumps: dict[Login, Transport] = {}
_jump_failures: dict[Login, tuple[float, HostError]] = {}
_lanes = itertools.cycle(range(PROXY_LANES))


def send_at_once(transport: Transport) -> None:
    line = transport.sock
    if isinstance(line, socket.socket) and line.family != socket.AF_UNIX:
        line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)


def _jump(login: Login, timeout: float) -> Transport:
    """All hosts share one connection to a jump host, and those that waited for it share its failure."""
    asked = time.monotonic()
    with lock(login):
        if login in _jump_failures and _jump_failures[login][0] >= asked:
            raise _jump_failures[login][1]
        if login not in _jumps or not _jumps[login].is_active():
            try:
                _jumps[login] = open_transport(login, timeout, "jump hosts")
            except HostError as error:
                named = error if isinstance(error, PasswordError) else HostError(f"jump host {login.name}: {error}")
                _jump_failures[login] = time.monotonic(), named
                raise named from None
        return _jumps[login]


@contextlib.contextmanager
def _proxy(command: str) -> Iterator[socket.socket]:
    """On a real socket, since paramiko's ProxyCommand spins when its program ends."""
    ours, theirs = socket.socketpair()
    # gevent makes every socket non-blocking, which the program does not expect.
    os.set_blocking(end := theirs.fileno(), True)
    with tempfile.TemporaryFile() as errors:
        with lock(("proxy", next(_lanes))):
            process = subprocess.Popen(f"exec {command}", shell=True, stdin=end, stdout=end, stderr=errors)
            theirs.close()
            ours.settimeout(PROXY_LANE_SECONDS)
            with contextlib.suppress(OSError):
                ours.recv(1, socket.MSG_PEEK)
        threading.Thread(target=process.wait, daemon=True).start()
        try:
            yield ours
        except HostError as error:
            process.kill()
            errors.seek(0)
            said = readable(errors.read())
            again = isinstance(error, DroppedError) and (not said or BUSY.search(said))
            raise (DroppedError if again else HostError)(f"its ProxyCommand failed: {said or error}") from None


@contextlib.contextmanager
def _dial(login: Login, timeout: float) -> Iterator[socket.socket | Channel]:
    if login.via:
        jump = _jump(login.via, timeout)
        try:
            channel = jump.open_channel("direct-tcpip", (login.address, login.port), ("127.0.0.1", 0), timeout=timeout)
        except LINK_ERRORS as error:
            raise HostError(
                f"jump host {login.via.name} cannot reach {login.address} port {login.port} ({error}). "
                "The host is down, or AllowTcpForwarding is off on the jump host"
            ) from None
        yield orderly(channel)
    elif login.proxy_command:
        with _proxy(login.proxy_command) as pipe:
            yield pipe
    else:
        try:
            direct = socket.create_connection((login.address, login.port), timeout)
        except (OSError, UnicodeError) as error:
            raise HostError(f"Could not connect to {login.address} port {login.port} ({error})") from None
        yield direct


def _attempt(login: Login, timeout: float, among: str) -> Transport:
    known = KnownHost(login)
    with contextlib.ExitStack() as unless_logged_in:
        with _dial(login, timeout) as line:
            transport = Transport(line)
            send_at_once(transport)
            unless_logged_in.callback(line.close)
            unless_logged_in.callback(transport.close)
            transport.banner_timeout = transport.handshake_timeout = transport.auth_timeout = timeout
            options = transport.get_security_options()
            options.key_types = sorted(options.key_types, key=lambda kind: not known.knows_kind(kind))
            began = time.monotonic()
            try:
                transport.start_client(timeout=timeout)
                key = transport.get_remote_server_key()
            except LINK_ERRORS as error:
                if time.monotonic() - began >= timeout:
                    raise HostError(f"no answer in {timeout:g} s") from None
                raise (HostError if transport.remote_version else DroppedError)(f"SSH error ({error})") from None
        known.check(key)
        try:
            Authentication(transport, login, among).run()
        except LINK_ERRORS as error:
            raise HostError(f"the login broke off ({str(error) or 'closed'})") from None
        unless_logged_in.pop_all()
    transport.set_keepalive(KEEPALIVE_SECONDS)
    return transport


def open_transport(login: Login, timeout: float, among: str = "hosts") -> Transport:
    """A connection whose host key is checked, logged in."""
    deadline = time.monotonic() - terminal.waited() + timeout
    for attempt in range(1, ATTEMPTS):
        try:
            return _attempt(login, timeout, among)
        except DroppedError:
            if time.monotonic() - terminal.waited() > deadline:
                raise
            time.sleep(random.uniform(0.1, 0.3) * attempt)
    return _attempt(login, timeout, among)
