"""A flag's JSON, held against the shape that its vLLM asks for. No message repeats a value, which may be a secret."""

import contextlib
import difflib
import json
import operator
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from pydantic import JsonValue, TypeAdapter, ValidationError

from ocrfleet.sitefile.flags.tables import Shape

_SCALARS = {"bool": bool, "int": int, "float": float, "str": str}
_NAMES = {"null": "null", "bool": "true or false", "int": "a whole number", "float": "a number", "str": "text"}
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


class Remark(NamedTuple):
    text: str
    # False for what vLLM takes, but is unlikely to be meant.
    refused: bool = True


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence to append, or nothing."""
    close = difflib.get_close_matches(word[:200], list(choices), n=1, cutoff=cutoff)
    return f' Did you mean "{close[0]}"?' if close else ""


def within(number: float, bounds: Mapping[str, Any]) -> bool:
    return all(getattr(operator, bound)(number, bounds[bound]) for bound in _BOUNDS if bound in bounds)


def bounds_text(bounds: Mapping[str, Any]) -> str:
    return " and ".join(f"{words} {bounds[bound]}" for bound, words in _BOUNDS.items() if bound in bounds)


def shape_remarks(value: Any, shape: Shape, path: str = "") -> Iterator[Remark]:
    options = shape["either"] if isinstance(shape, dict) and "either" in shape else [shape]
    found = [list(_inner_remarks(value, option, path)) for option in options if _fits(value, option)]
    if found:
        yield from min(found, key=lambda remarks: sum(remark.refused for remark in remarks))
        return
    listed = [option for option in options if isinstance(option, dict) and option.keys() & {"names", "choices"}]
    # Beside an enum's names, its numbers would only confuse.
    wanted = " or ".join(map(_wanted, listed or [option for option in options if option != "null"] or options))
    yield Remark(f"{path} must be {wanted}".lstrip())


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(_SCALARS[kind])


def _fits(value: JsonValue, shape: Shape) -> bool:
    """Whatever lies inside a list or a map."""
    match shape:
        case "any":
            return True
        case "null":
            return value is None
        case {"choices": choices}:
            return value in choices
        case {"names": names}:
            return isinstance(value, str) and value.upper() in names
        case {"list": _}:
            return isinstance(value, list)
        case {"map": _} | {"fields": _}:
            return isinstance(value, dict)
    kind, bounds = (shape, {}) if isinstance(shape, str) else (shape["number"], shape)
    # vLLM uses pydantic too, which reads "5" as a number and "yes" as true.
    with contextlib.suppress(ValidationError):
        return within(_adapter(kind).validate_json(json.dumps(value)), bounds)
    return False


def _inner_remarks(value: Any, shape: Shape, path: str) -> Iterator[Remark]:
    prefix = f"{path}." if path else ""
    match shape:
        case {"list": inner}:
            for index, item in enumerate(value):
                yield from shape_remarks(item, inner, f"{path}[{index}]")
        case {"map": inner}:
            for key, item in value.items():
                yield from shape_remarks(item, inner, prefix + key)
        case {"fields": fields, "closed": closed}:
            for key, item in value.items():
                if key in fields:
                    yield from shape_remarks(item, fields[key], prefix + key)
                else:
                    effect = "refuses" if closed else "ignores"
                    advice = nearest(key, fields) or " Remove it"
                    yield Remark(f'has the unknown key "{prefix}{key}", which vLLM {effect}.{advice}', closed)


def _wanted(shape: Shape) -> str:
    match shape:
        case {"choices": words} | {"names": words}:
            return f"one of {', '.join(map(str, words))}"
        case {"number": kind}:
            return f"{_NAMES[kind]}, {bounds_text(shape)}"
        case {"list": _}:
            return "a list"
        case dict():
            return "a map"
    return _NAMES[shape]
