"""An agent harness whose loop belongs to you.

This package is a client of `yoke serve`. The policy, the loop and the providers are in the binary.
"""

from ._agent import Agent
from ._async_conversation import AsyncConversation
from ._conversation import Conversation
from ._errors import LockedError, ProcessError, ProtocolError, ToolError, UsageError, YokeError
from ._events import Event, Notice, Prompt, Retry, Text, Thinking, ToolCall, ToolResult
from ._hooks import Approver, Deny, Hook, HookEvent, HookInput, HookOutput, hook
from ._results import Pending, Result, Stop, Undone, Used
from ._script import Script, ScriptedCall, call
from ._tools import Context, Effect, Tool, tool

__all__ = [
    "Agent",
    "Approver",
    "AsyncConversation",
    "Context",
    "Conversation",
    "Deny",
    "Effect",
    "Event",
    "Hook",
    "HookEvent",
    "HookInput",
    "HookOutput",
    "LockedError",
    "Notice",
    "Pending",
    "ProcessError",
    "Prompt",
    "ProtocolError",
    "Result",
    "Retry",
    "Script",
    "ScriptedCall",
    "Stop",
    "Text",
    "Thinking",
    "Tool",
    "ToolCall",
    "ToolError",
    "ToolResult",
    "Undone",
    "UsageError",
    "Used",
    "YokeError",
    "call",
    "hook",
    "tool",
]
