"""A model behind a loopback OpenAI endpoint, for tests that must see the requests themselves."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from harness import Json, Reply, Request, Yoke, serving, sse
from plays import Call

TOKENS_A_TURN = 100


@contextmanager
def chat_model(yoke: Yoke, decide: Callable[[Json], str | list[Call]]) -> Iterator[list[bytes]]:
    """`decide` turns a request into an answer or calls. Yields the bodies as they come."""
    bodies: list[bytes] = []

    def answer(request: Request) -> Reply:
        bodies.append(request.body)
        turn = decide(json.loads(request.body))
        if isinstance(turn, str):
            choice: Json = {"delta": {"content": turn}, "finish_reason": "stop"}
        else:
            functions = ({"name": name, "arguments": json.dumps(given)} for name, given in turn)
            calls = [
                {"index": place, "id": f"c{place}", "type": "function", "function": function}
                for place, function in enumerate(functions)
            ]
            choice = {"delta": {"tool_calls": calls}, "finish_reason": "tool_calls"}
        usage = {"prompt_tokens": TOKENS_A_TURN - 1, "completion_tokens": 1}
        return sse([{"choices": [{"index": 0, **choice}], "usage": usage}, "data: [DONE]"])

    with serving(answer) as url:
        yoke.env.update(YOKE_DEVICE="openai/mock", OPENAI_BASE_URL=url)
        yield bodies


def turns_taken(request: Json) -> int:
    return sum(message["role"] == "assistant" for message in request["messages"])
