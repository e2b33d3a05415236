"""The flags that each shipped lock's vLLM has. `scripts/check-locks --write` reads them out of its real parser."""

import json
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

from ocrfleet.hardware.versions import version_key

TABLES = Path(__file__).parents[2] / "recipes" / "locks" / "flags"

# What a JSON value may be: "any", "null", "bool", "int", "float" or "str", or a map with one of these keys:
#   number   "int" or "float", with the bounds gt, ge, lt and le beside it
#   choices  the values allowed
#   names    the words allowed, in either case
#   list     the shape of each item
#   map      the shape of each value
#   fields   shapes by key. vLLM refuses other keys if `closed` is set beside it, and else ignores them
#   either   several shapes
Shape = Any


@dataclass(frozen=True)
class Flag:
    # A size is a whole number that may end in one of `suffixes`, or one of `words`.
    type: Literal["switch", "help", "str", "int", "float", "size", "json", "str-or-json", "lora"]
    # Whether a switch has a --no- form.
    negation: bool = False
    aliases: list[str] | None = None
    # How many values it takes, as argparse's nargs.
    count: int | str | None = None
    choices: list[str | int] | None = None
    # Whether "None" and "" stand for no value.
    optional: bool = False
    # Whether capitals count as small letters, and dashes as underscores.
    folded: bool = False
    suffixes: str = ""
    words: list[str] | None = None
    shape: Shape = "any"
    # What vLLM checks just after parsing: a number's bounds, and a flag that must be set too.
    range: dict[str, float] | None = None
    needs: str | None = None


@dataclass(frozen=True)
class Table:
    version: str
    flags: dict[str, Flag]

    @cached_property
    def options(self) -> dict[str, str]:
        """Every long spelling, without its dashes, and its flag's name."""
        options = {name: name for name in self.flags}
        for name, flag in self.flags.items():
            options |= {alias[2:]: name for alias in flag.aliases or () if alias.startswith("--")}
            options |= {f"no-{name}": name} if flag.negation else {}
        return options

    def meant_by(self, option: str) -> list[str]:
        """argparse takes any beginning that only one option has."""
        return [option] if option in self.options else [each for each in self.options if each.startswith(option)]


def parse_table(text: str) -> Table:
    stored = json.loads(text)
    return Table(stored["packages"]["vllm"], {name: Flag(**entry) for name, entry in stored["flags"].items()})


@cache
def shipped_tables() -> dict[str, Table]:
    """By lock, from the oldest vLLM to the newest."""
    tables = {file.stem: parse_table(file.read_text("utf-8")) for file in sorted(TABLES.glob("*.json"))}
    return dict(sorted(tables.items(), key=lambda item: version_key(item[1].version)))
