"""What the controller adds to a look at the hosts: its key, its checkout, and a way to ask the site's other hosts."""

import os
import socket
from collections.abc import Callable, Collection, Mapping
from functools import cache

from ocrfleet.errors import InputError
from ocrfleet.onhost.audit import stamp
from ocrfleet.plan.model import Checkout
from ocrfleet.plan.preflight.ownership import named_otherwise
from ocrfleet.rollout.key_file import key_path, read_key
from ocrfleet.site.model import Fleet
from ocrfleet.state.keys import key_hash
from ocrfleet.state.snapshot import Installation


def own_key(fleet: Fleet) -> str | None:
    """For commands that can do without it, and so must work while its file cannot be read."""
    try:
        return read_key(fleet)
    except InputError:
        return None


def own_key_hash(fleet: Fleet) -> str | None:
    key = own_key(fleet)
    return key and key_hash(key)


def other_hosts(fleet: Fleet, asked: Collection[str]) -> Callable[[], Mapping[str, Installation]]:
    @cache
    def ask() -> Mapping[str, Installation]:
        if not (others := [host for host in fleet.all_hosts if host not in asked]):
            return {}
        from ocrfleet.ssh.installations import read_installations

        found = read_installations(fleet, others, fleet.ssh.timeout)[0]
        return {host: each for host, each in found.items() if not named_otherwise(fleet.name, each)}

    return ask


def checkout_of(fleet: Fleet) -> Checkout:
    """By the times at which its files' inodes changed, which no copy or clone can carry over."""
    files = [fleet.file, fleet.file.with_suffix(".lock"), key_path(fleet)]
    times = [os.lstat(file).st_ctime for file in files if os.path.lexists(file)]
    return Checkout(f"{socket.gethostname()}:{fleet.file}", stamp(min(times)), stamp(fleet.file.stat().st_ctime))
