"""Choosing hosts by name, glob or group."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from ocrfleet.errors import InputError


def matching(patterns: Iterable[str], groups: Mapping[str, Sequence[str]]) -> list[str]:
    """The selected hosts, in the site's order. pyinfra takes a pattern that selects nothing for a job well done."""
    hosts = list(dict.fromkeys(host for members in groups.values() for host in members))
    chosen: set[str] = set()
    for pattern in patterns:
        found = groups.get(pattern) or [host for host in hosts if fnmatchcase(host, pattern)]
        if not found:
            raise InputError(f"--limit {pattern} matches no host. Name a host, a glob, or one of {', '.join(groups)}.")
        chosen.update(found)
    return [host for host in hosts if host in chosen]
