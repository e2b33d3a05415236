"""Finding the first real error in an engine's log."""

from __future__ import annotations

import re
from typing import Iterable

from . import system

# What vLLM puts before a line: colours, the process, then level, time and source.
PREFIX = re.compile(r"\x1b\[[0-9;]*m|\((?:\w+ )?pid=\d+\) ?|\b(?:ERROR|CRITICAL) \d\d-\d\d [\d:.]+ (?:\[[^\]]*\] ?)?")
FAULT = re.compile(
    r"^(?:[\w.]+(?:Error|Exception)\b(?::|$)|Fatal Python error|Segmentation fault|Illegal instruction)"
    r"|: error: |\[ERROR\]|^\S+: line \d+: |error while loading shared libraries|Failed at step |out of memory"
)
# These follow a fault without naming it.
ECHO = re.compile(r"Engine core initialization failed|EngineDeadError|See root cause above|KeyboardInterrupt|ERR99999")
HARMLESS = re.compile(r"\b(?:INFO|DEBUG|WARNING)\b|Warning: ")


def first_error(lines: Iterable[str]) -> str | None:
    """The root cause comes first. The last traceback only says that something before it failed."""
    echo = None
    for line in lines:
        text = PREFIX.sub("", line).strip()
        if FAULT.search(text) and not HARMLESS.search(text):
            if not ECHO.search(text):
                return text[:500]
            echo = echo or text[:500]
    return echo


def of_start(invocation: str) -> list[str]:
    system.attempt(["journalctl", "--sync"], 10)
    match = f"_SYSTEMD_INVOCATION_ID={invocation}"
    return system.attempt(["journalctl", "--no-pager", "--quiet", "--all", "-o", "cat", "-n", "5000", match])[
        1
    ].splitlines()
