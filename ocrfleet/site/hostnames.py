"""Host names and ranges of them."""

import ipaddress
import itertools
import math
import re

MAX_HOSTS = 4096
_RANGE = re.compile(r"\[([0-9]{1,9}):([0-9]{1,9})\]")


def host_name(name: str) -> str:
    """A name that ssh, rsync and HAProxy can only take for a host."""
    if re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9._-]{0,252}", name) or _is_ipv6(name):
        return name
    if "@" in name:
        advice = "Give the user as ssh.user or in ~/.ssh/config"
    elif "[" in name:
        advice = 'Write a range as "atlas-[01:16]"'
    elif ":" in name:
        advice = "Give a port as ssh.port or in ~/.ssh/config"
    elif "," in name or " " in name:
        advice = "Write several hosts as a list: [a, b]"
    else:
        advice = "Use letters, digits, dots, _ and -, and start with a letter or a digit"
    raise ValueError(f'"{name}" is not a host name. {advice}')


def _is_ipv6(name: str) -> bool:
    try:
        return ipaddress.IPv6Address(name).scope_id is None
    except ValueError:
        return False


def expand(pattern: str) -> list[str]:
    """The hosts of `atlas-[01:16]`. Both ends count, and the first one's zeros pad the rest."""
    ranges = _RANGE.findall(pattern)
    for first, last in ranges:
        if int(first) > int(last):
            raise ValueError(f"the range [{first}:{last}] runs backwards. Write [{last}:{first}]")
    if math.prod(int(last) - int(first) + 1 for first, last in ranges) > MAX_HOSTS:
        raise ValueError(f'"{pattern}" is more than {MAX_HOSTS} hosts, the limit. Check the range')
    numbers = [[str(n).zfill(len(first)) for n in range(int(first), int(last) + 1)] for first, last in ranges]
    between = _RANGE.split(pattern)[::3]
    return [
        host_name("".join(text + number for text, number in zip(between, (*choice, ""), strict=True)))
        for choice in itertools.product(*numbers)
    ]
