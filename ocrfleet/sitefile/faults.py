"""Where each value was written, and the list of what is wrong."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ocrfleet.console.printable import escaped
from ocrfleet.errors import InputError
from ocrfleet.text import lookalike, without_credentials

MAX_SHOWN = 50
# A message may quote a value, which may be as long as its file.
MAX_LINE = 1500


@dataclass(frozen=True)
class Place:
    file: Path
    line: int = 1
    keys: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" + (f": {'.'.join(self.keys)}" if self.keys else "")


class Text(str):
    """A key or a scalar as it was typed. The model that takes it decides its type, so `1.10` can stay "1.10"."""

    place: Place
    quoted: bool
    # On a key: nothing at all follows it, not even `null`.
    bare = False
    # On a bare key: the lines below it are its own, commented out.
    hollow = False

    def __new__(cls, value: str, place: Place, quoted: bool = False) -> "Text":
        text = super().__new__(cls, value)
        text.place, text.quoted = place, quoted
        return text


# Maps and lists of Text. Its shape is the user's, and unknown until a model has checked it.
Tree = Any


def locate(tree: Tree, keys: Sequence[str | int], place: Place) -> Place:
    """The place of the deepest of `keys` that was written, or else `place`."""
    for key in keys:
        if isinstance(tree, dict) and key in tree:
            place = getattr(next(name for name in tree if name == key), "place", place)
        elif not (isinstance(tree, list) and isinstance(key, int) and key < len(tree)):
            break
        tree = tree[key]
    return tree.place if isinstance(tree, Text) else place


class Faults:
    """Gathers faults, so that one run shows them all."""

    def __init__(self, matters: Callable[[Place], bool] = lambda place: True) -> None:
        self._matters = matters
        self._found: dict[Place, dict[str, None]] = {}
        self._doubts: dict[tuple[Place, str], None] = {}

    def doubt(self, place: Place, message: str) -> None:
        """What can be used, but is unlikely to be what was meant."""
        self._doubts[place, message] = None

    @property
    def doubts(self) -> list[str]:
        return [_shown(f"{place}: {sentence(message)}") for place, message in list(self._doubts)[:MAX_SHOWN]]

    def add(self, place: Place, message: str) -> None:
        if not self._matters(place):
            return
        message = sentence(message)
        if "full-width" not in message and (odd := lookalike(message + "".join(place.keys[-1:]))):
            message += f" It holds the full-width or typographic {odd}: type that again in ASCII."
        self._found.setdefault(place, {})[message] = None

    def check(self) -> None:
        places = sorted(self._found, key=lambda place: (place.file, place.line))
        lines = [f"{place}: {message}" for place in places for message in self._found[place]]
        if len(lines) > MAX_SHOWN:
            lines[MAX_SHOWN:] = [f"And {len(lines) - MAX_SHOWN} more."]
        if lines:
            raise InputError("\n".join(map(_shown, lines)))


def sentence(message: str) -> str:
    return message if message.endswith((".", "?")) else message + "."


def _shown(line: str) -> str:
    line = without_credentials(line)
    if len(line) > MAX_LINE:
        line = f"{line[: MAX_LINE // 2]} ... {line[-MAX_LINE // 2 :]}"
    return escaped(line)
