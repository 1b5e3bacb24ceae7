"""The agent: a device, tools and settings, which any number of conversations share."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self

import yoke_bin
from pydantic import PydanticUserError, TypeAdapter, ValidationError

from ._async_conversation import AsyncConversation
from ._callbacks import Functions
from ._client import Client, FilePath
from ._connection import Launch
from ._conversation import Conversation
from ._errors import error_for
from ._frames import Json
from ._hooks import Approver, Deny, Hook, HookInput
from ._results import AnswerT, Result
from ._schemas import describe, schema_of, validate
from ._script import Script
from ._tools import Tool

if TYPE_CHECKING:
    from typing_extensions import TypeForm


class Agent(Generic[AnswerT]):
    """Starts one `yoke serve`, which ends with `close`, with this object or with the program.

    It offers only the tools that it is given, and reads no settings, skills or AGENTS.md unasked.

    Args:
        device: `DRIVER/MODEL`, or a `Script`. By default a local model runs.
        tools: Tools, or plain functions, which count as irreversible.
        system: The system text.
        answer_type: The type of final answers, such as a dataclass or a Pydantic model.
        settings: Any keys of the settings file. The other arguments count for more.
        builtin_tools: yoke's own tools to offer, such as `read`, `edit` and `bash`.
        mcp: MCP servers by name, each with the keys of a table under `[mcp]`.
        subagents: Offer `delegate`. A device here is the subagents' own.
        code_mode: Offer `execute`, with which the model scripts its calls.
        hooks: Functions that see, block or amend the loop.
        approver: Answers questions at once. Without one, a run returns `waiting`.
        workspace: The folder that tools work in. Naming it makes undo cover reversible tools.
        env: Variables for the binary, such as API keys, over this process's own.
        binary: Another binary than YOKE_BIN or the packaged one.
    """

    def __init__(
        self,
        device: str | Script | None = None,
        *,
        tools: Sequence[Callable[..., object]] = (),
        system: str | None = None,
        answer_type: "TypeForm[AnswerT] | None" = None,
        settings: Mapping[str, Any] | None = None,
        builtin_tools: Sequence[str] = (),
        mcp: Mapping[str, Mapping[str, Any]] | None = None,
        subagents: bool | str | Script = False,
        code_mode: bool = False,
        hooks: Sequence[Hook] = (),
        approver: Approver | None = None,
        workspace: FilePath | None = None,
        env: Mapping[str, str] | None = None,
        binary: FilePath | None = None,
    ) -> None:
        scripts: dict[str, list[Json]] = {}

        def name_of(device: str | Script, role: str) -> str:
            if not isinstance(device, Script):
                return device
            scripts[role] = device._turns
            return f"scripted/{role}"

        keys: Json = dict(settings or {})
        keys["builtin_tools"] = [*keys.get("builtin_tools", ()), *builtin_tools]
        if device is not None:
            keys["device"] = name_of(device, "agent")
        if system is not None:
            keys["system"] = system
        if mcp:
            keys["mcp"] = {**keys.get("mcp", {}), **mcp}
        if code_mode:
            keys["code_mode"] = True
        if subagents:
            keys["builtin_tools"].append("delegate")
        if not isinstance(subagents, bool):
            keys["delegate"] = {
                **keys.get("delegate", {}),
                "device": name_of(subagents, "subagent"),
            }

        own_tools = [tool if isinstance(tool, Tool) else Tool(tool) for tool in tools]
        own_hooks = list(hooks)
        answers = None
        answer_schema = None
        if answer_type not in (None, str):
            try:
                answers = TypeAdapter[AnswerT](answer_type)
                answer_schema = schema_of(answers)
            except PydanticUserError as cause:
                raise error_for("usage", f"`answer_type` has no schema: {cause.message}") from cause
            own_hooks.insert(0, _hook_that_validates(answers))
        agent = {
            "settings": keys,
            "workspace": None if workspace is None else Path(workspace),
            "tools": [tool._definition() for tool in own_tools],
            "hooks": [hook._definition() for hook in own_hooks],
            "approver": approver is not None,
            "answerSchema": answer_schema,
            "scripts": scripts,
        }
        functions = Functions({tool.name: tool for tool in own_tools}, own_hooks, approver)
        environment = {**os.environ, **(env or {})}
        launch = Launch(_find_binary(binary), os.getcwd(), environment, agent, functions)
        self._client = Client(launch, answers)

    def conversation(
        self, transcript: FilePath | None = None, *, vars: Mapping[str, str] | None = None
    ) -> Conversation[AnswerT]:
        """The conversation in this file, which need not exist; by default in a new one.

        `vars` are values for tools and rules that the model cannot set, such as the customer's id.
        Give them each time that you run the conversation.
        """
        return Conversation(self._client, transcript, vars)

    def async_conversation(
        self, transcript: FilePath | None = None, *, vars: Mapping[str, str] | None = None
    ) -> AsyncConversation[AnswerT]:
        """The same for asyncio."""
        return AsyncConversation(self._client, transcript, vars)

    def run(self, prompt: str) -> Result[AnswerT]:
        """Runs one prompt in a new conversation."""
        with self.conversation() as conversation:
            return conversation.run(prompt)

    def close(self) -> None:
        """Ends the binary. A run that is under way ends as in a crash, and can be continued."""
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _hook_that_validates(answers: TypeAdapter[Any]) -> Hook:
    """The binary checks the schema, but a type can have rules that no schema states."""

    def answer_type(stop: HookInput) -> Deny | None:
        try:
            validate(answers, stop.answer)
        except ValidationError as error:
            return Deny(
                f"Your answer is invalid: {describe(error)}. Reply with the corrected JSON."
            )
        return None

    return Hook("Stop", answer_type)


def _find_binary(named: FilePath | None) -> str:
    # A checkout has no packaged binary, so the one on PATH stands in.
    packaged = yoke_bin.BINARY if os.path.exists(yoke_bin.BINARY) else "yoke"
    return os.fspath(named or os.environ.get("YOKE_BIN") or packaged)
