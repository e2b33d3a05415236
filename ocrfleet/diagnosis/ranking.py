"""From a log's lines to its causes, likeliest first."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from .lines import messages, unwrap
from .matching import QUIET_LEVELS, WINDOW, judge
from .redaction import CONTENT, without_secrets
from .rulebook import UNKNOWN, Rank, Rule

_START = re.compile(
    r"vLLM API server version|^non-default args|^-- (?:Boot|Reboot)|Scheduled restart job|Application startup complete"
    r"|^Starting (?!to |vLLM API server \d).{0,60}(?i:ocr|vllm|haproxy)"
)
# When told to stop, vLLM ends its engine first and may then complain that it is gone.
_STOP = re.compile(r"Shutting down FastAPI HTTP server|^Stopping .{0,60}(?i:ocr|vllm)")
_STOP_NOISE = re.compile(r"CancelledError|KeyboardInterrupt")
# An ERROR line that says only that a traceback follows, or is part of one.
_PREAMBLE = re.compile(r"\s|Traceback|During handling|The above exception|$")
# In a whole host's journal these report errors all day, none of them about a model server.
_BYSTANDERS = {"sshd", "sshd-session", "sudo", "CRON", "crond", "NetworkManager", "rsyslogd", "chronyd", "dbus-daemon"}
MAX_WRITERS = 1000


@dataclass(frozen=True)
class Diagnosis:
    rule: str
    cause: str
    remedy: str
    evidence: str


@dataclass(frozen=True)
class _Sighting:
    start: int
    order: int
    line: str
    text: str


# For an ERROR line that names no exception. It gives way to one that does.
_VAGUE = Rule(UNKNOWN.name, Rank.SYMPTOM, UNKNOWN.cause, UNKNOWN.remedy)


def diagnose(lines: Iterable[str]) -> list[Diagnosis]:
    """One finding per rule, and none for a healthy log. Memory does not grow with the log."""
    seen: dict[Rule, _Sighting] = {}
    # Writers whose failure has a cause. In a merged log, another replica may start between a cause and its echo.
    explained: set[str] = set()
    start, stopping = 0, False
    for order, (named, line) in enumerate(message for raw in lines for message in messages(raw)):
        writer, level, text = unwrap(line)
        writer = named or writer
        if _START.search(text, 0, 200) and not CONTENT.search(text, 0, 200):
            start, stopping = start + 1, False
            explained.discard(writer)
            if writer in ("", "systemd") or len(explained) > MAX_WRITERS:
                explained.clear()
        stopping = stopping or bool(_STOP.match(text))
        match = judge(text, level in QUIET_LEVELS)
        if not match and level in ("ERROR", "CRITICAL") and not _PREAMBLE.match(text):
            match = _VAGUE, text[:WINDOW]
        if not match or (writer in _BYSTANDERS and match[0].rank is not Rank.SPECIFIC):
            continue
        rule, part = match
        if stopping and (rule.rank is Rank.ECHO or rule is _VAGUE or _STOP_NOISE.search(part)):
            continue
        if rule.rank < Rank.UNKNOWN and len(explained) <= MAX_WRITERS:
            explained.add(writer)
        elif rule.rank is Rank.ECHO and writer in explained:
            continue
        if rule not in seen or seen[rule].start < start:
            seen[rule] = _Sighting(start, order, line if len(line) <= 2 * WINDOW else part, part)
    return [_finding(rule, seen[rule]) for rule in _ranked(seen)]


def _ranked(seen: dict[Rule, _Sighting]) -> list[Rule]:
    ranked = sorted(seen, key=lambda rule: (-seen[rule].start, rule.rank, rule is _VAGUE, seen[rule].order))
    # What names no cause is worth saying only when nothing better is known of the latest failure.
    return ranked[:1] + [rule for rule in ranked[1:] if rule.rank < Rank.UNKNOWN]


def _finding(rule: Rule, sighting: _Sighting) -> Diagnosis:
    cause = rule.cause_for(without_secrets(sighting.text))
    return Diagnosis(rule.name, cause, rule.remedy, without_secrets(sighting.line.strip()))
