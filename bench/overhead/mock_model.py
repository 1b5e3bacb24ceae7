#!/usr/bin/env python3
"""A scripted model server on loopback: Chat Completions, Responses and Anthropic's Messages.

A script is a function (request number from 0, parsed body) -> Text or Call:

    with Mock(steps(10)) as server:
        ...  # point a harness at server.url, then read server.requests

A client of the Messages API adds `/v1` itself, so it takes server.origin.
"""

import argparse
import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

Json = dict[str, Any]


@dataclass
class Text:
    text: str


@dataclass
class Call:
    name: str
    arguments: Json


Reply = Text | Call
Script = Callable[[int, Json], Reply]


@dataclass
class Request:
    path: str
    raw: bytes
    arrived: float  # time.monotonic() when its last byte was read
    replied: float = 0.0  # time.monotonic() just before the reply was written

    @property
    def size(self) -> int:
        return len(self.raw)

    @property
    def body(self) -> Any:
        return json.loads(self.raw)


SHELL_TOOLS = {"bash": "command", "exec_command": "cmd", "shell_command": "command"}


def shell_call(body: Json, command: str) -> Call | None:
    """A Call that runs `command` with the request's shell tool; None if it offers none."""
    for tool in body.get("tools") or []:
        tool = tool.get("function", tool)
        if key := SHELL_TOOLS.get(tool.get("name")):
            arguments = {key: command}
            schema = tool.get("parameters") or tool.get("input_schema") or {}
            if "description" in schema.get("required", []):
                arguments["description"] = "Print a line"
            return Call(tool["name"], arguments)
    return None


def steps(count: int, finish: str | None = None, command: str = "echo step-{k}") -> Script:
    """Run `command` for k = 1..count, then answer with text (or run `finish`).

    A request with no shell tool, such as one for a title, gets text and uses no step.
    """
    commands = [command.format(k=k) for k in range(1, count + 1)] + ([finish] if finish else [])

    def script(number: int, body: Json) -> Reply:
        if commands and (call := shell_call(body, commands[0])):
            commands.pop(0)
            return call
        return Text("done")

    return script


def chat(number: int, body: Json, reply: Reply) -> tuple[Json, list[str]]:
    """The reply as Chat Completions: (whole object, server-sent events)."""
    if isinstance(reply, Call):
        function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        call = {"id": f"call_{number}", "type": "function", "function": function}
        message: Json = {"role": "assistant", "content": None, "tool_calls": [call]}
        delta, reason = {**message, "tool_calls": [{"index": 0, **call}]}, "tool_calls"
    else:
        message = {"role": "assistant", "content": reply.text}
        delta, reason = message, "stop"
    head = {"id": f"chatcmpl-{number}", "created": int(time.time()), "model": body.get("model")}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    whole = {
        **head,
        "object": "chat.completion",
        "usage": usage,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
    }
    chunks: list[Json] = [
        {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]},
    ]
    if (body.get("stream_options") or {}).get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    head["object"] = "chat.completion.chunk"
    return whole, [f"data: {json.dumps(head | c)}" for c in chunks] + ["data: [DONE]"]


def named_events(events: list[Json]) -> list[str]:
    return [f"event: {e['type']}\ndata: {json.dumps(e)}" for e in events]


def responses(number: int, body: Json, reply: Reply) -> tuple[Json, list[str]]:
    """The reply in the Responses API: (whole object, server-sent events)."""
    if isinstance(reply, Call):
        item: Json = {
            "type": "function_call",
            "id": f"fc_{number}",
            "call_id": f"call_{number}",
            "name": reply.name,
            "arguments": json.dumps(reply.arguments),
        }
    else:
        item = {
            "type": "message",
            "id": f"msg_{number}",
            "role": "assistant",
            "content": [{"type": "output_text", "text": reply.text, "annotations": []}],
        }
    item["status"] = "completed"
    head = {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": int(time.time()),
        "model": body.get("model"),
    }
    whole = {
        **head,
        "status": "completed",
        "output": [item],
        "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2},
    }
    events: list[Json] = [
        {"type": "response.created", "response": {**head, "status": "in_progress", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]
    return whole, named_events(events)


def messages(number: int, body: Json, reply: Reply) -> tuple[Json, list[str]]:
    """The reply in Anthropic's Messages API: (whole object, server-sent events)."""
    if isinstance(reply, Call):
        empty: Json = {"type": "tool_use", "id": f"toolu_{number}", "name": reply.name, "input": {}}
        block, reason = empty | {"input": reply.arguments}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        empty = {"type": "text", "text": ""}
        block, reason = empty | {"text": reply.text}, "end_turn"
        delta = {"type": "text_delta", "text": reply.text}
    opened: Json = {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": body.get("model"),
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }
    stop = {"stop_reason": reason, "stop_sequence": None}
    events: list[Json] = [
        {"type": "message_start", "message": opened},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 1}},
        {"type": "message_stop"},
    ]
    return opened | stop | {"content": [block]}, named_events(events)


APIS = {"/v1/chat/completions": chat, "/v1/responses": responses, "/v1/messages": messages}
# The fields of each API's request that the model reads. The last is the list of messages.
INPUT_FIELDS = {
    "/v1/chat/completions": ("tools", "messages"),
    "/v1/responses": ("tools", "instructions", "input"),
    "/v1/messages": ("tools", "system", "messages"),
}


def model_input(request: Request) -> list[str]:
    """What the model reads, in order, each piece as compact JSON."""
    body = request.body
    *head, history = (body.get(field) for field in INPUT_FIELDS[request.path])
    pieces = [*head, *history]
    return [json.dumps(p, separators=(",", ":"), ensure_ascii=False) for p in pieces if p]


class Handler(BaseHTTPRequestHandler):
    server: "Mock"
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # TCP_NODELAY

    def do_POST(self) -> None:
        if self.path not in APIS:
            return self.send_error(404)
        try:
            request = Request(self.path, self.read_body(), time.monotonic())
            body = request.body
        except ValueError:
            body = None
        if not isinstance(body, dict):
            return self.send_error(400, "The body must be a JSON object")
        with self.server.lock:
            number = len(self.server.requests)
            self.server.requests.append(request)
            reply = self.server.script(number, body)
        whole, events = APIS[self.path](number, body, reply)
        if body.get("stream"):
            kind, data = "text/event-stream", "".join(e + "\n\n" for e in events).encode()
        else:
            kind, data = "application/json", json.dumps(whole).encode()
        head = f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(data)}\r\n\r\n"
        request.replied = time.monotonic()
        self.wfile.write(head.encode() + data)

    def read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        parts = []
        while size := int(self.rfile.readline().split(b";")[0], 16):
            parts.append(self.rfile.read(size + 2)[:size])
        self.rfile.readline()
        return b"".join(parts)

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:  # a harness may exit with its connection open
            pass

    def log_message(self, format: str, *args: object) -> None:
        pass


class Mock(ThreadingHTTPServer):
    def __init__(self, script: Script) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = script
        self.requests: list[Request] = []
        self.lock = threading.Lock()
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"

    def server_bind(self) -> None:  # the inherited one also looks up a host name
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description="Print a base URL and serve the steps script on it."
    )
    parser.add_argument("--steps", type=int, default=10)
    server = Mock(steps(parser.parse_args().steps))
    print(server.url, flush=True)
    try:
        server.serve_forever()
    except KeyboardInterrupt:
        pass
