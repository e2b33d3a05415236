"""The stand-in's `vllm serve` parser: argparse, filled from the table that was read out of the real one.

It shares that data with ocrfleet's own check of flags, and no code, so that each can show up the other's faults.
"""

import argparse
import json
import operator
import re
import sys
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from . import shapes

Json = dict[str, Any]

TABLES = Path(__file__).with_name("tables")
# By a package that is installed beside the stand-in, the lock whose vLLM it then stands for.
LOCKS = {"paddleocr": "paddleocr-genai-cuda", "vllm_ascend": "vllm-ascend-0.13.0rc1", "vllm": "vllm-0.13.0-cuda"}
# A wheel with this table stands for one lock, whatever is beside it.
OWN_TABLE = "own.json"
# Of the flags that the stand-in acts on.
DEFAULTS = {"host": "0.0.0.0", "port": 8000, "gpu_memory_utilization": 0.9, "max_num_seqs": 256}
UNITS = {"k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12, "K": 2**10, "M": 2**20, "G": 2**30, "T": 2**40}


class FlexibleArgumentParser(argparse.ArgumentParser):
    """Takes underscores in names, and gathers each `--flag.key VALUE` into one JSON value at the end."""

    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        plain: list[str] = []
        gathered: Json = {}
        words = iter(sys.argv[1:] if args is None else args)
        for word in words:
            word = re.sub(r"^--[^.=]*", lambda name: name[0].replace("_", "-"), word)
            name, equals, text = word.partition("=")
            if not name.startswith("-") or "." not in name:
                plain.append(word)
                continue
            text = text if equals else next(words, "")
            *parents, last = name.removesuffix("+").split(".")
            inner = gathered
            for key in parents:
                inner[key] = inner[key] if isinstance(inner.get(key), dict) else {}
                inner = inner[key]
            inner[last] = text.split(",") if name.endswith("+") else _json_or_text(text)
        plain += [word for name, value in gathered.items() for word in (name, json.dumps(value))]
        return super().parse_args(plain, namespace)


class ServeSubcommand:
    name = "serve"

    def __init__(self, table: Path) -> None:
        self.flags: dict[str, Json] = json.loads(table.read_text(encoding="utf-8"))["flags"]

    def subparser_init(self, subparsers: Any) -> argparse.ArgumentParser:
        parser: argparse.ArgumentParser = subparsers.add_parser(self.name, usage="vllm serve [model_tag] [options]")
        parser.add_argument("model_tag", nargs="?")
        for name, flag in self.flags.items():
            names: list[str] = [f"--{name}", *flag.get("aliases", [])]
            if flag["type"] == "switch":
                action = argparse.BooleanOptionalAction if flag.get("negation") else "store_true"
                parser.add_argument(*names, action=action)
            elif flag["type"] != "help":
                rules: Json = {"type": _converter(flag), "nargs": flag.get("count"), "choices": flag.get("choices")}
                parser.add_argument(*names, action="append" if name == "middleware" else "store", **rules)
        parser.set_defaults(**DEFAULTS)
        return parser

    def validate(self, args: argparse.Namespace) -> None:
        for name, flag in self.flags.items():
            if "needs" in flag and _value(args, name) and not _value(args, flag["needs"]):
                raise TypeError(f"Error: --{name} requires --{flag['needs']}")

    def out_of_range(self, args: argparse.Namespace) -> str | None:
        """What the real one finds only after parsing, as it builds its settings."""
        for name, flag in self.flags.items():
            for bound, limit in flag.get("range", {}).items():
                if _value(args, name) is not None and not getattr(operator, bound)(_value(args, name), limit):
                    return f"{name.replace('-', '_')}\n  Input should be {shapes.BOUNDS[bound]} {limit}"
        return None


def cmd_init() -> list[ServeSubcommand]:
    if (TABLES / OWN_TABLE).exists():
        return [ServeSubcommand(TABLES / OWN_TABLE)]
    lock = next(lock for package, lock in LOCKS.items() if find_spec(package))
    return [ServeSubcommand(TABLES / f"{lock}.json")]


def _value(args: argparse.Namespace, name: str) -> Any:
    return getattr(args, name.replace("-", "_"))


def _converter(flag: Json) -> Callable[[str], object]:
    converters: dict[str, Callable[[str], object]] = {
        "str": (lambda text: text.lower().replace("-", "_")) if flag.get("folded") else str,
        "int": int,
        "float": float,
        "size": partial(_size, flag),
        "json": partial(_json, flag.get("shape", "any")),
        "str-or-json": lambda text: json.loads(text) if re.fullmatch(r"(?s)\s*\{.*\}\s*", text) else text,
        "lora": _lora,
    }

    def convert(text: str) -> object:
        return None if flag.get("optional") and text in ("", "None") else converters[flag["type"]](text)

    # argparse names it in "invalid int value".
    convert.__name__ = {"size": "human_readable_int", "json": "loads"}.get(flag["type"]) or flag["type"]
    return convert


def _size(flag: Json, text: str) -> int:
    text = text.strip()
    number, unit = text[:-1], text[-1:]
    if text.lower() in flag.get("words", []):
        return -1
    if not (re.fullmatch(r"\d+(\.\d+)?", number) and unit in flag["suffixes"]):
        return int(text)
    return int((float if unit.islower() else int)(number) * UNITS[unit])


def _json(shape: Any, text: str) -> object:
    value = json.loads(text)
    if not shapes.holds(shape, value):
        raise argparse.ArgumentTypeError("1 validation error")
    return value


def _json_or_text(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _lora(text: str) -> str:
    def module(name: str, path: str, base_model_name: str = "") -> str:
        return name

    return module(*text.split("=", 1)) if text.count("=") == 1 and "," not in text else module(**json.loads(text))
