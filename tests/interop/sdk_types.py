"""Checks JSON against the request types of the vendors' SDKs.

pydantic is too lenient for their TypedDicts: it checks an `Iterable` only when that is consumed,
and ignores unknown keys. So the types are walked here.
"""

import json
import warnings
from collections.abc import Iterable, Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from typing_extensions import get_type_hints, is_typeddict


class Rejected(Exception):
    """The service would not accept this request."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Rejected(complaint)


@cache
def fields_of(kind: Any) -> tuple[dict[str, Any], set[str]]:
    """A TypedDict's fields, and the required ones."""
    # `__required_keys__` is blind to `Required` under postponed annotations.
    hints: dict[str, Any] = get_type_hints(kind, include_extras=True)
    return hints, {name for name, hint in hints.items() if get_origin(hint) is Required}


def check_type(value: Any, kind: Any, path: str = "body") -> None:
    """Raises `Rejected` unless `value` is JSON of type `kind`, with no unknown key."""
    origin, args = get_origin(kind), get_args(kind)
    if kind is Any or kind is object:
        return
    if origin in (Required, NotRequired, Annotated):
        check_type(value, args[0], path)
    elif hasattr(kind, "__value__"):
        check_type(value, kind.__value__, path)
    elif origin in (Union, UnionType):
        check_union(value, args, path)
    elif origin is Literal:
        is_listed = any(type(value) is type(arg) and value == arg for arg in args)
        require(is_listed, f"{path}: not one of {args}")
    elif is_typeddict(kind):
        require(isinstance(value, dict), f"{path}: not an object")
        fields, required = fields_of(kind)
        require(required <= value.keys(), f"{path}: missing {required - value.keys()}")
        for key, item in value.items():
            require(key in fields, f"{path}.{key}: unknown field")
            check_type(item, fields[key], f"{path}.{key}")
    elif isinstance(origin, type) and issubclass(origin, Mapping):
        require(isinstance(value, dict), f"{path}: not an object")
        for key, item in value.items():
            check_type(item, args[1], f"{path}.{key}")
    elif isinstance(origin, type) and issubclass(origin, Iterable):
        require(isinstance(value, list), f"{path}: not an array")
        for index, item in enumerate(value):
            check_type(item, args[0], f"{path}[{index}]")
    elif kind in (str, int, float, bool, NoneType):
        fits = type(value) is kind or (kind is float and type(value) is int)
        require(fits, f"{path}: not {kind.__name__}")
    else:
        # Files and reply models, which an SDK also takes, are not request JSON.
        raise Rejected(f"{path}: not {kind}")


def check_union(value: Any, choices: Iterable[Any], path: str) -> None:
    complaints = []
    for choice in choices:
        try:
            return check_type(value, choice, path)
        except Rejected as complaint:
            complaints.append(str(complaint))
    raise Rejected(" | ".join(dict.fromkeys(complaints))[:2000])


def check_model(value: Any, model: type[BaseModel]) -> None:
    """The same for a pydantic model, which would drop an unknown key unless told not to."""
    try:
        with warnings.catch_warnings():
            # google-genai only warns of an unknown enum value.
            warnings.simplefilter("error", UserWarning)
            model.model_validate_json(json.dumps(value), extra="forbid")
    except (ValidationError, UserWarning) as complaint:
        raise Rejected(str(complaint)) from None
