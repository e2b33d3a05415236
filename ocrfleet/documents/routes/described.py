"""Request bodies for the OpenAPI description. The routes read their bodies themselves, to spool them."""

from pydantic import BaseModel

from ocrfleet.filtering.checks import Json

FILE = {"type": "string", "format": "binary"}


def _inlined(schema: object, known: Json) -> object:
    if not isinstance(schema, dict | list):
        return schema
    if isinstance(schema, list):
        return [_inlined(each, known) for each in schema]
    if "$ref" in schema:
        return _inlined(known[schema["$ref"].rpartition("/")[2]], known)
    return {name: _inlined(each, known) for name, each in schema.items() if name != "$defs"}


def body(json: type[BaseModel] | None = None, form: list[str] | None = None, raw: bool = False) -> Json:
    """`form` names the text fields of a form, beside its file."""
    kinds: Json = {}
    if form is not None:
        fields = {"file": FILE, **{name: {"type": "string"} for name in form}}
        kinds["multipart/form-data"] = {"type": "object", "required": ["file"], "properties": fields}
    if json:
        schema = json.model_json_schema()
        kinds["application/json"] = _inlined(schema, schema.get("$defs", {}))
    if raw:
        kinds["application/octet-stream"] = FILE
    return {"requestBody": {"required": True, "content": {kind: {"schema": each} for kind, each in kinds.items()}}}
