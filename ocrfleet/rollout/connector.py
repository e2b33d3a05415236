"""Fitting our way of logging in into pyinfra. The only module that knows its connectors' insides."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from paramiko import Transport
from pyinfra.api import Host, StringCommand
from pyinfra.api.arguments import CONNECTOR_ARGUMENT_KEYS, pop_global_arguments
from pyinfra.api.exceptions import ConnectError
from pyinfra.connectors.ssh import SSHConnector, connector_data_meta
from pyinfra.connectors.sshuserclient import SSHClient
from pyinfra.connectors.util import extract_control_arguments, make_unix_command_for_host

from ocrfleet.site.ssh import Ssh
from ocrfleet.ssh import program
from ocrfleet.ssh.addresses import login_for
from ocrfleet.ssh.command import Command, Sudo
from ocrfleet.ssh.connection import KEEPALIVE_SECONDS, open_transport, send_at_once
from ocrfleet.ssh.passwords import PasswordError
from ocrfleet.ssh.program import HostError

# Where a connection's error is kept for the plan.
CONNECT_ERROR = "ocrfleet_connect_error"
# A host that has any other SSH data is connected by pyinfra itself, which knows what that means.
OUR_DATA = {"ssh_hostname", "ssh_user", "ssh_port", "ssh_key", "ssh_config_file", "ssh_strict_host_key_checking"}
# Host data with the site's ssh.jump.
JUMP = "ocrfleet_jump"
# What has been said in full for another host.
_told: set[str] = set()


class LoggedInClient(SSHClient):
    def __init__(self, transport: Transport) -> None:
        super().__init__()
        self._transport = transport


class Connector(SSHConnector):
    """pyinfra finds it by our entry point, for a host that an inventory names @ocrfleet/HOST."""

    @staticmethod
    def make_names_data(name: str) -> Iterator[tuple[str, dict[str, object], list[str]]]:
        yield name, {}, []

    def connect(self) -> None:
        data: dict[str, Any] = dict(self.data)
        if any(data[key] != meta.default for key, meta in connector_data_meta.items() if key not in OUR_DATA):
            return super().connect()
        # pyinfra's own flags, such as --ssh-user, have had their say in the data.
        files = {key: data[f"ssh_{key}"] and Path(data[f"ssh_{key}"]) for key in ("key", "config_file")}
        given = {"user": data["ssh_user"], "port": int(data["ssh_port"] or 0), "jump": self.host.data.get(JUMP)}
        try:
            login = login_for(Ssh().model_copy(update=given | files), data["ssh_hostname"] or self.host.name)
            settings = {**login.settings, "stricthostkeychecking": data["ssh_strict_host_key_checking"]}
            self.client = LoggedInClient(
                open_transport(replace(login, settings=settings), self.state.config.CONNECT_TIMEOUT)
            )
        except HostError as error:
            self.host.connector_data[CONNECT_ERROR] = error
            repeated = isinstance(error, PasswordError) and str(error) in _told
            _told.add(str(error))
            raise ConnectError("not logged in, for the same reason" if repeated else str(error)) from None


def start_program(host: Host, timeout: float) -> Command:
    """With sudo and the like as the inventory and the command line set them, but no password in a command line."""
    client = getattr(host.connector, "client", None)
    transport = client.get_transport() if client else None
    if not isinstance(transport, Transport):
        raise HostError("ocrfleet reaches hosts over SSH only")
    # pyinfra may have made this connection itself.
    send_at_once(transport)
    transport.set_keepalive(KEEPALIVE_SECONDS)
    everything = pop_global_arguments(host.state, host, {})[0]
    arguments: Any = {key: value for key, value in everything.items() if key in CONNECTOR_ARGUMENT_KEYS}
    extract_control_arguments(arguments)
    sudo = None
    if arguments.pop("_sudo", False):
        options = [flag for flag, key in (("-i", "_use_sudo_login"), ("-E", "_preserve_sudo_env")) if arguments[key]]
        options += ["-u", arguments["_sudo_user"]] if arguments["_sudo_user"] else []
        sudo = Sudo(options, arguments["_sudo_password"] or host.connector_data.get("prompted_sudo_password"))
    line = make_unix_command_for_host(host.state, host, StringCommand(program.COMMAND), **arguments)
    return Command(transport, host.name, line.get_raw_value(), sudo, timeout)
