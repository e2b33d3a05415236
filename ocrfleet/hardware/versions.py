"""Comparing versions as vendors write them: 2.31, 25.3.rc1, 8.3.RC2, 575.51.03."""

import re
from functools import lru_cache


def version_key(version: str) -> list[tuple[int, int]]:
    """A release candidate comes before the numbered release in its place: 8.3.RC2, then 8.3.0."""
    parts = re.findall(r"(rc)?(\d{1,30})", version.lower())
    key = [(0 if candidate else 1, int(number)) for candidate, number in parts]
    return key + [(1, 0)] * (6 - len(key))


@lru_cache
def is_older(found: str, wanted: str) -> bool:
    """Compared only as far as `wanted` goes, so 25.2.rc1 is not older than 25.2."""
    length = len(re.findall(r"\d{1,30}", wanted))
    return version_key(found)[:length] < version_key(wanted)[:length]
