"""JSON Schemas for editors: the models, widened to all that people may write for them."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter

from ocrfleet.site.model import Site
from ocrfleet.site.recipe import Recipe
from ocrfleet.site.values import ServiceName
from ocrfleet.sitefile.document import VERSION
from ocrfleet.sitefile.schema import UNWRITTEN

Schema = dict[str, Any]

DESCRIPTIONS = Path(__file__).with_name("descriptions.yml")
# The draft that editors know best.
_DRAFT = "http://json-schema.org/draft-07/schema#"
# An editor types `1.10` and `no`, which are text to us. We read a number or a truth in quotes, which is text to it.
_TEXT: Schema = {"type": ["string", "number", "boolean"]}
_MAP: Schema = {"type": "object"}
_QUOTED = {
    "integer": r"^\s*[-+]?[0-9][0-9_]*(\.0+)?\s*$",
    "number": r"^\s*[-+]?(([0-9][0-9_]*\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|inf)\s*$",
    "boolean": "^([01YyNnTtFf]|[Tt]rue|TRUE|[Ff]alse|FALSE|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$",
}
_DEVICES: Schema = {"type": ["integer", "string"], "minimum": 0, "pattern": r"^ *[0-9]+( *, *[0-9]+)* *$"}
# Other keys may come from the recipe below, so a file need not have them.
_REQUIRED = {
    "Site": ["services"],
    "Service": ["recipe", "hosts"],
    "Symbol": ["file", "symbol"],
    "Golden": ["path"],
    "Cann": ["files"],
    "Tls": ["cert", "key"],
}


def site_schema() -> Schema:
    return _document("An ocrfleet site file", Site.model_json_schema(), {})


def recipe_schema() -> Schema:
    return _document("An ocrfleet recipe", Recipe.model_json_schema(), {"extends": {"type": "string"}})


def _document(title: str, model: Schema, more: Schema) -> Schema:
    model["properties"] = {"version": {"enum": [VERSION, str(VERSION)]}, **more, **model["properties"]}
    return {"$schema": _DRAFT, "title": title, **_Writer(model["$defs"]).model(model)}


def _either(*schemas: Schema) -> Schema:
    return {"anyOf": [each for schema in schemas for each in schema.get("anyOf", [schema])]}


def _or_null(schema: Schema) -> Schema:
    """null removes what a recipe has set, and is how YAML reads a section with no lines."""
    if "anyOf" in schema:
        return schema | _either(schema, {"type": "null"})
    if "enum" in schema:
        return {"enum": [*schema["enum"], None]}
    kinds = schema.get("type")
    return schema | {"type": [*([kinds] if isinstance(kinds, str) else kinds), "null"]} if kinds else schema


def _one_or_many(item: Schema, **limits: int) -> Schema:
    return _either({"type": "array", "items": item, **limits}, item)


class _Writer:
    def __init__(self, models: dict[str, Schema]) -> None:
        self.models = models
        self.descriptions: dict[str, dict[str, str]] = yaml.safe_load(DESCRIPTIONS.read_bytes())

    @property
    def from_env(self) -> Schema:
        name = {"description": self.descriptions["Secret"]["from_env"], **_TEXT}
        return _MAP | {"properties": {"from_env": name}, "required": ["from_env"], "additionalProperties": False}

    def model(self, model: Schema) -> Schema:
        name, keys = model["title"], {}
        required = _REQUIRED.get(name, [])
        texts = (self.descriptions["Recipe"] if name == "Service" else {}) | self.descriptions[name]
        for key, field in model["properties"].items():
            if key not in UNWRITTEN.get(name, ()):
                written = self.short_forms(key, self.value(field))
                if key == "env" and name != "Recipe":
                    written["additionalProperties"] = _either(written["additionalProperties"], self.from_env)
                keys[key] = {"description": texts[key], **(written if key in required else _or_null(written))}
        return {"type": "object", "properties": keys, "required": required, "additionalProperties": False}

    def value(self, field: Schema) -> Schema:
        if reference := field.get("$ref") or field.get("allOf", [{}])[0].get("$ref"):
            model = self.models[reference.rpartition("/")[2]]
            return self.model(model) if model else {}
        if "anyOf" in field:
            choices = [self.value(choice) for choice in field["anyOf"] if choice.get("type") != "null"]
            return choices[0] if len(choices) == 1 else _either(*choices)
        if "enum" in field or "const" in field:
            return {"enum": field.get("enum") or [field["const"]]}
        kind = field.get("type")
        limits = {key: value for key, value in field.items() if key.startswith(("min", "max", "exclusive"))}
        if kind in _QUOTED:
            return {"type": [kind, "string"], "pattern": _QUOTED[kind], **limits}
        if "prefixItems" in field:
            return {"type": "array", "items": [self.value(item) for item in field["prefixItems"]], **limits}
        if kind == "array":
            return _one_or_many(self.value(field["items"]), **limits)
        if kind == "object":
            return self.named(field)
        return _TEXT | limits | ({"pattern": field["pattern"]} if "pattern" in field else {})

    def named(self, field: Schema) -> Schema:
        """A map whose keys are the user's own."""
        names, entry = field.get("propertyNames", {}), field.get("additionalProperties")
        if patterns := field.get("patternProperties"):
            ((pattern, entry),) = patterns.items()
            names = {"pattern": pattern}
        entry = self.value(entry) if isinstance(entry, dict) else {}
        return {"type": "object", "propertyNames": names, "additionalProperties": _or_null(entry)}

    def short_forms(self, key: str, full: Schema) -> Schema:
        """What the loader brings to the models' form, and so is not in them."""
        entry = full.get("additionalProperties") or {}
        match key:
            case "services":
                names = TypeAdapter(ServiceName).json_schema()
                return full | {"minProperties": 1, "propertyNames": names, "additionalProperties": entry | _MAP}
            case "packages":
                version = entry["properties"]["version"]
                version = version | {"pattern": "^(==)?" + version["pattern"].removeprefix("^")}
                pins = {"type": "array", "items": {"type": "string", "pattern": "=="}}
                return _either(full | {"additionalProperties": _either(entry, version)}, pins)
            case "patches":
                name = _TEXT | {"description": self.descriptions["Patch"]["name"]}
                item = entry | _MAP | {"properties": {"name": name, **entry["properties"]}}
                return _either(full, {"type": "array", "items": _either(item, _TEXT)})
            case "golden":
                return _either(full, {"type": ["string", "number"]})
            case "devices":
                return _either({"enum": ["all"]}, _one_or_many(_DEVICES, minItems=1))
            case "exclude_devices":
                return _one_or_many(_DEVICES)
            case "max_unavailable":
                return {"type": ["integer", "string"], "minimum": 1, "pattern": "^0*[1-9][0-9]* ?%?$"}
        return full
