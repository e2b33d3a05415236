"""What the site file and the SSH configuration say of the way to a host."""

import getpass
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ocrfleet.site.model import Fleet
from ocrfleet.site.ssh import Hop, Ssh, parse_jump
from ocrfleet.ssh.program import HostError

MAX_HOPS = 10


@dataclass(frozen=True)
class Login:
    name: str
    address: str
    port: int
    user: str
    key: Path | None
    # The jump host just before this one, or else a ProxyCommand.
    via: "Login | None"
    proxy_command: str | None
    settings: Mapping[str, Any] = field(compare=False)


def ssh_settings(ssh: Ssh, host: str) -> Mapping[str, Any]:
    # pyinfra's reader, unlike paramiko's, follows Include.
    from pyinfra.connectors.sshuserclient.client import get_ssh_config

    try:
        config = get_ssh_config(str(ssh.config_file) if ssh.config_file else None)
        return config.lookup(host) if config else {}
    except UnicodeError:
        fault = "is not UTF-8 (GBK or UTF-16?). Save it as UTF-8"
    except Exception as error:  # An Include loop raises no narrower kind.
        marked = "\ufeff" in str(error)
        fault = "starts with a byte order mark. Save it without one" if marked else f"cannot be read: {error}"
    raise HostError(f"the SSH configuration {ssh.config_file or '~/.ssh/config'}, or a file that it includes, {fault}")


def address(fleet: Fleet, host: str) -> str:
    """Where gateways and clients reach a host."""
    ssh, target = fleet.login(host)
    return fleet.settings(host).address or str(ssh_settings(ssh, target).get("hostname", target))


def host_key_policy(settings: Mapping[str, Any]) -> str:
    """pyinfra would accept new keys even where the configuration forbids it. Nobody can answer "ask" for 100 hosts."""
    policy = str(settings.get("stricthostkeychecking", "")).lower()
    return {"yes": "yes", "true": "yes", "no": "no", "false": "no", "off": "no"}.get(policy, "accept-new")


def login_for(ssh: Ssh, host: str) -> Login:
    def resolve(hop: Hop, before: list[Hop] | None, usual_user: str | None, depth: int) -> Login:
        if depth > MAX_HOPS:
            raise HostError("its jump hosts form a loop. Check ProxyJump in the SSH configuration")
        settings = ssh_settings(ssh, hop.host)
        command = None if before else settings.get("proxycommand")
        if not before and not command:
            before = parse_jump(settings.get("proxyjump", "none"))
        # A jump host may be one of the fleet, or fall under its own "Host *".
        names = [each.host for each in before or ()]
        hops = (before or [])[: names.index(hop.host) if hop.host in names else None]
        return Login(
            name=hop.host,
            address=settings.get("hostname", hop.host),
            port=hop.port or int(settings.get("port", 22)),
            user=hop.user or settings.get("user") or usual_user or getpass.getuser(),
            key=ssh.key,
            via=resolve(hops[-1], hops[:-1], usual_user, depth + 1) if hops else None,
            proxy_command=command,
            settings=settings,
        )

    try:
        return resolve(Hop(ssh.user, host, ssh.port), parse_jump(ssh.jump or "none"), ssh.jump and ssh.user, 0)
    except ValueError as error:
        raise HostError(f"its Port or ProxyJump in the SSH configuration is wrong: {error}") from None
