"""init --from."""

from pathlib import Path

from pydantic import ValidationError

from ocrfleet.errors import FleetError, InputError, about
from ocrfleet.onhost.probe import strangers
from ocrfleet.site.hostnames import host_name
from ocrfleet.site.model import Fleet
from ocrfleet.site.ssh import Ssh
from ocrfleet.sitefile.fleet import site_file
from ocrfleet.sitefile.starter import write_taken_over
from ocrfleet.sitefile.takeover import Server, services
from ocrfleet.ssh import passwords, remote


def servers_on(host: str, ssh: Ssh) -> list[Server] | None:
    fleet = Fleet(file=site_file(), members={"ocr": [host]}, ssh=ssh)
    found, errors = remote.on_hosts(
        [host], lambda _: remote.call(fleet, host, strangers.servers, {}, ssh.timeout), None
    )
    if errors:
        raise FleetError(f"{host}: {errors[host]}")
    return None if found[host] is None else [Server(**each) for each in found[host]]


def write_from(login: str, config_file: Path | None, recipe: str | None) -> Path:
    """A user other than root needs sudo, here as for a deploy."""
    if site_file().exists():
        raise InputError(f"{site_file()} exists already. Edit it, or move it away first.")
    user, _, host = login.rpartition("@")
    passwords.take_from_environment()
    try:
        host, ssh = host_name(host), Ssh(user=user or None, config_file=config_file and config_file.absolute())
    except ValidationError:
        raise InputError(f"--from: {user!r} is no user name.") from None
    except ValueError as error:
        raise InputError(f"--from: {error}.") from None
    if (servers := servers_on(host, ssh)) is None:
        servers = servers_on(host, ssh := ssh.model_copy(update={"sudo": True}))
    if not servers:
        raise FleetError(
            f"{host} runs no `vllm serve` or `genai_server` that was started by hand. "
            f"Start it first, or begin anew with ocrfleet init --hosts {host}"
        )
    with about(host):
        matches = list(services(servers, host, recipe))
    file = write_taken_over(matches, ssh.model_dump(mode="json", exclude_defaults=True))
    for note in dict.fromkeys(note for each in matches for note in each.notes):
        print(f"Note: {note}")
    return file
