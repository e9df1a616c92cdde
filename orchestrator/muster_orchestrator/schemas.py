"""Describes, in the OpenAPI document, JSON that a reply passes on as it was stored."""

from typing import Any

import msgspec
from pydantic import GetPydanticSchema
from pydantic_core import core_schema


def described_as(record: type) -> GetPydanticSchema:
    """An annotation with the schema of one of the model's records. It checks and changes nothing."""
    (schema,), components = msgspec.json.schema_components([record], ref_template="{name}")

    def inline(part: Any) -> Any:
        if isinstance(part, list):
            return [inline(entry) for entry in part]
        if not isinstance(part, dict):
            return part
        if "$ref" in part:
            return inline(components[part["$ref"]])
        return {key: inline(value) for key, value in part.items()}

    return GetPydanticSchema(lambda *_: core_schema.any_schema(), lambda *_: inline(schema))
