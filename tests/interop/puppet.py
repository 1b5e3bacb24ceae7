"""A model that streams only what a test hands it."""

import json
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import Json
from scripted import PATIENCE


class Puppet:
    """Chat Completions, one piece at a time, so that a test can act in the middle of a reply."""

    def __init__(self) -> None:
        self.url = ""
        self.requests: queue.Queue[tuple[Json, queue.Queue[Json]]] = queue.Queue()
        self.reply: queue.Queue[Json] = queue.Queue()

    def asked(self) -> list[Json]:
        """Waits for the next request, and gives its messages."""
        request, self.reply = self.requests.get(timeout=PATIENCE)
        return list(request["messages"])

    def say(self, text: str) -> None:
        self.reply.put({"delta": {"content": text}})

    def finish(self, text: str = "") -> None:
        self.reply.put({"delta": {"content": text}, "finish_reason": "stop"})

    def call(self, name: str, **arguments: object) -> None:
        function = {"name": name, "arguments": json.dumps(arguments)}
        calls = [{"index": 0, "id": "c", "type": "function", "function": function}]
        self.reply.put({"delta": {"tool_calls": calls}, "finish_reason": "tool_calls"})


@contextmanager
def puppet() -> Iterator[Puppet]:
    model = Puppet()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            reply: queue.Queue[Json] = queue.Queue()
            body = self.rfile.read(int(self.headers["content-length"]))
            model.requests.put((json.loads(body), reply))
            usage = {"prompt_tokens": 1000, "completion_tokens": 200}
            with suppress(ConnectionError, queue.Empty):
                self.send_response(200)
                self.send_header("content-type", "text/event-stream")
                self.end_headers()
                choice: Json = {}
                while "finish_reason" not in choice:
                    choice = reply.get(timeout=PATIENCE * 2)
                    event = json.dumps({"choices": [choice], "usage": usage})
                    self.wfile.write(f"data: {event}\n\n".encode())
                self.wfile.write(b"data: [DONE]\n\n")

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        model.url = f"http://127.0.0.1:{server.server_port}/v1"
        try:
            yield model
        finally:
            server.shutdown()
