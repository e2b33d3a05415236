"""Runs inside an installed lock, for scripts/check-locks: the table of flags that its vLLM's own parser has.

It holds names, types and choices, and none of vLLM's text. ocrfleet/sitefile/flags/tables.py describes the format.
"""

import argparse
import contextlib
import dataclasses
import inspect
import json
import re
import string
from importlib import metadata

# Those that can change the parser.
PACKAGES = ("vllm", "vllm-ascend", "paddlex")
PLAIN = {None: "str", str: "str", int: "int", float: "float", json.loads: "json"}
BOUNDS = ("gt", "ge", "lt", "le")
# Words that some version takes in place of a number.
WORDS = ("auto",)


def takes(convert, text):
    try:
        convert(text)
    except Exception:
        return False
    return True


def value_type(convert):
    """A converter that is not known here stops the script, so that no table is a guess."""
    if convert in PLAIN:
        return {"type": PLAIN[convert]}
    name = convert.__name__
    if name in ("_optional_type", "_parse_type"):
        inner = value_type(inspect.getclosurevars(convert).nonlocals["return_type"])
        return inner | ({"optional": True} if name == "_optional_type" else {})
    if name.startswith("human_readable_int"):
        suffixes = "".join(letter for letter in string.ascii_letters if takes(convert, f"1{letter}"))
        words = [word for word in WORDS if takes(convert, word)]
        return {"type": "size", "suffixes": suffixes} | ({"words": words} if words else {})
    if name == "union_dict_and_str":
        return {"type": "str-or-json"}
    if name == "<lambda>" and convert("A-b") == "a_b":
        return {"type": "str", "folded": True}
    if name == "<lambda>" and convert("1, a") == [1, "a"]:
        return {"type": "str"}
    if name == "parse_dataclass":
        return {"type": "json", "shape": class_shape(convert.__defaults__[0])}
    raise ValueError(f"scripts/check-locks-table.py does not know the converter {convert}")


def class_shape(cls):
    from pydantic import TypeAdapter

    return shape(TypeAdapter(cls).core_schema, {})


def shape(schema, known):
    """What a pydantic schema is sure to ask of a JSON value. Where code decides, that is "any"."""
    kind = schema["type"]
    if kind == "definitions":
        return shape(schema["schema"], known | {each["ref"]: each for each in schema["definitions"]})
    if kind == "definition-ref":
        return shape(known[schema["schema_ref"]], known)
    if kind in ("int", "float", "bool", "str"):
        bounds = {bound: schema[bound] for bound in BOUNDS if bound in schema}
        return {"number": kind, **bounds} if bounds else kind
    if kind in ("default", "function-after"):
        return shape(schema["schema"], known)
    skips_none = kind == "function-wrap" and "skip_none" in schema["function"]["function"].__name__
    if kind in ("nullable", "none") or skips_none:
        return either(["null", *([] if kind == "none" else [shape(schema["schema"], known)])])
    if kind == "union":
        return either([shape(each, known) for each in schema["choices"]])
    if kind in ("literal", "enum"):
        return {"choices": schema.get("expected") or [member.value for member in schema["members"]]}
    if kind in ("list", "set"):
        return {"list": shape(schema["items_schema"], known)}
    if kind == "dict":
        return {"map": shape(schema["values_schema"], known)}
    if kind == "function-before":
        return named_members(schema, known)
    if kind == "dataclass" and schema["schema"]["type"] == "dataclass-args":
        fields = [field for field in schema["schema"]["fields"] if field.get("init", True)]
        closed = schema.get("config", {}).get("extra_fields_behavior") == "forbid"
        return {"fields": {field["name"]: shape(field["schema"], known) for field in fields}, "closed": closed}
    return "any"


def either(shapes):
    flat = []
    for each in shapes:
        options = [each] if isinstance(each, str) else each.get("either", [each])
        flat += [one for one in options if one not in flat]
    return "any" if "any" in flat else {"either": flat} if len(flat) > 1 else flat[0]


def named_members(schema, known):
    """A validator that turns the name of an enum's member, in either case, into the member."""
    inner = schema["schema"]
    while "schema" in inner or inner["type"] == "definition-ref":
        inner = inner.get("schema") or known[inner["schema_ref"]]
    convert = schema["function"]["function"]
    names = list(inner["cls"].__members__) if inner["type"] == "enum" else []
    if not names or takes(convert, "no such name") or not all(takes(convert, name.lower()) for name in names):
        return "any"
    # Some of these enums have pairs as their values.
    return either([{"names": names}, "null", "int", {"list": "any"}])


def ranges():
    """The bounds that vLLM checks just after parsing, in the settings that every start builds."""
    from vllm.config import CacheConfig, SchedulerConfig

    found = {}
    for cls in (CacheConfig, SchedulerConfig):
        for field in dataclasses.fields(cls):
            rules = getattr(field.default, "metadata", [])
            bounds = {bound: getattr(rule, bound) for rule in rules for bound in BOUNDS if hasattr(rule, bound)}
            if bounds and "SkipValidation" not in str(field.type):
                found[field.name] = bounds
    return found


def needed_with(option, attempt):
    """The flag without which vLLM refuses this switch."""
    with contextlib.suppress(TypeError):
        return re.search(r"requires --([\w-]+)", attempt([option]))[1]
    return None


def describe(action, bounds, attempt):
    names = [option for option in action.option_strings if option.startswith("--")]
    aliases = [option for option in action.option_strings if option != names[0]]
    if isinstance(action, argparse._HelpAction):
        entry = {"type": "help"}
    elif action.nargs == 0:
        entry = {"type": "switch"}
        if isinstance(action, argparse.BooleanOptionalAction):
            entry["negation"] = True
            aliases = [option for option in aliases if not option.startswith("--no-")]
        if needs := needed_with(names[0], attempt):
            entry["needs"] = needs
    else:
        entry = value_type(action.type) | ({"type": "lora"} if type(action).__name__ == "LoRAParserAction" else {})
        entry |= {"count": action.nargs} if action.nargs else {}
        entry |= {"choices": list(action.choices)} if action.choices else {}
        entry |= {"range": bounds[action.dest]} if action.dest in bounds else {}
    return names[0][2:], entry | ({"aliases": aliases} if aliases else {})


def table(parser, attempt):
    """`attempt` gives the parser's complaint about some words, or None."""
    bounds = ranges()
    flags = dict(describe(action, bounds, attempt) for action in parser._actions if action.option_strings)
    installed = {each.name.lower().replace("_", "-"): each.version for each in metadata.distributions()}
    packages = {name: installed[name] for name in PACKAGES if name in installed}
    return {"format": 1, "packages": packages, "flags": dict(sorted(flags.items()))}
