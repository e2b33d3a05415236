"""Trees checked against the models, with pydantic's findings put in the user's terms."""

from collections.abc import Collection, Sequence
from typing import TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ocrfleet.site.values import suggest
from ocrfleet.sitefile.faults import Faults, Place, Text, Tree, locate

M = TypeVar("M", bound=BaseModel)

# The loader fills these in. By model.
UNWRITTEN = {
    "Site": ("file", "members", "logins"),
    "Service": ("name", "secrets", "own_host"),
    "HostSettings": ("secrets",),
}
# Finding an error's line takes a pass over its map.
_MOST_ERRORS = 1000
_SHAPES: dict[type, str] = {dict: "a map", list: "a list"}
_WANTED = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "string": "text (put it in quotes)",
    "path": "a path",
    "list": "a list, such as [a, b]",
    "tuple": "a list, such as [640, 128]",
    "dict": 'a map of "key: value" lines',
    "model": 'a map of "key: value" lines',
}


def build(model: type[M], tree: Tree, place: Place, faults: Faults, *, partial: bool = False) -> M | None:
    """The model, or None once `faults` says why not. A `partial` tree lacks a layer, so nothing counts as missing."""
    try:
        return model.model_validate(_plain(tree))
    except ValidationError as invalid:
        for error in invalid.errors()[:_MOST_ERRORS]:
            whole = error["type"] == "missing" or (error["type"] == "value_error" and isinstance(error["input"], dict))
            if not (partial and whole):
                faults.add(locate(tree, error["loc"], place), _message(model, error))
        return None


def written_keys(model: type[BaseModel]) -> list[str]:
    """Those that a file may have."""
    return [key for key in model.model_fields if key not in UNWRITTEN[model.__name__]]


def known_keys(tree: dict[Text, Tree], keys: Collection[str], faults: Faults) -> dict[Text, Tree]:
    for key in tree:
        if key not in keys:
            faults.add(key.place, _unknown(key, keys))
    return {key: value for key, value in tree.items() if key in keys}


def _unknown(key: str, keys: Collection[str]) -> str:
    return f"unknown key. {'Put a space after the colon.' if ':' in key else suggest(key, keys)}"


def _plain(tree: Tree) -> Tree:
    if isinstance(tree, dict):
        return {str(key): _plain(value) for key, value in tree.items()}
    if isinstance(tree, list):
        return [_plain(item) for item in tree]
    return str(tree) if isinstance(tree, Text) else tree


def _model_in(annotation: object) -> type[BaseModel] | None:
    if arguments := get_args(annotation):
        return next(filter(None, map(_model_in, arguments)), None)
    return annotation if isinstance(annotation, type) and issubclass(annotation, BaseModel) else None


def _keys_at(model: type[BaseModel], keys: Sequence[str | int]) -> list[str]:
    for key in keys:
        if field := model.model_fields.get(str(key)):
            model = _model_in(field.annotation) or model
    return list(model.model_fields)


def _message(model: type[BaseModel], error: ErrorDetails) -> str:
    kind, keys, given = error["type"], error["loc"], error["input"]
    if kind == "extra_forbidden":
        return _unknown(str(keys[-1]), _keys_at(model, keys[:-1]))
    if kind == "missing":
        return f'lacks the key "{keys[-1]}". Add it' if isinstance(keys[-1], str) else "has too few items"
    if kind == "too_short" and not given:
        return "is empty. Give at least one value"
    if kind == "value_error":
        return error["msg"].removeprefix("Value error, ")
    found = f'"{given[:80]}"' if isinstance(given, str) else _SHAPES.get(type(given), "empty")
    wanted = _WANTED.get(kind.partition("_")[0]) if kind.endswith(("_type", "_parsing")) else None
    if kind.startswith("model") and wanted:
        wanted += f", with keys from: {', '.join(_keys_at(model, keys))}"
    if wanted:
        return f"is {found}, but must be {wanted}"
    return f"is {found}, but {error['msg'].partition(' ')[2].replace('should', 'must', 1)}"
