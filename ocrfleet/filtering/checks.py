"""A refusal, and the checks that all kinds of request share."""

from __future__ import annotations

import json
import math
from collections.abc import Collection
from typing import Any

Json = dict[str, Any]

# An image is scaled up to min_pixels before anything asks whether the model has room for it.
MOST_MIN_PIXELS = 1 << 24
LONGEST_QUOTE = 80


class Refusal(Exception):
    def __init__(self, field: str | None, problem: str, status: int = 400) -> None:
        super().__init__(f"{field} {problem}" if field else problem)
        self.field, self.status = field, status


def finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:LONGEST_QUOTE]} is not a finite number")
    return number


def parse_body(raw: bytes) -> Json:
    try:
        body = json.loads(raw, parse_float=finite, parse_constant=finite)
    except (ValueError, RecursionError) as error:
        raise Refusal("body", f"is not valid JSON: {error}") from None
    return as_object(body, "body")


def as_object(value: object, field: str) -> Json:
    if not isinstance(value, dict):
        raise Refusal(field, "must be a JSON object.")
    return value


def as_list(value: object, field: str) -> list[Any]:
    if not isinstance(value, list):
        raise Refusal(field, "must be a list.")
    return value


def as_text(value: object, field: str) -> str:
    if not isinstance(value, str):
        raise Refusal(field, "must be a string.")
    return value


def check_range(value: object, field: str, least: int, most: int) -> None:
    """No "8" or 8.0, which the engine would read as 8."""
    if value is not None and not (type(value) is int and least <= value <= most):
        raise Refusal(field, f"must be a whole number from {least} to {most}.")


def check_pixels(value: object, field: str) -> None:
    check_range(value, field, 1, MOST_MIN_PIXELS if field.lower().endswith(("min_pixels", "minpixels")) else 1 << 31)


def only_known(value: object, field: str, known: Collection[str], nulls: bool = False) -> Json:
    """With `nulls`, a field that is null counts as left out, as SDKs mean it."""
    found = as_object(value, field)
    for name, item in found.items():
        if name not in known and not (nulls and item is None):
            listed = f" The fields here are: {', '.join(sorted(known))}." if len(known) < 10 else ""
            inner = f"{field}.{name[:LONGEST_QUOTE]}".lstrip(".")
            raise Refusal(inner, f"is not a field that this server accepts. Leave it out.{listed}")
    return found
