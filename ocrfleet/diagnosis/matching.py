"""What one message says."""

import re
from functools import cache, lru_cache

from ocrfleet.onhost.probe.journal import CRASH, FAULT

from .redaction import CONTENT
from .rulebook import UNKNOWN, Rule, rules, signals

# Patterns see this much of a message at a time, which bounds their cost.
WINDOW, OVERLAP = 2000, 400

QUIET_LEVELS = {"INFO", "DEBUG", "WARNING", "WARN"}
_LEVEL = re.compile(
    r"(?P<quiet>\b(?:INFO|DEBUG|WARN(?:ING)?|NOTICE)\b|[Ww]arning ?:|\[(?i:info|warn(?:ing)?)\]|level=(?:info|warn)"
    r"|^\[?[WI]\d{3,4} |^\[W |^gate: |non-default args)"
    r"|\b(?:ERROR|CRITICAL|FATAL|ALERT)\b|Error\b|Exception\b|\berror:"
)
_ACCESS = re.compile(r'"[A-Z]{3,7} /\S* HTTP/[\d.]+"')
# A traceback quotes source, which holds the text of errors that were never raised.
_SOURCE = re.compile(
    r"""[\s|]+(?:File "|(?:raise|return|assert|except|import|from|await|with|if|for)\b|f?["']"""
    r"|[\w., ]{1,80} = |[\w.]{1,80}\(.*[(),]$)"
)
_ERROR = re.compile(
    r"^(?:ERROR|FATAL|CRITICAL|[Ee]rror|[Ff]atal|panic)\b|\[(?:ALERT|FATAL|CRITICAL|error)\]|\b(?:ERROR|FATAL|CRITICAL)\b"
    r"|^Value error, |^what\(\):|^E[A-Z\d]\d{4}\b|^[\w.]+\.\w*(?:Timeout|Expired|Failed|Failure)\w*: "
    r"|\b[A-Z]\w{0,60}(?:Error|Exception): |\b(?:[Ee]rror|fatal) {0,4}: "
    r"|^[\w./-]{1,100}: (?:Error|[Cc]annot)\b"
    r"|level=(?:error|fatal)|^\[?[EF]\d{3,4} |\bAssertion\b.{0,300} failed|\(E[A-Z\d]\d{4}\): "
)
# What a logger or a paste puts before an exception: a time, a level, a quotation mark.
_MARGIN = re.compile(
    r"(?:[\W\d]|(?<![A-Za-z])(?:ERROR|stderr|[ETZ])(?![A-Za-z])){1,100}?(?=[A-Za-z][\w.]{0,200}(?:Error|Exception)\b)"
)


def folded(text: str) -> str:
    """Lower case with every character in its place, which `str.lower` does not promise."""
    return text.encode(errors="replace").lower().decode()


def is_remark(text: str) -> bool:
    level = _LEVEL.search(text, 0, 250)
    return bool(level and level["quiet"]) or bool(_ACCESS.search(text, 0, WINDOW))


def judge(text: str, quiet: bool, frames: str = "", failing: bool = False) -> tuple[Rule, str] | None:
    """The best rule for a message, and the part of it that matched. An exception comes with its last frames.

    A message that is known to be `failing`, by its level or its place, needs no signal word.
    """
    if len(text) <= WINDOW:
        return _judge_short(text, quiet, frames, failing)
    quiet = quiet or is_remark(text)
    if content := CONTENT.search(text):
        text = text[: content.start()]
    starts = range(0, len(text), WINDOW - OVERLAP)
    found = filter(None, (_judge_short(text[start : start + WINDOW], quiet, frames, failing) for start in starts))
    return min(found, key=lambda match: match[0].rank, default=None)


@cache
def _patterns(quiet: bool) -> list[tuple[re.Pattern[str], Rule]]:
    return [(pattern, rule) for rule in rules() if rule.in_remarks or not quiet for pattern in rule.patterns]


# A large log is the same few messages over and over.
@lru_cache(maxsize=1024)
def _judge_short(text: str, quiet: bool, frames: str, failing: bool) -> tuple[Rule, str] | None:
    lower = folded(text)
    if not (failing or any(word in lower for word in signals())):
        return None
    # CANN indents the steps of an error as Python does source, and signs each with its function.
    if _SOURCE.match(text) and "[FUNC:" not in text:
        return None
    quiet = quiet or is_remark(text)
    if content := CONTENT.search(text):
        text, lower = text[: content.start()], lower[: content.start()]
    text, lower = text.strip(" \t|"), lower.strip(" \t|")
    if margin := _MARGIN.match(text):
        text, lower = text[margin.end() :], folded(text[margin.end() :])
    for pattern, rule in _patterns(quiet):
        if pattern.search(lower) and (not rule.within or rule.within.search(frames)):
            return rule, text
    if not quiet and (CRASH.match(text) or FAULT.search(text) or _ERROR.search(text)):
        return UNKNOWN, text
    return None
