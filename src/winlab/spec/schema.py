"""JSON Schema for files as an editor parses them: it sees numbers and booleans where winlab reads text."""

import ast
import inspect
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from winlab.spec.document import FORMAT

# What YAML may make of a value that winlab accepts. Nothing after a key is null.
_WRITTEN_AS = {
    "string": ["string", "number", "boolean", "null"],
    "array": ["array", "null"],
    "object": ["object", "null"],
}
_AS_TEXT = {"boolean": "^([Yy]es|[Nn]o|[Oo]n|[Oo]ff|[Tt]rue|[Ff]alse)$", "integer": "^[0-9]+$"}


def descriptions(model: type[BaseModel]) -> dict[str, str]:
    """Each key's docstring. pydantic's `use_attribute_docstrings` would parse the source at every start."""
    found = {}
    for owner in reversed(model.__mro__[: model.__mro__.index(BaseModel)]):
        (definition,) = ast.parse(inspect.getsource(owner)).body
        for pair in pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = inspect.cleandoc(text)
    about = {name: field.description or found.get(name) for name, field in model.model_fields.items()}
    return {model.model_fields[name].alias or name: text for name, text in about.items() if text}


class _WithoutNoise(GenerateJsonSchema):
    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        described = super().model_schema(schema)
        for key, text in descriptions(schema["cls"]).items():
            described["properties"][key]["description"] = text
        return described

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """A default is held as seconds or bytes, not as it would be written."""
        return self.generate_inner(schema["schema"])

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])


def file_schema(title: str, *models: type[BaseModel]) -> dict[str, Any]:
    """The schema of a file that is any one of the models."""
    roots, whole = TypeAdapter.json_schemas(
        [(model, "validation", TypeAdapter(model)) for model in models],
        ref_template="#/definitions/{model}",
        schema_generator=_WithoutNoise,
    )
    definitions = {name: _loosened(schema) for name, schema in whole["$defs"].items()}
    files = [definitions.pop(root["$ref"].rpartition("/")[2]) for root in roots.values()]
    for file in files:
        file["type"] = "object"
        file["properties"]["format"] = {"enum": [int(FORMAT), FORMAT]}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **(files[0] if len(files) == 1 else {"anyOf": files}),
        "title": title,
        "definitions": definitions,
    }


def _loosened(schema: Any) -> Any:
    if isinstance(schema, list | tuple):
        return [_loosened(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {key: _loosened(value) for key, value in schema.items()}
    kind = schema.get("type")
    if not isinstance(kind, str) or "pattern" in schema:
        return schema
    if "enum" in schema:
        schema["enum"] += [
            int(choice) for choice in schema["enum"] if isinstance(choice, str) and choice.isdigit()
        ]
    if kind in _AS_TEXT:
        return schema | {"type": [kind, "string"], "pattern": _AS_TEXT[kind]}
    return schema if schema.get("required") else schema | {"type": _WRITTEN_AS.get(kind, kind)}
