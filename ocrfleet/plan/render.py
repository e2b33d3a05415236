"""Our Jinja2 templates."""

import shlex
from functools import cache, lru_cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ocrfleet.onhost import layout
from ocrfleet.onhost.files import sha256


def shipped(name: str) -> Path:
    """A file or folder that lies inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).exists() else package.parent / name


@cache
def environment() -> Environment:
    jinja = Environment(
        loader=FileSystemLoader(shipped("templates")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    jinja.filters["quote"] = shlex.quote
    # As a gateway computes it from the name of a server.
    jinja.filters["token"] = lambda name: sha256(name)[:12]
    jinja.globals["layout"] = layout
    return jinja


def render(template: str, **values: object) -> str:
    return environment().get_template(f"{template}.j2").render(values)


# For what most hosts have alike. The values must be hashable.
render_once = lru_cache(typed=True)(render)
