"""Functions that see, block or amend the loop, and those that answer its questions."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from ._frames import Json
from ._results import Pending
from ._tools import name_of

HookEvent = Literal[
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "SubagentStart",
    "SubagentStop",
    "PreCompact",
    "PostCompact",
    "Notification",
    "SessionEnd",
]


@dataclass(frozen=True, kw_only=True)
class HookInput:
    """What a hook is told."""

    event: HookEvent
    tool: str | None
    arguments: dict[str, Any] | None
    result: str | None
    """The call's result, which is not stored yet."""
    text: str
    """The user's message, the model's answer, the summary or the notification."""
    answer: Any
    """At `Stop`, with an `answer_type`: the answer as plain JSON."""
    cause: str
    """What led to the event, such as `startup` or `resume`."""
    from_subagent: bool
    vars: dict[str, str]
    transcript: Path


@dataclass(frozen=True, kw_only=True)
class HookOutput:
    """What a hook says. Return `None` to change nothing."""

    ruling: Literal["allow", "ask", "deny"] | None = None
    reason: str | None = None
    arguments: dict[str, Any] | None = None
    """Before a call: arguments in place of the model's. They are judged again."""
    result: str | None = None
    """After a call: the text that is stored in place of its result."""
    context: str | None = None
    """More text for the model."""
    stop: str | None = None
    """Ends the run, with this message."""


@dataclass(frozen=True)
class Deny:
    """A hook's or an approver's refusal, with a reason that the model reads."""

    reason: str = ""


HookFunction = Callable[[HookInput], Awaitable[HookOutput | Deny | None] | HookOutput | Deny | None]
Approver = Callable[[Pending], Awaitable[bool | Deny | None] | bool | Deny | None]
"""Returns `True` to allow a call, `False` or a `Deny` to refuse it, or `None` to leave it waiting."""


@dataclass(frozen=True)
class Hook:
    """A function, and the event that it sees."""

    on: HookEvent
    function: HookFunction
    tools: Sequence[str | Callable[..., object]] | None = None
    on_failure: Literal["block", "continue"] = "block"
    timeout: float | None = None

    @property
    def name(self) -> str:
        return str(getattr(self.function, "__name__", "hook"))

    def _definition(self) -> Json:
        given = [self.tools] if isinstance(self.tools, str) else self.tools
        tools = None if given is None else [name_of(tool) for tool in given]
        options = {"tools": tools, "onFailure": self.on_failure, "timeout": self.timeout}
        return {"name": self.name, "on": self.on, **options}


def hook(
    on: HookEvent,
    *,
    tools: Sequence[str | Callable[..., object]] | None = None,
    on_failure: Literal["block", "continue"] = "block",
    timeout: float | None = None,
) -> Callable[[HookFunction], Hook]:
    """Makes a hook of a function. With `tools`, it sees only their calls."""
    return lambda function: Hook(on, function, tools, on_failure, timeout)


def hook_reply(returned: object) -> Json | None:
    match returned:
        case None:
            return None
        case Deny(reason):
            return {"ruling": "deny", "reason": reason}
        case HookOutput():
            return asdict(returned)
    raise TypeError(f"a hook returns HookOutput, Deny or None, and not {type(returned).__name__}")


def approver_reply(returned: object) -> Json:
    # Only `True` itself allows, so that an answer such as "no" cannot.
    match returned:
        case True:
            return {"verdict": "allow"}
        case False:
            return {"verdict": "deny"}
        case Deny(reason):
            return {"verdict": "deny", "reason": reason}
        case None:
            return {"verdict": "wait"}
    raise TypeError(f"an approver returns a bool, Deny or None, and not {type(returned).__name__}")
