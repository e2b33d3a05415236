"""Following each process's tracebacks, to tell which lines belong to one failure."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .lines import Message
from .matching import QUIET_LEVELS, WINDOW, is_remark

MAX_PROCESSES = 1000
# How many of a traceback's innermost frames are kept, and how many of them the rules see.
KEPT_FRAMES, FRAMES = 12, 4
# How many lines an exception's message may run on for.
MESSAGE_LINES = 60

_OPENING = re.compile(r"(?:\+ Exception Group )?Traceback \(most recent call last\)")
_FRAME = re.compile(r'(?:  )?File "(?P<path>[^"]{1,400})", line (?P<line>\d+)(?:, in (?P<function>\S{1,100})|$)')
_CHAIN = re.compile(r"The above exception was the direct cause|(?P<handled>During handling of the above exception)")
_EXCEPTION = re.compile(
    r"(?:[\w.]{0,200}\w(?:Error(?:_\w+)?|Exception)|Exception|[\w.]{1,200}\.\w*error)(?:\(\w+\))?(?::|$)"
)
# Any class can be raised, so where a traceback is due to end, its name need not say so.
_CLASS = re.compile(r"(?:\w+\.)*[A-Z][a-z]\w*(?::|$)")
# Native code says why it gives up in one line, and Python then raises something vaguer.
_NATIVE = re.compile(r".{0,400}: Assertion .{1,300} failed|CUDA error \(|LLVM ERROR: | *what\(\): ")
# Code tries a lookup, and on failure raises the error that explains it.
_LOOKUP = re.compile(r"(?:KeyError|IndexError|AttributeError|StopIteration|_?queue\.Empty)\b")
# What a process says just before a traceback that does no harm, and before one that it outlives.
_HARMLESS = re.compile(
    r"Exception ignored (?:in|while|on)|Exception in thread .{0,40}_report_usage|Error saving model info cache"
    r"|NVLink detection (?:failed|not possible)|Failed to collect TPU information|--- Logging error ---"
    r"|Error when (?:compiling|parsing AST of) Jinja template"
)
_SURVIVED = re.compile(
    r"Error in preprocessing prompt inputs|Exception in ASGI application|Failed to load plugin"
    r"|Error in (?:chat )?completion stream generator|while applying chat template"
)
# Code that only does as it is told. An error in it belongs to its caller.
_PLUMBING = re.compile(
    r"<frozen |(?:\S*/)?(?:json/\w+|dataclasses|typing|enum|genericpath|posixpath|importlib/__init__"
    r"|torch/(?:_ops|_tensor|utils/_device|nn/modules/module))\.py in "
)
_DIGITS = str.maketrans("123456789", "000000000")


class LogPlace(NamedTuple):
    """A line, and the failure that it is part of."""

    text: str
    # The position of the failure's first line. Chained exceptions and the lines of a long message share it.
    failure: int
    is_exception: bool = False
    in_exception: bool = False
    survived: bool = False
    # Set when this line says better what an earlier line of the same failure said.
    supersedes: bool = False
    # The innermost frames with their source, and the very last in words.
    frames: str = ""
    origin: str = ""


@dataclass
class _Traceback:
    failure: int
    level: str = ""
    harmless: bool = False
    survived: bool = False
    # Announced or chained, so that the next opening line is still this failure's.
    awaited: bool = False
    handled: bool = False
    # A prefix of a kind that we do not know, learnt from the traceback's own lines, with its digits as zeros.
    margin: str = ""
    frames: list[str] = field(default_factory=list)
    origin: str = ""
    last_frame: str = ""
    is_open: bool = False
    exception: str = ""
    lines_left: int = 0


class Tracebacks:
    """Processes write into one log at once, so each has a traceback of its own under way."""

    def __init__(self) -> None:
        self._current: dict[tuple[str, str], _Traceback] = {}

    def place(self, message: Message, order: int) -> LogPlace | None:
        """None for a line that is only a traceback's scaffolding, or part of a harmless one."""
        text, key = message.text, (message.writer, message.process)
        current = self._current.get(key)
        if message.level in QUIET_LEVELS:
            return LogPlace(text, order)
        if current and current.margin and text[: len(current.margin)].translate(_DIGITS) == current.margin:
            text = text[len(current.margin) :]
        head = text[:WINDOW]
        if mark := _OPENING.search(head) or _FRAME.search(head):
            return self._enter(key, mark, order)
        if current and (chain := _CHAIN.search(head)):
            current.awaited, current.handled = True, bool(chain["handled"])
            return None
        harmless = bool(_HARMLESS.search(head))
        if harmless or _SURVIVED.search(head):
            self._begin(key, _Traceback(order, harmless=harmless, survived=not harmless, awaited=True))
            return None if harmless else LogPlace(text, order, survived=True)
        if _EXCEPTION.match(head) or _NATIVE.match(head) or (current and current.is_open and _CLASS.match(head)):
            if not current or not (current.is_open or (not current.harmless and _goes_on(current))):
                current = self._begin(key, _Traceback(order))
            return _raised(current, text, message.level)
        return _continued(current, text, message.level, order) if current else LogPlace(text, order)

    def cut_short(self) -> Iterator[LogPlace]:
        """The last frame of each traceback that has not come to its exception."""
        for each in self._current.values():
            if each.is_open and each.frames and not each.harmless and not is_remark(each.margin):
                yield LogPlace(each.last_frame, each.failure)

    def forget(self, message: Message) -> None:
        self._current.pop((message.writer, message.process), None)

    def _begin(self, key: tuple[str, str], traceback: _Traceback) -> _Traceback:
        self._current.pop(key, None)
        if len(self._current) >= MAX_PROCESSES:
            del self._current[next(iter(self._current))]
        self._current[key] = traceback
        return traceback

    def _enter(self, key: tuple[str, str], mark: re.Match[str], order: int) -> LogPlace | None:
        """Take in a traceback's opening line or one of its frames."""
        current, before = self._current.get(key), mark.string[: mark.start()]
        is_frame = mark.re is _FRAME
        if not current or not (current.awaited or (is_frame and current.is_open)):
            current = self._begin(key, _Traceback(order))
        current.awaited, current.is_open, current.lines_left = False, True, 0
        if before:
            current.margin = before.translate(_DIGITS)
        if is_frame:
            path = re.sub(r".*-packages/", "", mark["path"])
            current.frames = [*current.frames[1 - KEPT_FRAMES :], f"{mark['path']} in {mark['function']}"]
            current.origin, current.last_frame = f"{path}, line {mark['line']}", mark[0]
        else:
            current.frames, current.origin = [], ""
        # What stands before the mark may be a message that quotes a traceback, and not just a prefix.
        return LogPlace(mark.string, order) if not is_frame and "Error: " in before else None


def _goes_on(current: _Traceback) -> bool:
    return current.awaited or _wants_more(current)


def _wants_more(current: _Traceback) -> bool:
    """Whether the exception's line ended before it gave the reason."""
    return current.lines_left > 0 and current.exception.endswith(":")


def _raised(current: _Traceback, text: str, level: str) -> LogPlace | None:
    explains_lookup = current.handled and bool(_LOOKUP.match(current.exception)) and not _LOOKUP.match(text)
    supersedes = explains_lookup or _wants_more(current)
    current.exception, current.level, current.lines_left = text[:WINDOW], level, MESSAGE_LINES
    current.is_open = current.awaited = current.handled = False
    if current.harmless or is_remark(current.margin):
        return None
    frames = _telling(current.frames)
    return LogPlace(text, current.failure, True, True, current.survived, supersedes, frames, current.origin)


def _telling(frames: list[str]) -> str:
    """The innermost frames, without the plumbing that they end in."""
    end = len(frames)
    while end > 1 and _PLUMBING.match(frames[end - 1]):
        end -= 1
    return "\n".join(frames[:end][-FRAMES:])


def _continued(current: _Traceback, text: str, level: str, order: int) -> LogPlace | None:
    """A line that is neither a frame nor an exception: source, more of a message, or something else."""
    if not text.strip(" ^~"):
        return None
    if current.is_open and text.startswith((" ", "raise ", "assert ")):
        if current.frames and "\n" not in current.frames[-1]:
            source = text.strip()[:200]
            current.frames[-1] += f"\n{source}"
            current.origin += f" ({source})" if source.startswith("assert ") else ""
        return None
    if not current.lines_left or level != current.level or is_remark(text):
        current.lines_left, current.awaited = 0, False
        return LogPlace(text, order)
    if _wants_more(current) and not current.harmless:
        return _raised(current, f"{current.exception} {text.strip()}", level)
    current.lines_left -= 1
    # Only its own traceback is known to be harmless. What follows may be the next failure.
    if current.harmless:
        return LogPlace(text, order)
    return LogPlace(text, current.failure, in_exception=True, survived=current.survived)
