"""JSON-RPC frames as bytes, and their parts as dataclasses."""

import dataclasses
import json
import logging
import re
from functools import cache
from typing import Any, TypeVar

from pydantic_core import to_jsonable_python

from ._errors import error_for

Json = dict[str, Any]
T = TypeVar("T")

PROTOCOL = 1
MAX_FRAME_BYTES = 64 << 20

log = logging.getLogger("yoke")


def encode(frame: Json) -> bytes:
    text = json.dumps(
        {"jsonrpc": "2.0", **frame}, ensure_ascii=False, allow_nan=False, default=to_jsonable_python
    )
    # A lone surrogate, as from a file's name, has no form in UTF-8.
    line = text.encode("utf-8", "replace") + b"\n"
    if len(line) > MAX_FRAME_BYTES:
        raise ValueError("it is over the limit of 64 MiB")
    return line


def result_of(response: Json) -> Any:
    """The result in a response. An error is raised."""
    if "error" not in response:
        return response.get("result")
    error = response["error"]
    data = error.get("data") or {}
    raise error_for(data.get("code", "protocol"), error.get("message", ""), data.get("hint"))


@cache
def _keys_of(kind: Any) -> dict[str, str]:
    names = (field.name for field in dataclasses.fields(kind) if field.init)
    return {name: re.sub(r"_(.)", lambda letter: letter[1].upper(), name) for name in names}


def build(kind: type[T], fields: Json) -> T:
    """A dataclass from the protocol's object. Keys from a later version are left out."""
    return kind(**{name: fields[key] for name, key in _keys_of(kind).items()})  # type: ignore[arg-type]
