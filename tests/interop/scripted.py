"""Scripted models, and waiting for programs that run beside a test."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import Json, Yoke, call, jsonl, message, parts_of, read_records, text

PATIENCE = 30


def use(tool: str, **arguments: object) -> Json:
    return call("c", tool, arguments)


def fixture(yoke: Yoke, *turns: str | Json, name: str = "script") -> str:
    """A device that gives these answers and calls in turn."""
    parts = (text(turn) if isinstance(turn, str) else turn for turn in turns)
    return f"fixture/{yoke.file(name, jsonl(message('assistant', part) for part in parts))}"


def program(yoke: Yoke, reply: str, name: str = "model") -> str:
    """A device whose reply is a Python expression over `heard`, the JSONL that it was sent."""
    source = f"""#!{sys.executable} -S
import json, sys
heard = sys.stdin.read()
part = {reply}
part = {{"text": {{"text": part}}}} if isinstance(part, str) else part
print(json.dumps({{"role": "CHAT_ROLE_ASSISTANT", "content": [part]}}))
"""
    path = yoke.file(name, source)
    path.chmod(0o755)
    return f"program/{path}"


def results(transcript: Path) -> list[str]:
    found = parts_of(read_records(transcript), "functionResult")
    return [result["content"][0]["text"]["text"] for result in found]


def prompts(transcript: Path) -> list[str]:
    """The text of the user's messages."""
    own = (record for record in read_records(transcript) if record.get("role") == "CHAT_ROLE_USER")
    return [part["text"] for part in parts_of(own, "text")]


def on_path(yoke: Yoke) -> None:
    """Lets scripts call the binary as `yoke`."""
    folder = yoke.folder / "bin"
    folder.mkdir()
    (folder / "yoke").symlink_to(yoke.binary)
    yoke.env["PATH"] = f"{folder}:{yoke.env['PATH']}"


def eventually(holds: Callable[[], object], complaint: Callable[[], object] = str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline, complaint()
        time.sleep(0.03)


@contextmanager
def started(yoke: Yoke, *command: object, **options: Any) -> Iterator[subprocess.Popen[str]]:
    """Starts a program in the workspace, and kills it at the end."""
    options = {"stdin": subprocess.DEVNULL, "cwd": yoke.work, "env": yoke.env} | options
    with subprocess.Popen(list(map(str, command)), encoding="utf-8", **options) as process:
        try:
            yield process
        finally:
            process.kill()
