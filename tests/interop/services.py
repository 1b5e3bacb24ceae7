"""Strict stand-ins for the model APIs: each plays a script, and refuses what its service refuses.

The rules come from the vendors' SDKs, documentation and issue threads, not from live servers.
"""

import base64
import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from email.message import Message
from typing import Any, ClassVar

import ollama
from anthropic.types import message_create_params as anthropic_params
from google.genai import types as gemini_types
from harness import Json, Reply, Request, jsonl, serving, sse
from ollama._types import ChatRequest
from openai.types import completion_create_params as completion_params
from openai.types.chat import completion_create_params as chat_params
from openai.types.responses import response_create_params as response_params
from sdk_types import Rejected, check_model, check_type, require

KEY = "key-of-the-mock"
INPUT, CACHED, OUTPUT, THINKING = 120, 80, 30, 12
PLAIN_NAME = r"[A-Za-z0-9_-]{1,64}"


@dataclass(frozen=True)
class Turn:
    """What the model does: call tools, each a name and arguments, or answer."""

    text: str = ""
    calls: list[tuple[str, Json]] = field(default_factory=list)
    thought: str = "Let me think about 59 °F."


def pieces(text: str) -> list[str]:
    return [text[at : at + 7] for at in range(0, len(text), 7)]


def objects_in(value: Any) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from objects_in(item)


def require_pattern(pattern: str, value: str) -> None:
    require(re.fullmatch(pattern, value), f"{value!r} does not match {pattern}")


def require_unique(ids: list[str]) -> None:
    require(len(ids) == len(set(ids)), "an id is used twice")


def require_no_references(schema: Any) -> None:
    require(not any("$ref" in node for node in objects_in(schema)), "$ref is not followed")


class Service(ABC):
    driver: ClassVar[str]
    path: ClassVar[str]
    base_path: ClassVar[str] = ""
    key_variable: ClassVar[str] = "OPENAI_API_KEY"
    # The request's field that grows.
    history: ClassVar[str] = "messages"

    def __init__(self) -> None:
        self.url = ""
        self.script: deque[Turn] = deque()
        self.requests: list[Request] = []
        self.rejections: list[str] = []
        # The opaque values that a client must send back.
        self.signatures: list[str] = []

    @abstractmethod
    def check(self, body: Json, headers: Message) -> None:
        """Raises `Rejected` for a request that the real service refuses."""

    @abstractmethod
    def stream(self, turn: Turn, body: Json) -> Reply: ...

    def is_authorised(self, headers: Message) -> bool:
        return headers["authorization"] == f"Bearer {KEY}"

    def answer(self, request: Request) -> Reply:
        status = 401
        try:
            require(self.is_authorised(request.headers), "the key is wrong")
            status = 400
            require(request.path == self.base_path + self.path, f"no route {request.path}")
            require(request.headers.get_content_type() == "application/json", "not JSON")
            self.check(json.loads(request.body), request.headers)
            require(self.script, "the script has ended")
        except Rejected as complaint:
            self.rejections.append(str(complaint))
            error = {"type": "invalid_request_error", "message": str(complaint)}
            return Reply(json.dumps({"error": error}).encode(), status=status)
        self.requests.append(request)
        return self.stream(self.script.popleft(), json.loads(request.body))

    @contextmanager
    def running(self) -> Iterator[None]:
        with serving(self.answer) as origin:
            self.url = origin + self.base_path
            yield

    @property
    def flags(self) -> list[str]:
        return ["-d", f"{self.driver}/m", "--base-url", self.url]

    @property
    def bodies(self) -> list[Json]:
        return [json.loads(request.body) for request in self.requests]

    def sign(self, *covered: object) -> str:
        self.signatures.append(self.signature_of(*covered))
        return self.signatures[-1]

    def signature_of(self, *covered: object) -> str:
        digest = hashlib.sha256(json.dumps([self.driver, covered], sort_keys=True).encode())
        return base64.b64encode(digest.digest()).decode()

    def call_id(self, index: int) -> str:
        return f"call_{self.driver}_{len(self.requests)}_{index}"


class Chat(Service):
    driver = "openai"
    base_path = "/v1"
    path = "/chat/completions"
    id_pattern: ClassVar[str] = r".{1,40}"
    refused_fields: ClassVar[tuple[str, ...]] = ("max_tokens", "n")
    # Fields that a server has beyond OpenAI's, on the request and on an assistant's message.
    own_fields: ClassVar[tuple[str, ...]] = ()
    echo_field: ClassVar[str | None] = None
    thought_field: ClassVar[str | None] = None

    def check(self, body: Json, headers: Message) -> None:
        require(not body.keys() & self.refused_fields, f"{self.refused_fields} are refused")
        standard = {key: deepcopy(body[key]) for key in body if key not in self.own_fields}
        for message in standard.get("messages", []):
            if message.get("role") == "assistant":
                message.pop(self.echo_field, None)
        check_type(standard, chat_params.CompletionCreateParamsStreaming)
        require(1 <= len(body.get("tools", [None])) <= 128, "there must be 1 to 128 tools")
        for tool in body.get("tools", []):
            require_pattern(PLAIN_NAME, tool["function"]["name"])
        ids: list[str] = []
        unanswered: list[str] = []
        for message in body["messages"]:
            if message["role"] == "tool":
                require(message["tool_call_id"] in unanswered, "a result has no call")
                unanswered.remove(message["tool_call_id"])
                continue
            require(not unanswered, "a call has no result")
            calls = message.get("tool_calls")
            require(calls != [], "tool_calls is empty")
            require(calls or message.get("content") is not None, "a message is empty")
            for call in calls or []:
                require_pattern(self.id_pattern, call["id"])
                require_pattern(PLAIN_NAME, call["function"]["name"])
                unanswered.append(call["id"])
            ids += unanswered
        require(not unanswered, "a call has no result")
        require_unique(ids)

    def chunk(self, **fields: object) -> Json:
        return {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", **fields}

    def thinking(self, turn: Turn) -> list[Json]:
        name = self.thought_field
        return [{name: piece} for piece in pieces(turn.thought)] if name else []

    def usage(self) -> Json:
        return {
            "prompt_tokens": INPUT,
            "completion_tokens": OUTPUT,
            "total_tokens": INPUT + OUTPUT,
            "prompt_tokens_details": {"cached_tokens": CACHED},
            "completion_tokens_details": {"reasoning_tokens": THINKING},
        }

    def ending(self, body: Json) -> list[Json]:
        is_asked = body.get("stream_options", {}).get("include_usage")
        return [self.chunk(choices=[], usage=self.usage())] if is_asked else []

    def stream(self, turn: Turn, body: Json) -> Reply:
        deltas: list[Json] = [{"role": "assistant"}, *self.thinking(turn)]
        deltas += [{"content": piece} for piece in pieces(turn.text)]
        for index, (name, arguments) in enumerate(turn.calls):
            function = {"name": name, "arguments": ""}
            calls: list[Json] = [
                {"id": self.call_id(index), "type": "function", "function": function},
                *({"function": {"arguments": piece}} for piece in pieces(json.dumps(arguments))),
            ]
            deltas += [{"tool_calls": [{"index": index, **call}]} for call in calls]
        choices: list[Json] = [{"delta": delta, "finish_reason": None} for delta in deltas]
        choices.append({"delta": {}, "finish_reason": "tool_calls" if turn.calls else "stop"})
        chunks = [self.chunk(choices=[{"index": 0, **choice}]) for choice in choices]
        return sse([": PROCESSING", *chunks, *self.ending(body), "data: [DONE]"])


class Mistral(Chat):
    driver = "mistral"
    key_variable = "MISTRAL_API_KEY"
    id_pattern = r"[A-Za-z0-9]{9}"
    refused_fields = ("stream_options", "max_completion_tokens", "seed")
    own_fields = ("random_seed",)

    def check(self, body: Json, headers: Message) -> None:
        super().check(body, headers)
        roles = " ".join(message["role"] for message in body["messages"])
        require("tool user" not in roles, "a user message follows a result")

    def call_id(self, index: int) -> str:
        return f"Mi{len(self.requests):05}{index:02}"

    def ending(self, body: Json) -> list[Json]:
        return [self.chunk(choices=[], usage=self.usage())]


class DeepSeek(Chat):
    driver = "deepseek"
    key_variable = "DEEPSEEK_API_KEY"
    refused_fields = ("tool_choice",)
    own_fields = ("thinking",)
    echo_field = thought_field = "reasoning_content"

    def check(self, body: Json, headers: Message) -> None:
        super().check(body, headers)
        for message in body["messages"]:
            is_echoed = isinstance(message.get("reasoning_content"), str)
            require(is_echoed or "tool_calls" not in message, "reasoning_content must be echoed")


class Groq(Chat):
    driver = "groq"
    key_variable = "GROQ_API_KEY"
    refused_fields = ("logprobs",)
    thought_field = "reasoning"

    def ending(self, body: Json) -> list[Json]:
        return [self.chunk(choices=[], x_groq={"usage": self.usage()})]


class OpenRouter(Chat):
    driver = "openrouter"
    key_variable = "OPENROUTER_API_KEY"
    refused_fields = ()
    echo_field = "reasoning_details"

    def check(self, body: Json, headers: Message) -> None:
        super().check(body, headers)
        for message in body["messages"]:
            for block in message.get("reasoning_details", []):
                signature = self.signature_of(block.get("text"))
                require(block.get("signature") == signature, "a reasoning block was changed")

    def thinking(self, turn: Turn) -> list[Json]:
        block = {"type": "reasoning.text", "index": 0}
        return [
            *(
                {"reasoning": piece, "reasoning_details": [{**block, "text": piece}]}
                for piece in pieces(turn.thought)
            ),
            {"reasoning_details": [{**block, "signature": self.sign(turn.thought)}]},
        ]


class Completions(Chat):
    """A base model, which writes its calls as ReAct text."""

    driver = "completions"
    path = "/completions"
    history = "prompt"

    def check(self, body: Json, headers: Message) -> None:
        check_type(body, completion_params.CompletionCreateParamsStreaming)
        require(len(body.get("stop", [])) <= 4, "more than 4 stop strings")

    def stream(self, turn: Turn, body: Json) -> Reply:
        name, arguments = turn.calls[0] if turn.calls else ("finish", {"answer": turn.text})
        action = f"{name}[{', '.join(map(str, arguments.values()))}]"
        has_tools = "Action:" in body["prompt"]
        written = f"Thought: {turn.thought}\nAction: {action}" if has_tools else turn.text
        choices: list[Json] = [{"text": piece, "finish_reason": None} for piece in pieces(written)]
        choices.append({"text": "", "finish_reason": "stop"})
        chunks = [
            self.chunk(object="text_completion", choices=[{"index": 0, **choice}])
            for choice in choices
        ]
        return sse([*chunks, *self.ending(body), "data: [DONE]"])


class Responses(Service):
    driver = "responses"
    base_path = "/v1"
    path = "/responses"
    history = "input"

    def check(self, body: Json, headers: Message) -> None:
        check_type(body, response_params.ResponseCreateParamsStreaming)
        for tool in body.get("tools", []):
            require_pattern(PLAIN_NAME, tool["name"])
        items: list[Json] = body["input"]
        ids: list[str] = []
        unanswered: list[str] = []
        for item, following in zip(items, [*items[1:], {}], strict=True):
            if item.get("type") == "function_call":
                require_pattern(PLAIN_NAME, item["name"])
                require_pattern(r".{1,64}", item["call_id"])
                ids.append(item["call_id"])
                unanswered.append(item["call_id"])
            elif item.get("type") == "function_call_output":
                require(item["call_id"] in unanswered, "a result has no call")
                unanswered.remove(item["call_id"])
            elif item.get("type") == "reasoning":
                signature = self.signature_of(item["id"])
                require(item.get("encrypted_content") == signature, "invalid_encrypted_content")
                is_output = following.get("type") == "function_call"
                require(is_output or following.get("role") == "assistant", "reasoning stands alone")
            elif item.get("role") == "assistant" and isinstance(item["content"], list):
                kinds = {part["type"] for part in item["content"]}
                require(kinds <= {"output_text", "refusal"}, "an assistant's part is an input")
        require(not unanswered, "a call has no result")
        require_unique(ids)

    def stream(self, turn: Turn, body: Json) -> Reply:
        response = {"id": "resp", "object": "response", "model": "m", "created_at": 1}
        events: list[Json] = [{"type": "created", "response": {**response, "output": []}}]
        output: list[Json] = []

        def add(item: Json, finished: Json, kind: str, streamed: str) -> None:
            place = {"output_index": len(output), "item_id": item["id"]}
            output.append({**item, **finished})
            events.append({"type": "output_item.added", "item": item, **place})
            place |= {"summary_index": 0, "content_index": 0}
            events.extend({"type": kind, "delta": piece, **place} for piece in pieces(streamed))
            events.append({"type": "output_item.done", "item": output[-1], **place})

        item_id = f"rs_{len(self.requests)}"
        summary = [{"type": "summary_text", "text": turn.thought}]
        add(
            {"type": "reasoning", "id": item_id, "summary": [], "encrypted_content": "partial"},
            {"summary": summary, "encrypted_content": self.sign(item_id)},
            "reasoning_summary_text.delta",
            turn.thought,
        )
        if turn.text:
            phase = "commentary" if turn.calls else "final_answer"
            add(
                {"type": "message", "id": "msg", "role": "assistant", "phase": phase},
                {"content": [{"type": "output_text", "text": turn.text, "annotations": []}]},
                "output_text.delta",
                turn.text,
            )
        for index, (name, arguments) in enumerate(turn.calls):
            item = {"type": "function_call", "id": f"fc_{index}", "name": name, "arguments": ""}
            add(
                {**item, "call_id": self.call_id(index)},
                {"arguments": json.dumps(arguments), "status": "completed"},
                "function_call_arguments.delta",
                json.dumps(arguments),
            )
        response |= {"status": "completed", "output": output}
        response["usage"] = {
            "input_tokens": INPUT,
            "input_tokens_details": {"cached_tokens": CACHED},
            "output_tokens": OUTPUT,
            "output_tokens_details": {"reasoning_tokens": THINKING},
        }
        events.append({"type": "completed", "response": response})
        return sse({**event, "type": f"response.{event['type']}"} for event in events)


class Anthropic(Service):
    driver = "anthropic"
    path = "/v1/messages"
    key_variable = "ANTHROPIC_API_KEY"
    SAMPLING = frozenset({"temperature", "top_p", "top_k"})

    def is_authorised(self, headers: Message) -> bool:
        if headers["anthropic-version"] == "2023-06-01":
            return headers["x-api-key"] == KEY
        return headers["anthropic-version"] == "2026-10-21" and super().is_authorised(headers)

    def check(self, body: Json, headers: Message) -> None:
        # The SDK's types are those of the newer version, which has no sampling settings.
        if headers["anthropic-version"] == "2023-06-01":
            body = {key: value for key, value in body.items() if key not in self.SAMPLING}
        check_type(body, anthropic_params.MessageCreateParamsStreaming)
        require(sum("cache_control" in node for node in objects_in(body)) <= 4, "over 4 markers")
        for tool in body.get("tools", []):
            require_pattern(r"[a-zA-Z0-9_-]{1,128}", tool["name"])
            require(tool["input_schema"].get("type") == "object", "a schema is not an object")
        messages = body["messages"]
        require(messages and messages[-1]["role"] == "user", "the last turn is not the user's")
        ids: list[str] = []
        unanswered: list[str] = []
        for place, message in enumerate(messages):
            require(message["content"], "a message is empty")
            blocks = message["content"] if isinstance(message["content"], list) else []
            results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
            leading = [block.get("tool_use_id") for block in blocks[: len(results)]]
            require(sorted(results) == sorted(unanswered), "calls and results do not pair up")
            require(leading == results, "results must come before text")
            unanswered = [block["id"] for block in blocks if block["type"] == "tool_use"]
            ids += unanswered
            for block in blocks:
                self.check_block(block, self.prefix(body, place))
        require_unique(ids)

    def check_block(self, block: Json, prefix: list[object]) -> None:
        if block["type"] == "text":
            require(block["text"].strip(), "a text block is blank")
        elif block["type"] == "tool_use":
            require_pattern(r"[a-zA-Z0-9_-]+", block["id"])
        elif block["type"] == "tool_result" and isinstance(block.get("content"), list):
            for inner in block["content"]:
                self.check_block(inner, prefix)
        elif block["type"] == "thinking":
            signature = self.signature_of(prefix, block["thinking"])
            require(block["signature"] == signature, "bound to a different conversation")

    @staticmethod
    def prefix(body: Json, turns: int) -> list[object]:
        return [body.get("system"), body.get("tools"), body["messages"][:turns]]

    def stream(self, turn: Turn, body: Json) -> Reply:
        def deltas(kind: str, key: str, text: str) -> list[Json]:
            return [{"type": f"{kind}_delta", key: piece} for piece in pieces(text)]

        signature = self.sign(self.prefix(body, len(body["messages"])), turn.thought)
        thinking = deltas("thinking", "thinking", turn.thought)
        thinking.append({"type": "signature_delta", "signature": signature})
        blocks: list[tuple[Json, list[Json]]] = [
            ({"type": "thinking", "thinking": "", "signature": ""}, thinking)
        ]
        if turn.text:
            blocks.append(({"type": "text", "text": ""}, deltas("text", "text", turn.text)))
        for index, (name, arguments) in enumerate(turn.calls):
            use = {"type": "tool_use", "id": self.call_id(index), "name": name, "input": {}}
            blocks.append((use, deltas("input_json", "partial_json", json.dumps(arguments))))
        usage = {
            "input_tokens": INPUT - CACHED - 10,
            "cache_creation_input_tokens": 10,
            "cache_read_input_tokens": CACHED,
            "output_tokens": 1,
        }
        start = {"id": "msg", "type": "message", "role": "assistant", "model": "m", "content": []}
        events: list[Json] = [
            {"type": "message_start", "message": {**start, "usage": usage}},
            {"type": "ping"},
        ]
        for index, (block, changes) in enumerate(blocks):
            events.append({"type": "content_block_start", "index": index, "content_block": block})
            events += [{"type": "content_block_delta", "index": index, "delta": d} for d in changes]
            events.append({"type": "content_block_stop", "index": index})
        end = {"stop_reason": "tool_use" if turn.calls else "end_turn"}
        events.append({"type": "message_delta", "delta": end, "usage": {"output_tokens": OUTPUT}})
        return sse([*events, {"type": "message_stop"}])


class Gemini(Service):
    driver = "gemini"
    path = "/v1beta/models/m:streamGenerateContent?alt=sse"
    key_variable = "GEMINI_API_KEY"
    history = "contents"
    UNSIGNED = "skip_thought_signature_validator"

    def is_authorised(self, headers: Message) -> bool:
        return headers["x-goog-api-key"] == KEY

    def check(self, body: Json, headers: Message) -> None:
        known = {"contents", "systemInstruction", "tools", "generationConfig"}
        require(body.keys() <= known, f"unknown fields {body.keys() - known}")
        require(body.get("contents"), "contents is empty")
        for content in [*body["contents"], body.get("systemInstruction", {})]:
            check_model(content, gemini_types.Content)
        config = body.get("generationConfig", {})
        check_model(config, gemini_types.GenerationConfig)
        require(not ("tools" in body and "responseMimeType" in config), "JSON mode with tools")
        for tool in body.get("tools", []):
            check_model(tool, gemini_types.Tool)
            for declared in tool["functionDeclarations"]:
                self.check_declaration(declared)
        require(body["contents"][-1].get("role") == "user", "the last turn is not the user's")
        unanswered: list[tuple[str, str | None]] = []
        for content in body["contents"]:
            require(content.get("role") in ("user", "model"), "the role is unknown")
            require(content.get("parts"), "a turn is empty")
            parts = content["parts"]
            require(self.named(parts, "functionResponse") == unanswered, "results do not pair up")
            unanswered = self.named(parts, "functionCall")
            for first in [part for part in parts if "functionCall" in part][:1]:
                require("thoughtSignature" in first, "a call lacks its thought signature")
            for part in parts:
                require(part.get("text") != "" or len(part) > 1, "a text is empty")
                valid = (None, self.UNSIGNED, self.signature_of(part.get("functionCall")))
                require(part.get("thoughtSignature") in valid, "corrupted thought signature")

    @staticmethod
    def check_declaration(declared: Json) -> None:
        require_pattern(r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}", declared["name"])
        require(not {"parameters", "parametersJsonSchema"} <= declared.keys(), "two schemas")
        require_no_references(declared)
        for node in objects_in(declared):
            require(node.get("type") != "array" or "items" in node, "an array lacks items")

    @staticmethod
    def named(parts: Iterable[Json], kind: str) -> list[tuple[str, str | None]]:
        return [(part[kind]["name"], part[kind].get("id")) for part in parts if kind in part]

    def stream(self, turn: Turn, body: Json) -> Reply:
        parts: list[Json] = [{"text": piece, "thought": True} for piece in pieces(turn.thought)]
        parts += [{"text": piece} for piece in pieces(turn.text)]
        calls: list[Json] = [{"functionCall": {"name": n, "args": a}} for n, a in turn.calls]
        signed = calls[0] if calls else parts[-1]
        signed["thoughtSignature"] = self.sign(signed.get("functionCall"))
        events: list[Json] = [
            {"candidates": [{"content": {"role": "model", "parts": [part]}}]}
            for part in parts + calls
        ]
        usage = {
            "promptTokenCount": INPUT,
            "cachedContentTokenCount": CACHED,
            "candidatesTokenCount": OUTPUT - THINKING,
            "thoughtsTokenCount": THINKING,
        }
        return sse([*events, {"candidates": [{"finishReason": "STOP"}], "usageMetadata": usage}])


class Ollama(Service):
    """Also refuses what the real server takes, and then silently loses."""

    driver = "ollama"
    path = "/api/chat"
    key_variable = "OLLAMA_API_KEY"

    def check(self, body: Json, headers: Message) -> None:
        require(body.get("truncate") is False, "old messages would be dropped")
        require("num_ctx" in body.get("options", {}), "the window would be the default")
        # The server has `truncate` and `shift`, and the Python SDK does not.
        apart = ("truncate", "shift", "tools")
        check_model({key: body[key] for key in body if key not in apart}, ChatRequest)
        # The request's type lets any mapping stand for these.
        check_model(body["options"], ollama.Options)
        for tool in body.get("tools", []):
            require_no_references(tool)
            ollama.Tool.model_validate(tool)
        unanswered: deque[str] = deque()
        for message in body["messages"]:
            images = message.get("images", [])
            check_model({**message, "images": [{"value": i} for i in images]}, ollama.Message)
            require(not any(image.startswith("data:") for image in images), "an image is a URL")
            if message["role"] == "tool":
                is_paired = unanswered and unanswered.popleft() == message.get("tool_name")
                require(is_paired, "a result has no call")
            else:
                require(not unanswered, "a call has no result")
                unanswered += (call["function"]["name"] for call in message.get("tool_calls", []))
        require(not unanswered, "a call has no result")

    def stream(self, turn: Turn, body: Json) -> Reply:
        deltas: list[Json] = [{"thinking": piece} for piece in pieces(turn.thought)]
        deltas += [{"content": piece} for piece in pieces(turn.text)]
        deltas += [
            {"tool_calls": [{"function": {"name": n, "arguments": a}}]} for n, a in turn.calls
        ]
        lines: list[Json] = [
            {"model": "m", "message": {"role": "assistant", "content": "", **delta}, "done": False}
            for delta in [*deltas, {}]
        ]
        lines[-1].update(done=True, done_reason="stop", prompt_eval_count=INPUT, eval_count=OUTPUT)
        return Reply(jsonl(lines).encode(), "application/x-ndjson")


DRIVERS: list[type[Service]] = [Chat, Responses, Anthropic, Gemini, Ollama, Completions]
PRESETS: list[type[Service]] = [Mistral, DeepSeek, Groq, OpenRouter]
