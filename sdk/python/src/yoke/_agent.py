"""The agent: a device, tools and settings, which any number of conversations share."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, Self

import yoke_bin
from pydantic import TypeAdapter

from ._async_conversation import AsyncConversation
from ._callbacks import Functions
from ._client import Client, FilePath
from ._connection import Launch
from ._conversation import Conversation
from ._frames import Json
from ._hooks import Approver, Hook
from ._results import AnswerT, Result
from ._schemas import schema_of
from ._script import Script
from ._tools import Tool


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
        answer_type: type[AnswerT] | None = None,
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
        answers = None if answer_type in (None, str) else TypeAdapter[AnswerT](answer_type)
        agent = {
            "settings": keys,
            "workspace": None if workspace is None else Path(workspace),
            "tools": [tool._definition() for tool in own_tools],
            "hooks": [hook._definition() for hook in hooks],
            "approver": approver is not None,
            "answerSchema": answers and schema_of(answers),
            "scripts": scripts,
        }
        functions = Functions({tool.name: tool for tool in own_tools}, list(hooks), approver)
        environment = {**os.environ, **(env or {})}
        launch = Launch(_find_binary(binary), os.getcwd(), environment, agent, functions)
        self._client = Client(launch, answers)

    def conversation(
        self, transcript: FilePath | None = None, *, vars: Mapping[str, str] | None = None
    ) -> Conversation[AnswerT]:
        """The conversation in this file, which need not exist; by default in a new one.

        `vars` are values for tools and rules that the model cannot set, such as the customer's id.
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


def _find_binary(named: FilePath | None) -> str:
    # A checkout has no packaged binary, so the one on PATH stands in.
    packaged = yoke_bin.BINARY if os.path.exists(yoke_bin.BINARY) else "yoke"
    return os.fspath(named or os.environ.get("YOKE_BIN") or packaged)
