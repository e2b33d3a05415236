"""What the SSH configuration says of a host."""

from collections.abc import Mapping
from typing import Any

from ocrfleet.core.site import Fleet


def ssh_settings(fleet: Fleet, host: str) -> Mapping[str, Any]:
    # pyinfra's reader, unlike paramiko's, follows Include.
    from pyinfra.connectors.sshuserclient.client import get_ssh_config

    config = get_ssh_config(str(fleet.ssh.config_file) if fleet.ssh.config_file else None)
    return config.lookup(host) if config else {}


def address(fleet: Fleet, host: str) -> str:
    """Where gateways and clients reach a host."""
    return fleet.settings(host).address or str(ssh_settings(fleet, host).get("hostname", host))


def host_key_policy(fleet: Fleet, host: str) -> str:
    """pyinfra would accept new keys even where the configuration forbids it. Nobody can answer "ask" for 100 hosts."""
    policy = str(ssh_settings(fleet, host).get("stricthostkeychecking", "")).lower()
    return {"yes": "yes", "true": "yes", "no": "no", "false": "no", "off": "no"}.get(policy, "accept-new")
