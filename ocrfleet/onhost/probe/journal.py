"""Finding the first real error in an engine's log."""

from __future__ import annotations

import re
from typing import Iterable

from .. import system

# What vLLM and torch put before a line: colours, the process, then level, time and source.
PREFIX = re.compile(
    r"\x1b\[[0-9;]*m|\((?:\w+ )?pid=\d+\) ?|\[rank\d+\]: ?|\b(?:ERROR|CRITICAL) \d\d-\d\d [\d:.]+ (?:\[[^\]]*\] ?)?"
)
CRASH = re.compile(r"[\w.]*(?:Error|Exception)(?::|$)|Fatal Python error|Segmentation fault|Illegal instruction")
# These count anywhere in a line, unless it is only a remark.
FAULT = re.compile(
    r": error: |\[ERROR\]|^\S+: line \d+: |error while loading shared libraries|Failed at step |out of memory"
)
REMARK = re.compile(r"\b(?:INFO|DEBUG|WARNING)\b|Warning: ")
# These follow a fault without naming it.
ECHO = re.compile(r"Engine core initialization failed|EngineDeadError|See root cause above|KeyboardInterrupt|ERR99999")
# vLLM checks its settings with pydantic, which gives the reason on a later line.
REASON_FOLLOWS = re.compile(r"validation errors? for \w+$")


def first_error(lines: Iterable[str]) -> str | None:
    """The root cause comes first. The last traceback only says that something before it failed."""
    texts = [PREFIX.sub("", line).strip() for line in lines]
    echo = None
    for index, text in enumerate(texts):
        if CRASH.match(text) or (FAULT.search(text) and not REMARK.search(text)):
            if REASON_FOLLOWS.search(text):
                text += ": " + " ".join(texts[index + 1 : index + 3]).split(" [type=")[0]
            if not ECHO.search(text):
                return text[:500]
            echo = echo or text[:500]
    return echo


def of_start(invocation: str) -> list[str]:
    system.attempt(["journalctl", "--sync"], 10)
    match = f"_SYSTEMD_INVOCATION_ID={invocation}"
    _, log = system.attempt(["journalctl", "--no-pager", "--quiet", "--all", "-o", "cat", "-n", "5000", match])
    return log.splitlines()
