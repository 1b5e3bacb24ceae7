"""Runs the binary in a scratch home, and serves HTTP on loopback. The benchmarks use it too."""

import json
import os
import ssl
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]
WEATHER = ROOT / "examples/weather/yoke.toml"
QUESTION = "What is the weather in Banja Luka today? I need the temperature in celsius."


class Yoke:
    """The binary, with none of the user's settings, keys or proxies."""

    def __init__(self, binary: str | Path, folder: Path) -> None:
        self.binary = Path(binary).resolve(strict=True)
        self.folder = folder
        self.work = folder / "work"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder / "home")}
        for kind in ("CONFIG", "CACHE", "STATE", "DATA"):
            self.env[f"XDG_{kind}_HOME"] = str(folder / kind.lower())
        self.work.mkdir()
        (folder / "home").mkdir()

    def attempt(
        self, *args: object, stdin: str | None = None, cwd: Path | None = None
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.binary, *map(str, args)],
            input=stdin,
            stdin=subprocess.DEVNULL if stdin is None else None,
            cwd=cwd or self.work,
            env=self.env,
            capture_output=True,
            encoding="utf-8",
            timeout=600,
            check=False,
        )

    def __call__(self, *args: object, stdin: str | None = None, cwd: Path | None = None) -> str:
        """The stdout of a command that must succeed."""
        done = self.attempt(*args, stdin=stdin, cwd=cwd)
        if done.returncode != 0:
            raise RuntimeError(f"yoke {args[0]} exited with {done.returncode}: {done.stderr}")
        return done.stdout

    def file(self, name: str, text: str) -> Path:
        """Writes a file outside the workspace."""
        path = self.folder / name
        path.write_text(text, encoding="utf-8")
        return path


@contextmanager
def scratch(binary: str | Path) -> Iterator[Yoke]:
    with TemporaryDirectory(prefix="yoke-") as folder:
        yield Yoke(binary, Path(folder).resolve())


def text(words: str) -> Json:
    return {"text": {"text": words}}


def call(call_id: str, name: str, arguments: Json) -> Json:
    return {"functionCall": {"id": call_id, "name": name, "argumentsJson": json.dumps(arguments)}}


def result(call_id: str, words: str) -> Json:
    return {"functionResult": {"callId": call_id, "content": [text(words)]}}


def message(role: str, *parts: Json) -> Json:
    return {"role": f"CHAT_ROLE_{role.upper()}", "content": list(parts)}


def jsonl(records: Iterable[Json]) -> str:
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


def read_records(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def parts_of(records: Iterable[Json], kind: str) -> list[Json]:
    """Every `functionCall`, `functionResult` or `text` in the messages."""
    messages = (record for record in records if "role" in record)
    return [part[kind] for record in messages for part in record["content"] if kind in part]


@dataclass(frozen=True)
class Request:
    path: str
    headers: Message
    body: bytes


@dataclass(frozen=True)
class Reply:
    body: bytes
    content_type: str = "application/json"
    status: int = 200


def sse(events: Iterable[Mapping[str, object] | str]) -> Reply:
    """Server-sent events. A string is sent as it is."""

    def frame(event: Mapping[str, object] | str) -> str:
        if isinstance(event, str):
            return f"{event}\n\n"
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n"

    return Reply("".join(map(frame, events)).encode(), "text/event-stream")


@contextmanager
def serving(answer: Callable[[Request], Reply], tls: ssl.SSLContext | None = None) -> Iterator[str]:
    """Answers POSTs on a free loopback port, and yields the URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["content-length"]))
            reply = answer(Request(self.path, self.headers, body))
            self.send_response(reply.status)
            self.send_header("content-type", reply.content_type)
            self.send_header("transfer-encoding", "chunked")
            self.end_headers()
            # An odd size, so that chunks end in the middle of events.
            pieces = [reply.body[at : at + 61] for at in range(0, len(reply.body), 61)] + [b""]
            self.wfile.write(b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces))

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
