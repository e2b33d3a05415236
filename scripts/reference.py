"""Fills the manual's reference tables from the code: `.venv/bin/python scripts/reference.py`."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import typer
import yaml

from ocrfleet.cli.main import JOBS, app
from ocrfleet.hardware.stacks import STACKS, TOOLKITS
from ocrfleet.site.findings import CHECKS, RUN_CHECKS
from ocrfleet.site.model import Site
from ocrfleet.sitefile import load_recipe, shipped_recipes
from ocrfleet.sitefile.json_schema import DESCRIPTIONS

DOCS = Path(__file__).resolve().parents[1] / "docs"
BLOCK = re.compile(r"(<!--generated:([\w-]+)-->\n).*?(<!--end-->)", re.DOTALL)
SCHEMA, DESCRIBED = Site.model_json_schema(), yaml.safe_load(DESCRIPTIONS.read_bytes())


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    head, *body = (f"| {' | '.join(map(str, row))} |\n" for row in (headers, *rows))
    return "".join([head, "|---" * len(headers) + "|\n", *body])


def key_rows(model: str, prefix: str, seen: set[str]) -> Iterator[tuple[str, str]]:
    """A section's own keys stand for it. Each model is listed once."""
    fields: dict[str, Any] = SCHEMA["$defs"].get("Service" if model == "Recipe" else model, SCHEMA)["properties"]
    for key, meaning in DESCRIBED[model].items():
        field = fields.get(key, {})
        inner = next(iter(re.findall(r"#/\$defs/(\w+)", json.dumps(field))), None)
        is_section = inner in DESCRIBED and inner not in seen
        if not is_section or "additionalProperties" in field:
            default = field.get("default")
            shown = default if isinstance(default, str) else json.dumps(default)
            yield f"`{prefix}{key}`" + ("" if default in (None, "", [], {}) else f" (`{shown}`)"), meaning
        if is_section:
            seen.add(inner)
            yield from key_rows(inner, prefix + key + (".*." if "additionalProperties" in field else "."), seen)


def keys(model: str) -> str:
    return table(
        ["Key (default)", "Meaning"],
        key_rows(model, "", {"Service"} | ({"WeightsSource"} if model == "Recipe" else set())),
    )


def commands() -> str:
    found = typer.main.get_command(app).commands
    named = [(name, found[name]) for names in JOBS.values() for name in names]
    leaves = [
        (f"{name} {verb}".strip(), each)
        for name, command in named
        for verb, each in getattr(command, "commands", {"": command}).items()
    ]
    return table(
        ["Command", "Job"], ((f"`{name}`", re.split(r"\.\s", each.help)[0].rstrip(".")) for name, each in leaves)
    )


def recipes() -> str:
    found = {name: load_recipe(name) for name in shipped_recipes()}
    return table(["Recipe", "Serves"], ((f"`{name}`", each.description) for name, each in found.items()))


def stacks(accelerator: str, headers: Sequence[str]) -> str:
    def row(stack: Any) -> list[str]:
        last = [stack.cann] if stack.cann else [stack.cuda, *vars(TOOLKITS[stack.cuda]).values()]
        wheels = [version for name, version in stack.wheels.items() if name != "triton-ascend"]
        return [stack.version, *wheels, "-".join(stack.python), stack.glibc, *last]

    return table(headers, map(row, STACKS[accelerator]))


def tables() -> dict[str, str]:
    return {
        "site-keys": keys("Site"),
        "service-keys": keys("Service"),
        "recipe-keys": keys("Recipe"),
        "weights-keys": keys("WeightsSource"),
        "commands": commands(),
        "checks": table(["Check", "Asks that"], ((f"`{name}`", text) for name, text in (CHECKS | RUN_CHECKS).items())),
        "recipes": recipes(),
        "ascend": stacks("ascend", ["vllm-ascend", "vLLM", "torch", "torch_npu", "Python", "glibc", "CANN"]),
        "cuda": stacks("cuda", ["vLLM", "torch", "Python", "glibc", "CUDA", "Driver", "For PTX"]),
    }


def filled(text: str) -> str:
    return BLOCK.sub(lambda block: f"{block[1]}\n{tables()[block[2]]}\n{block[3]}", text)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(filled(page.read_text("utf-8")), "utf-8")
