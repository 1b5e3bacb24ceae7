"""What requests return."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal

from typing_extensions import TypeVar

AnswerT = TypeVar("AnswerT", default=str)

Stage = Literal["llm", "gate", "act", "review", "compact"]


@dataclass(frozen=True, kw_only=True)
class Pending:
    """A call that needs a person's word."""

    id: str
    tool: str
    arguments: dict[str, Any]
    cost: float | None
    reason: str
    """Why it asks."""
    always_rule: str | None
    """The rule that approving it for the conversation would add."""
    vars: dict[str, str]
    transcript: Path


@dataclass(frozen=True, kw_only=True)
class Stop:
    """Why the loop cannot go on."""

    reason: str
    """Such as `budget`, `interrupted`, `repeat` or `error`."""
    code: str | None
    """A more exact cause, such as `auth` or `rate_limit`."""
    message: str
    hint: str | None


@dataclass(frozen=True, kw_only=True)
class Used:
    """Steps and calls count from the last prompt, and the rest from the start."""

    steps: int
    tool_calls: int
    tokens: int
    cost: float
    """What the model cost, in US dollars."""
    spend: float
    """What the tools spent."""


@dataclass(frozen=True, kw_only=True)
class Result(Generic[AnswerT]):
    """Where a conversation stands."""

    kind: Literal["status"] = field(default="status", init=False, repr=False)
    status: Literal["running", "waiting", "done", "stopped"]
    answer: AnswerT | None
    """The final answer, as the agent's `answer_type`."""
    text: str | None
    """The same as the model wrote it."""
    cut_short: bool
    """The output limit cut the answer off."""
    pending: list[Pending]
    stop: Stop | None
    next: Stage | None
    """The stage that is due."""
    used: Used
    unread: list[str]
    """Steering that the model has not been given yet."""
    transcript: Path


@dataclass(frozen=True, kw_only=True)
class Undone:
    """What an undo has done."""

    restored: list[str]
    remarks: list[str]
    """What stays as it is, and why."""
    complete: bool
