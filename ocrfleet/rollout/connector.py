"""Fitting our way of logging in into pyinfra. The only module that knows its connectors' insides."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from paramiko import Transport
from pyinfra.api import Host, Inventory, StringCommand
from pyinfra.api.arguments import CONNECTOR_ARGUMENT_KEYS, pop_global_arguments
from pyinfra.api.exceptions import ConnectError
from pyinfra.connectors.ssh import SSHConnector, connector_data_meta
from pyinfra.connectors.sshuserclient import SSHClient
from pyinfra.connectors.util import extract_control_arguments, make_unix_command_for_host
from pyinfra.context import ctx_state

from ocrfleet.core.site import Fleet
from ocrfleet.core.ssh import Ssh
from ocrfleet.facts import program
from ocrfleet.facts.addresses import login_for
from ocrfleet.facts.command import Command, Sudo
from ocrfleet.facts.connection import KEEPALIVE_SECONDS, open_transport, send_at_once
from ocrfleet.facts.passwords import PasswordError
from ocrfleet.facts.program import HostError

# Where a connection's error is kept for the plan.
CONNECT_ERROR = "ocrfleet_connect_error"
# A host that has any other SSH data is connected by pyinfra itself, which knows what that means.
OUR_DATA = {"ssh_user", "ssh_port", "ssh_key", "ssh_config_file", "ssh_strict_host_key_checking"}


class Connector(SSHConnector):
    ssh: Ssh
    # What has been said in full for another host.
    told: set[str]

    def connect(self) -> None:
        data: dict[str, Any] = dict(self.data)
        if any(data[key] != meta.default for key, meta in connector_data_meta.items() if key not in OUR_DATA):
            return super().connect()
        # pyinfra's own flags, such as --ssh-user, have had their say in the data.
        files = {key: data[f"ssh_{key}"] and Path(data[f"ssh_{key}"]) for key in ("key", "config_file")}
        ssh = self.ssh.model_copy(update={"user": data["ssh_user"], "port": int(data["ssh_port"] or 0), **files})
        try:
            login = login_for(ssh, self.host.name)
            settings = {**login.settings, "stricthostkeychecking": data["ssh_strict_host_key_checking"]}
            transport = open_transport(replace(login, settings=settings), self.state.config.CONNECT_TIMEOUT)
        except HostError as error:
            self.host.connector_data[CONNECT_ERROR] = error
            repeated = isinstance(error, PasswordError) and str(error) in self.told
            self.told.add(str(error))
            raise ConnectError("not logged in, for the same reason" if repeated else str(error)) from None
        self.client = SSHClient()
        self.client._transport = transport  # type: ignore[attr-defined]


def connect_our_way(inventory: Inventory, fleet: Fleet) -> None:
    connector = type("Connector", (Connector,), {"ssh": fleet.ssh, "told": set()})
    for host in inventory:
        if host.connector_cls is SSHConnector and host.name in fleet.all_hosts:
            host.connector_cls = connector


def connect_next_inventory_our_way(fleet: Fleet) -> None:
    """For an inventory file. pyinfra has no hook between reading it and connecting, and drops earlier callbacks."""
    if ctx_state.isset():
        state = ctx_state.get()
        init = state.init

        def init_with_connector(inventory: Inventory, *arguments: Any, **options: Any) -> None:
            connect_our_way(inventory, fleet)
            init(inventory, *arguments, **options)

        state.init = init_with_connector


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
