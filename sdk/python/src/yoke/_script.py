"""A scripted model, for tests of your own agent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ._frames import Json
from ._tools import name_of


@dataclass(frozen=True)
class ScriptedCall:
    """A call that a scripted model makes."""

    tool: str
    arguments: dict[str, Any]


def call(tool: str | Callable[..., object], /, **arguments: object) -> ScriptedCall:
    """A call for a `Script`."""
    return ScriptedCall(name_of(tool), arguments)


class Script:
    """A device that gives these replies in each conversation, one for each of the model's turns.

    A reply is a text, a call, or a list of those.
    """

    def __init__(self, *replies: str | ScriptedCall | Sequence[str | ScriptedCall]) -> None:
        self._turns: list[Json] = []
        for reply in replies:
            parts = [reply] if isinstance(reply, str | ScriptedCall) else reply
            text = "\n".join(part for part in parts if isinstance(part, str))
            calls = [part for part in parts if not isinstance(part, str)]
            self._turns.append({"text": text, "calls": calls})
