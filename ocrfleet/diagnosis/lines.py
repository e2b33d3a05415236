"""Taking off what journalctl, Docker and vLLM wrap around a message."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

_COLOURS = re.compile(r"(?:\x1b|#033|\\x1b|\^\[)\[[0-9;?]{0,20}[A-Za-z]|[\x00-\x08\x1b\ufeff]")
_WRAPPING = re.compile(
    r"""
    (?:(?P<container>[\w.@:-]{1,80})\ +\|\ )?
    (?:
        (?:(?:\w{3}\ )?\d{4}-\d\d-\d\d[T\ ][\d:.,+Z-]+(?:\ [A-Z]{3,4}(?=\ \S+\ \S+:\ ))?
          |[^\s\[(]{2,6}\ +\d\d?\ \d\d:[\d:.]+(?=\ \S+\ \S+:\ )|\[\ *\d+\.\d+\]|\d{10}\.\d+)\ ?
        (?:(?!ERROR|INFO|WARN|DEBUG)[\w.-]+\s
          (?P<unit>[a-z][\w.@-]{0,100}(?<![Ee]rror)(?<!warning)|\S{1,100}?(?=\[\d+\]))(?:\[\d+\])?:\ )?
        (?:std(?:out|err)\ [FP]\ )?
    )?
    (?:\([\w ]{0,40}pid=\d+\)\ ?|\[rank\d+\]:\ ?)*
    (?:(?P<level>[A-Z]{4,8})\ \d\d-\d\d\ [\d:.]+\ (?:\[[^\]]{0,100}\]\ ?)?)?
    """,
    re.VERBOSE,
)


def messages(line: str) -> Iterator[tuple[str, str]]:
    """Who wrote it, if a JSON record says, and each line of text as a terminal would show it."""
    source, record = "", line.strip().lstrip("\ufeff\x1e")
    if record.startswith('"MESSAGE"'):  # journalctl -o json-pretty
        record = "{" + record.rstrip(",") + "}"
    if record.startswith(('{"', '{ "')):
        with suppress(ValueError, TypeError, RecursionError):
            fields = json.loads(record)
            message = fields.get("MESSAGE", fields.get("log", line)) or ""
            # The journal gives a message with colours in it as a list of bytes.
            line = bytes(message).decode(errors="replace") if isinstance(message, list) else str(message)
            line = line.encode(errors="replace").decode()
            source = str(fields.get("SYSLOG_IDENTIFIER", ""))
    for part in _COLOURS.sub("", line).replace("\u00a0", " ").splitlines():
        yield source, part


def unwrap(line: str) -> tuple[str, str, str]:
    """The writer, vLLM's level and the message. The first two may be empty."""
    found = _WRAPPING.match(line)
    assert found  # Every part is optional.
    return found["unit"] or found["container"] or "", found["level"] or "", line[found.end() :].rstrip()
