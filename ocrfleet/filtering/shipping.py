"""The filter as the files of an instance."""

import re
from functools import cache
from importlib.resources import files

MODULE = "ocrfleet_filter"
MIDDLEWARE = f"{MODULE}.Filter"
# Each after those that it imports. They are joined into one module, so no two may define the same name.
PARTS = (
    *("checks", "placeholders", "media", "openai_requests", "pipeline_requests", "access", "middleware"),
    *("blocks", "overlap", "serving"),
)
_FUTURE = "from __future__ import annotations\n"
_AMONG_PARTS = re.compile(r"^from \.\w+ import (\([^)]*\)|.*)\n", re.MULTILINE)


def _source(name: str) -> str:
    return files(__package__).joinpath(f"{name}.py").read_text("utf-8")


@cache
def module_text() -> str:
    parts = (_AMONG_PARTS.sub("", _source(name)).replace(_FUTURE, "") for name in PARTS)
    return f"# Written by ocrfleet.\n{_FUTURE}\n" + "\n\n".join(parts)


@cache
def startup_text() -> str:
    return _source("loopback")
