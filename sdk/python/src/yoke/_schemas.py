"""JSON Schemas from types, and values from JSON, both by Pydantic."""

import inspect
import json
from collections.abc import Mapping
from typing import Annotated, Any, NotRequired, TypeVar, get_args, get_origin

from pydantic import Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode
from typing_extensions import TypedDict

from ._frames import Json

T = TypeVar("T")


class _WithoutTitles(GenerateJsonSchema):
    """A title only repeats a name, and costs tokens in every request."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_of(adapter: TypeAdapter[Any], mode: JsonSchemaMode = "validation") -> Json:
    schema = adapter.json_schema(schema_generator=_WithoutTitles, mode=mode)
    schema.pop("title", None)
    return schema


def adapter_for_parameters(parameters: Mapping[str, inspect.Parameter]) -> TypeAdapter[Json]:
    """Validates the arguments of a call as one object, whose keys are the parameters."""
    fields = {name: _field_of(parameter) for name, parameter in parameters.items()}
    make_typed_dict: Any = TypedDict
    return TypeAdapter(make_typed_dict("Arguments", fields))


def _field_of(parameter: inspect.Parameter) -> Any:
    kind = Any if parameter.annotation is parameter.empty else parameter.annotation
    if get_origin(kind) is Annotated:
        notes = [note for note in get_args(kind)[1:] if isinstance(note, str)]
        if notes:
            kind = Annotated[kind, Field(description=" ".join(notes))]
    if isinstance(parameter.default, FieldInfo):
        return Annotated[kind, parameter.default]
    return kind if parameter.default is parameter.empty else NotRequired[kind]


def validate(adapter: TypeAdapter[T], value: object) -> T:
    # A strict model takes a date as a string only from JSON.
    return adapter.validate_json(json.dumps(value))


def describe(error: ValidationError) -> str:
    faults = (
        f"`{'.'.join(map(str, fault['loc']))}`: {fault['msg']}" if fault["loc"] else fault["msg"]
        for fault in error.errors()
    )
    return "; ".join(faults)
