"""What a stream or a history tells of a conversation."""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from ._frames import Json, build


@dataclass(frozen=True)
class Prompt:
    """The user's message, or steering."""

    kind: Literal["prompt"] = field(default="prompt", init=False, repr=False)
    text: str


@dataclass(frozen=True)
class Text:
    """More of the model's reply."""

    kind: Literal["text"] = field(default="text", init=False, repr=False)
    text: str


@dataclass(frozen=True)
class Thinking:
    """More of the model's thinking."""

    kind: Literal["thinking"] = field(default="thinking", init=False, repr=False)
    text: str


@dataclass(frozen=True)
class Retry:
    """The model's turn starts again, so the text that it had sent is void."""

    kind: Literal["retry"] = field(default="retry", init=False, repr=False)
    text: str


@dataclass(frozen=True)
class Notice:
    """Something for the user to know. It is logged too."""

    kind: Literal["notice"] = field(default="notice", init=False, repr=False)
    text: str


@dataclass(frozen=True)
class ToolCall:
    """The model, or a script of its, proposes a call."""

    kind: Literal["call"] = field(default="call", init=False, repr=False)
    id: str
    tool: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class ToolResult:
    """The call with this `id` has run, failed or been refused."""

    kind: Literal["result"] = field(default="result", init=False, repr=False)
    id: str
    tool: str
    text: str
    is_error: bool


Event = Prompt | Text | Thinking | Retry | Notice | ToolCall | ToolResult

_BY_KIND: dict[str, type[Event]] = {event.kind: event for event in get_args(Event)}


def events_of(objects: list[Json]) -> list[Event]:
    """Kinds from a later version are left out."""
    return [build(_BY_KIND[one["kind"]], one) for one in objects if one["kind"] in _BY_KIND]
