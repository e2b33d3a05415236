"""The same words about many hosts, said once."""

import re
from collections.abc import Iterable
from itertools import groupby

NUMBERED = re.compile(r"(.*?)([0-9]{1,9})")
# In a message, stands for the host that it is about.
OWN_NAME = "HOST"


def ranged(hosts: Iterable[str]) -> str:
    """With three or more in a row as in the site file: atlas-[01:16]."""
    names, parts = list(dict.fromkeys(hosts)), []

    def run_of(item: tuple[int, str]) -> object:
        found = NUMBERED.fullmatch(item[1])
        return (found[1], len(found[2]), int(found[2]) - item[0]) if found else item

    for _, items in groupby(enumerate(names), run_of):
        first, *rest = (name for _, name in items)
        start = NUMBERED.fullmatch(first)
        parts += [f"{start[1]}[{start[2]}:{rest[-1][len(start[1]) :]}]"] if start and len(rest) > 1 else [first, *rest]
    return ", ".join(parts)


def grouped(messages: Iterable[tuple[str, str]]) -> list[str]:
    """Each is a host and a message that names it, as its first word or after a label."""
    alike: dict[str, dict[str, str]] = {}
    for host, message in messages:
        general = re.sub(rf"(?<![\w.-]){re.escape(host)}(?![\w-]|\.\w)", "\0", message)
        alike.setdefault(general, {})[host] = message
    return [
        general.replace("\0", ranged(hosts), 1).replace("\0", OWN_NAME)
        if len(hosts) > 1
        else next(iter(hosts.values()))
        for general, hosts in alike.items()
    ]
