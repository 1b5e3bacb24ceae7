"""The agents that τ³ talks to. They translate between its messages and a yoke transcript."""

import re
from dataclasses import dataclass, field
from uuid import uuid4

from tau2.agent.llm_agent import AGENT_SOLO_INSTRUCTION, SYSTEM_PROMPT, LLMAgent, LLMSoloAgent
from tau2.data_model.message import (
    AssistantMessage,
    Message,
    MultiToolMessage,
    ToolCall,
    UserMessage,
)
from tau2.utils.llm_utils import to_litellm_messages
from tau2.utils.utils import DATA_DIR
from yoke_filters import Answer, Call, Calls, Conversation, Json, Stopped
from yoke_settings import settings_text


@dataclass
class State:
    conversation: Conversation
    unrecorded: list[Message]
    """Earlier messages, which go into the transcript together with the next one."""
    open_calls: list[Call] = field(default_factory=list)
    records_billed: int = 0


def start(agent: LLMAgent | LLMSoloAgent, name: str, history: list[Message]) -> State:
    folder = DATA_DIR.resolve() / "yoke" / f"{name}-{uuid4().hex[:8]}"
    settings = settings_text(agent.llm, agent.system_prompt, agent.tools, agent.llm_args)
    return State(Conversation(folder, settings), history)


def hear(state: State, message: Message | None) -> None:
    """Records the user's message, or the results of the open calls."""
    if isinstance(message, MultiToolMessage):
        messages = message.tool_messages
    else:
        messages = [] if message is None else [message]
    if state.open_calls:
        for call, result in zip(state.open_calls, messages, strict=True):
            state.conversation.add_result(call, result.content or "(no output)", result.error)
    else:
        state.conversation.add_messages(to_litellm_messages(state.unrecorded + messages))
    state.open_calls = []
    state.unrecorded = []


def say(state: State, text: str) -> AssistantMessage:
    return AssistantMessage(role="assistant", content=text, **bill(state))


def propose(state: State, calls: list[Call]) -> AssistantMessage:
    """τ³ allows no text beside calls, so any such text stays in the transcript only."""
    state.open_calls = calls
    tool_calls = [
        ToolCall(id=f"{call.step}.{call.index}", name=call.tool, arguments=call.arguments)
        for call in calls
    ]
    return AssistantMessage(role="assistant", tool_calls=tool_calls, **bill(state))


def bill(state: State) -> Json:
    """What was used since the last message. That includes turns whose calls τ³ never saw."""
    records = state.conversation.records()
    metas = [record.get("meta", {}) for record in records[state.records_billed :]]
    state.records_billed = len(records)
    turns = [meta for meta in metas if "usage" in meta]
    is_priced = all("cost" in turn for turn in turns)
    return {
        "cost": sum(turn["cost"] for turn in turns) if is_priced else None,
        "usage": {
            "prompt_tokens": sum(turn["usage"]["input_tokens"] for turn in turns),
            "completion_tokens": sum(turn["usage"]["output_tokens"] for turn in turns),
        },
        "raw_data": {"transcript": str(state.conversation.transcript)},
    }


class YokeAgent(LLMAgent):  # type: ignore[misc]
    """Talks to τ³'s simulated user, under the system text of τ³'s own agent."""

    def get_init_state(self, message_history: list[Message] | None = None) -> State:
        history = list(message_history or [])
        # τ³ opens with a fixed greeting from the agent, but many APIs want the user to speak first.
        if history and isinstance(history[0], AssistantMessage) and not history[0].is_tool_call():
            del history[0]
        return start(self, "dialogue", history)

    def generate_next_message(
        self, message: Message, state: State
    ) -> tuple[AssistantMessage, State]:
        hear(state, message)
        match state.conversation.advance():
            case Calls(calls):
                return propose(state, calls), state
            case Answer(text):
                return say(state, text.strip() or "(no answer)"), state
            case Stopped(reason):
                # As in yoke's chat, the user hears of the stop, and their next message clears it.
                return say(state, f"I had to stop: {reason}."), state


class YokeSoloAgent(LLMSoloAgent):  # type: ignore[misc]
    """Works on a ticket with no user. τ³ accepts only this base class in solo mode."""

    @property
    def system_prompt(self) -> str:
        """τ³'s own text without the ticket, which becomes the user's message."""
        instruction = AGENT_SOLO_INSTRUCTION.format(stop_function_name=self.STOP_FUNCTION_NAME)
        return str(
            SYSTEM_PROMPT.format(agent_instruction=instruction, domain_policy=self.domain_policy)
        )

    def get_init_state(self, message_history: list[Message] | None = None) -> State:
        ticket = UserMessage(role="user", content=self.task.ticket)
        name = re.sub(r"\W+", "-", self.task.id).strip("-")[:100]
        return start(self, name, [ticket, *(message_history or [])])

    def generate_next_message(
        self, message: Message | None, state: State
    ) -> tuple[AssistantMessage, State]:
        hear(state, message)
        match state.conversation.advance():
            case Calls(calls) if all(call.tool != self.STOP_FUNCTION_NAME for call in calls):
                return propose(state, calls), state
            case Calls(calls):
                self.close(state.conversation, calls)
                return say(state, self.STOP_TOKEN), state
            case Answer():
                # τ³'s own agent makes the API force a call. yoke does not, so an answer ends too.
                return say(state, self.STOP_TOKEN), state
            case Stopped(reason):
                # τ³ scores any other text in solo mode as the agent's error.
                return say(state, f"I had to stop: {reason}."), state

    def close(self, conversation: Conversation, calls: list[Call]) -> None:
        """As with τ³'s own agent, calls that come together with `done` are dropped."""
        for call in calls:
            if call.tool == self.STOP_FUNCTION_NAME:
                conversation.add_result(call, "The task has ended.", is_error=False)
            else:
                conversation.add_result(call, "Not run: the task has ended.", is_error=True)
