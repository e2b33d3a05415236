"""pyinfra inventories made from the site file."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from ocrfleet.errors import InputError
from ocrfleet.rollout import guards
from ocrfleet.rollout.connector import JUMP
from ocrfleet.rollout.current import SERVICES
from ocrfleet.site.model import Fleet
from ocrfleet.site.recipe import AcceleratorName
from ocrfleet.site.selection import matching
from ocrfleet.sitefile import load_site
from ocrfleet.ssh.addresses import host_key_policy, ssh_settings

__all__ = ["groups"]

Group = list[tuple[str, dict[str, object]]]


def member(fleet: Fleet, host: str, **more: object) -> tuple[str, dict[str, object]]:
    """A host as pyinfra takes it. The prefix chooses our connector, and is no part of its name afterwards."""
    ssh, target = fleet.login(host)
    data = {
        "ssh_hostname": target != host and target,
        "ssh_user": ssh.user,
        "ssh_port": ssh.port,
        "ssh_key": ssh.key and str(ssh.key),
        "ssh_config_file": ssh.config_file and str(ssh.config_file),
        "ssh_strict_host_key_checking": host_key_policy(ssh_settings(ssh, target)),
        JUMP: ssh.jump,
        "_sudo": ssh.sudo,
    }
    return f"@ocrfleet/{host}", {key: value for key, value in data.items() if value} | more


def group_name(service: str) -> str:
    """pyinfra drops every host that is not in a group called "all"."""
    return "all-service" if service == "all" else service


def check_selection(named: dict[str, Sequence[str]]) -> None:
    import click

    context = click.get_current_context(silent=True)
    options = context.params if context else {}
    everyone = [host for members in named.values() for host in members]
    # pyinfra adds the groups "all" and the inventory file's name.
    stem = str(options.get("inventory", "all")).rsplit("/", 1)[-1].removesuffix(".py")
    named = {"all": everyone, stem: everyone, **named}
    chosen = matching(options.get("limit") or ["all"], named)
    excluded = options.get("exclude") or ()
    if all(any(host in named.get(each, ()) or fnmatchcase(host, each) for each in excluded) for host in chosen):
        raise InputError("--exclude leaves no host.")


def groups(accelerator: AcceleratorName | None = None) -> dict[str, Group]:
    """A group for each service on this accelerator, or on any, and one for the gateways."""
    with guards.plain_errors():
        guards.refuse_flags()
        guards.exit_on_signals()
        site = load_site()
        # A pipeline or a documents service goes with the model that it calls.
        readers = {name: site.chain(name)[-1] for name in site.services}
        services = [name for name, reader in readers.items() if accelerator in (None, reader.accelerator)]
        if not services:
            raise InputError(f"{site.file} has no service on {accelerator}. Use inventories/all.py, or add one.")
        named: dict[str, Sequence[str]] = {name: site.members[name] for name in services}
        if site.gateways:
            named["gateways"] = site.gateways
        check_selection(named)
        more = {SERVICES: services}
        return {group_name(name): [member(site, host, **more) for host in hosts] for name, hosts in named.items()}
