#!/usr/bin/env python3
"""A scripted model server on loopback: OpenAI Chat Completions and Responses.

A script is a function (request number from 0, parsed body) -> Text or Call:

    with Mock(steps(10)) as server:
        ...  # point a harness at server.url, then read server.requests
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
            if "description" in tool.get("parameters", {}).get("required", []):
                arguments["description"] = "Print a line"
            return Call(tool["name"], arguments)
    return None


def steps(count: int, finish: str | None = None) -> Script:
    """Run `echo step-K` for K = 1..count, then answer with text (or run `finish`).

    A request with no shell tool, such as one for a title, gets text and uses no step.
    """
    commands = [f"echo step-{k}" for k in range(1, count + 1)] + ([finish] if finish else [])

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
    return whole, [f"event: {e['type']}\ndata: {json.dumps(e)}" for e in events]


APIS = {"/v1/chat/completions": chat, "/v1/responses": responses}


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
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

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
