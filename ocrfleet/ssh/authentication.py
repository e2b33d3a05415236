"""Proving who we are: keys that need no question first, then keys with a passphrase, then a password."""

import contextlib
import os
import socket
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from paramiko import AuthenticationException, BadAuthenticationType, PKey, SSHException, Transport
from paramiko.agent import AgentSSH
from pyinfra.api.exceptions import PyinfraError
from pyinfra.connectors.ssh_util import load_key_with_certificate

from ocrfleet.ssh import passwords
from ocrfleet.ssh.addresses import Login
from ocrfleet.ssh.passwords import PasswordError
from ocrfleet.ssh.program import HostError

USUAL_KEYS = ("~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519")


class DroppedError(HostError):
    """The connection closed before any password was sent, so it is safe to try again."""


class Agent(AgentSSH):
    """At any socket, where paramiko's own knows only SSH_AUTH_SOCK."""

    def __init__(self, connection: socket.socket) -> None:
        super().__init__()
        self._connect(connection)  # type: ignore[attr-defined]


@cache
def _load(file: str, changed: float, certificate: str | None, passphrase: str | None) -> PKey | str:
    try:
        return load_key_with_certificate(file, passphrase, certificate, allow_prompt=False)
    except (PyinfraError, SSHException, OSError, ValueError) as error:
        return "locked" if "is encrypted" in str(error) else "unreadable"


class Authentication:
    def __init__(self, transport: Transport, login: Login, among: str) -> None:
        self.transport, self.login, self.among, self.settings = transport, login, among, login.settings
        self.only_named = self.settings.get("identitiesonly") == "yes"
        if login.key and not os.path.isfile(os.path.expanduser(login.key)):
            raise HostError(f"there is no key file {login.key}. Check ssh.key")
        named = [*([str(login.key)] if login.key else []), *self.settings.get("identityfile", ())]
        self.named, usual = (
            [file for file in map(os.path.expanduser, names) if os.path.isfile(file)] for names in (named, USUAL_KEYS)
        )
        self.usual = [] if named and (self.only_named or login.key) else [f for f in usual if f not in self.named]
        # What could have let us in, had we had it.
        self.wanting: list[PasswordError] = []

    def load(self, file: str, passphrase: str | None = None) -> PKey | str:
        # One at a time, so that the slow unlocking is done once.
        with passwords.lock(file):
            return _load(file, os.path.getmtime(file), self.settings.get("certificatefile"), passphrase)

    def agent_keys(self) -> Iterator[PKey]:
        path = self.settings.get("identityagent", "SSH_AUTH_SOCK")
        path = os.environ.get(path.lstrip("$"), "") if path == "SSH_AUTH_SOCK" or path[0] == "$" else path
        if path in ("", "none"):
            return
        wanted = ""
        for file in self.named:
            with contextlib.suppress(OSError):
                wanted += Path(f"{file}.pub").read_text("utf-8", "replace")
        with socket.socket(socket.AF_UNIX) as connection:
            try:
                connection.connect(os.path.expanduser(path))
                agent = Agent(connection)
            except (OSError, SSHException):
                return
            # Named keys first, since sshd allows few tries.
            for key in sorted(agent.get_keys(), key=lambda key: key.get_base64() not in wanted):
                if not (self.only_named and wanted) or key.get_base64() in wanted or "-cert-" in key.get_name():
                    # paramiko asks each key for its certificate, and one on a security key would raise.
                    key.public_blob = getattr(key, "public_blob", None)
                    yield key

    def open_keys(self) -> Iterator[PKey]:
        yield from (key for key in map(self.load, self.named) if isinstance(key, PKey))
        yield from self.agent_keys()
        yield from (key for key in map(self.load, self.usual) if isinstance(key, PKey))

    def locked_keys(self) -> Iterator[PKey]:
        # One who gave only a password is not asked about a key that merely lies in ~/.ssh.
        only_password = passwords.known().keys() & {passwords.SSH, passwords.KEY} == {passwords.SSH}
        for file in [*self.named, *([] if only_password else self.usual)]:
            if self.load(file) == "locked":
                try:
                    key = self.load(file, passwords.get(passwords.KEY, file))
                    if not isinstance(key, PKey):
                        raise PasswordError(
                            f"the passphrase does not open {file}. Check {passwords.KEY}, or what you typed"
                        )
                    yield key
                except PasswordError as error:
                    self.wanting.append(error)

    def still_open(self) -> None:
        # sshd hangs up on those who take long at a prompt.
        if not self.transport.is_active():
            raise DroppedError("it closed the connection during the login. The agent may hold too many keys")

    def try_keys(self, keys: Iterator[PKey]) -> bool:
        """Whether one was accepted. The host may want a password as well."""
        for key in keys if self.settings.get("pubkeyauthentication") != "no" else ():
            self.still_open()
            with contextlib.suppress(AuthenticationException):
                self.transport.auth_publickey(self.login.user, key)
                return True
        return False

    def methods(self) -> list[str]:
        self.still_open()
        try:
            return list(self.transport.auth_none(self.login.user))
        except BadAuthenticationType as error:
            return list(error.allowed_types)

    def try_password(self) -> None:
        password = passwords.get(passwords.SSH, f"{self.login.user}@{self.login.name}")

        def accepts() -> bool:
            self.still_open()
            with contextlib.suppress(AuthenticationException):
                # It falls back on keyboard-interactive.
                self.transport.auth_password(self.login.user, password)
            return self.transport.is_authenticated()

        passwords.offer(passwords.SSH, password, self.login.name, accepts, self.among)

    def run(self) -> None:
        if not self.try_keys(self.open_keys()) and "publickey" in self.methods():
            accepted = self.try_keys(self.locked_keys())
            # After a mistyped passphrase, a question about a password would only mislead.
            if not accepted and self.wanting and passwords.known().keys() - {passwords.SUDO} == {passwords.KEY}:
                raise self.wanting[0]
        if not self.transport.is_authenticated() and {"password", "keyboard-interactive"} & {*self.methods()}:
            try:
                self.try_password()
            except passwords.WrongPasswordError:
                raise
            except PasswordError as error:
                self.wanting.append(PasswordError(f"no key was accepted, so {error}"))
        if self.transport.is_authenticated():
            return
        if self.wanting:
            raise PasswordError("; or ".join(dict.fromkeys(map(str, self.wanting))))
        files = [*self.named, *self.usual]
        tried = ", ".join(f"{f} (unreadable)" if self.load(f) == "unreadable" else f for f in files) or "none found"
        raise HostError(
            f"Authentication failed for {self.login.user}: it takes no password, and accepted no key of the agent's "
            f"or from a file ({tried}). Check ssh.user and ssh.key"
        )
