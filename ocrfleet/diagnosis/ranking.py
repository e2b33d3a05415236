"""From a log's lines to its causes, likeliest first."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .lines import messages
from .matching import QUIET_LEVELS, WINDOW, judge
from .redaction import CONTENT, without_secrets
from .rulebook import UNKNOWN, Rank, Rule
from .tracebacks import LogPlace, Tracebacks

_START = re.compile(
    r"vLLM API server version|^non-default args|^-- (?:Boot|Reboot)|Scheduled restart job|Application startup complete"
    r"|^Starting (?!to |vLLM API server \d).{0,60}(?i:ocr|vllm|haproxy)"
)
# When told to stop, vLLM ends its engine first and may then complain that it is gone.
_STOP = re.compile(r"Shutting down FastAPI HTTP server|^Stopping .{0,60}(?i:ocr|vllm)")
# An ERROR line that is blank, or part of a traceback whose beginning the log lacks.
_PREAMBLE = re.compile(r"\s|During handling|The above exception|$")
# In a whole host's journal these report errors all day, none of them about a model server.
_BYSTANDERS = {"sshd", "sshd-session", "sudo", "CRON", "crond", "NetworkManager", "rsyslogd", "chronyd", "dbus-daemon"}
MAX_WRITERS = 1000


@dataclass(frozen=True)
class Diagnosis:
    rule: str
    cause: str
    remedy: str
    evidence: str


# For an ERROR line that names no exception. It gives way to one that does.
_VAGUE = Rule(UNKNOWN.name, Rank.SYMPTOM, UNKNOWN.cause, UNKNOWN.remedy)
_CUT = Rule(UNKNOWN.name, Rank.ECHO, "A traceback ends before it names its error.", "Save the log to its end.")


@dataclass(frozen=True)
class _Sighting:
    rule: Rule
    start: int
    order: int
    place: LogPlace
    line: str
    text: str

    @property
    def precedence(self) -> tuple[int, ...]:
        """The lowest is the likeliest to be the root of the latest failure."""
        rank, place = self.rule.rank, self.place
        says_nothing = (self.rule is _VAGUE) + 2 * (rank is Rank.ECHO)
        # An exception that no rule knows is still the root, and a loose match before or after it is not.
        raised = place.in_exception and rank in (Rank.GENERIC, Rank.UNKNOWN)
        weight = 1 if raised else 2 * rank
        return -self.start, says_nothing, place.survived, weight, place.failure, rank, self.order

    def replaces(self, other: "_Sighting") -> bool:
        says_it_better = self.rule is UNKNOWN and self.place.supersedes and self.place.failure == other.place.failure
        return says_it_better or self.precedence < other.precedence

    def repeats(self, other: "_Sighting") -> bool:
        """A parent process raises its worker's error again, without the frames that explain it."""
        message = other.text.partition(": ")[2]
        return self.start == other.start and bool(message) and message in self.text


def diagnose(lines: Iterable[str]) -> list[Diagnosis]:
    """One finding per rule, and none for a healthy log. Memory does not grow with the log."""
    seen: dict[Rule, _Sighting] = {}
    for sighting in _sightings(lines):
        if sighting.rule not in seen or sighting.replaces(seen[sighting.rule]):
            seen[sighting.rule] = sighting
    if UNKNOWN in seen and any(seen[UNKNOWN].repeats(each) for each in seen.values() if each.rule.rank < Rank.UNKNOWN):
        del seen[UNKNOWN]
    shown: list[_Sighting] = []
    for each in sorted(seen.values(), key=lambda sighting: sighting.precedence):
        # What names no cause is worth saying only when nothing better is known, and one failure has one cause.
        is_told = any(each.place.failure == other.place.failure for other in shown)
        if not shown or each.rule.rank is Rank.SPECIFIC or (each.rule.rank is Rank.GENERIC and not is_told):
            shown.append(each)
    return [_finding(each) for each in shown]


def _sightings(lines: Iterable[str]) -> Iterator[_Sighting]:
    tracebacks = Tracebacks()
    # Writers whose failure has a cause. In a merged log, another replica may start between a cause and its echo.
    explained: set[str] = set()
    start, stopping = 0, False
    for order, message in enumerate(message for line in lines for message in messages(line)):
        writer, text = message.writer, message.text
        if _START.search(text, 0, 200) and not CONTENT.search(text, 0, 200):
            start, stopping = start + 1, False
            tracebacks.forget(message)
            explained.discard(writer)
            if writer in ("", "systemd") or len(explained) > MAX_WRITERS:
                explained.clear()
        stopping = stopping or bool(_STOP.match(text))
        place = tracebacks.place(message, order)
        match = _match(place, message.level) if place else None
        if not place or not match or (writer in _BYSTANDERS and match[0].rank is not Rank.SPECIFIC):
            continue
        rule, part = match
        if stopping and (rule.rank is Rank.ECHO or rule is _VAGUE):
            continue
        if rule.rank < Rank.UNKNOWN and not place.survived and len(explained) <= MAX_WRITERS:
            explained.add(writer)
        elif rule.rank is Rank.ECHO and writer in explained:
            continue
        is_whole = len(message.line) <= 2 * WINDOW and part in message.line
        yield _Sighting(rule, start, order, place._replace(text=""), message.line if is_whole else part, part)
    for cut in tracebacks.cut_short():
        # As part of no start, it is shown only where the log has nothing else.
        yield _Sighting(_CUT, -1, cut.failure, cut, cut.text, cut.text)


def _match(place: LogPlace, level: str) -> tuple[Rule, str] | None:
    is_error = level in ("ERROR", "CRITICAL") and not _PREAMBLE.match(place.text)
    match = judge(place.text, level in QUIET_LEVELS, place.frames, is_error or place.in_exception)
    if match and match[0].rank is Rank.HARMLESS:
        return None
    if not match and place.is_exception:
        return UNKNOWN, place.text[:WINDOW]
    if not match and is_error:
        return _VAGUE, place.text[:WINDOW]
    return match


def _finding(sighting: _Sighting) -> Diagnosis:
    rule, origin = sighting.rule, sighting.place.origin
    cause = rule.cause_for(without_secrets(sighting.text))
    if rule is UNKNOWN and origin:
        cause += f" It was raised in {without_secrets(origin)}."
    return Diagnosis(rule.name, cause, rule.remedy, without_secrets(sighting.line.strip()))
