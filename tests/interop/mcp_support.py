"""Sets up scripted MCP servers and scripted models, and reads what they saw."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from harness import Json, Yoke, call, jsonl, message, parts_of, read_records, text

HERE = Path(__file__).parent
PACKAGES = HERE / "node_modules/@modelcontextprotocol"


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("it never happened")
        time.sleep(0.01)


def is_alive(pid: int) -> bool:
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, check=False)
    return state.stdout.strip()[:1] not in (b"", b"Z")


def own_settings(yoke: Yoke, lines: str) -> None:
    """Adds to the user's own settings, which every command reads."""
    path = yoke.folder / "config/yoke/yoke.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(lines + "\n")


def add_server(yoke: Yoke, name: str, command: list[str], keys: str = "") -> None:
    own_settings(yoke, f"[mcp.{json.dumps(name)}]\ncommand = {json.dumps(command)}\n{keys}")


class Scripted:
    """One `mcp_server.py`, with the options that it describes."""

    def __init__(self, yoke: Yoke, name: str = "cafe", **options: object) -> None:
        self.yoke, self.name, self.ledger = yoke, name, yoke.folder / f"{name}.jsonl"
        words = json.dumps({"ledger": str(self.ledger), **options})
        self.command = [sys.executable, "-S", str(HERE / "mcp_server.py"), words]

    def add(self, keys: str = "") -> "Scripted":
        add_server(self.yoke, self.name, self.command, keys)
        return self

    def seen(self, method: str) -> list[Json]:
        entries = read_records(self.ledger) if self.ledger.exists() else []
        return [entry for entry in entries if entry.get("method") == method]

    def called(self) -> list[str]:
        return [request["params"]["name"] for request in self.seen("tools/call")]

    def wait_until_gone(self) -> None:
        pids = [pid for start in self.seen("start") for pid in start["pids"]]
        if not pids:
            raise RuntimeError("it never started")
        wait_until(lambda: not any(map(is_alive, pids)))


def listed(yoke: Yoke, *flags: object) -> dict[str, Json]:
    """The tools of MCP servers, by name."""
    tools = json.loads(yoke("tools", "list", "--json", *flags))
    return {tool["name"]: tool for tool in tools if tool["server"]}


def called(yoke: Yoke, *args: object) -> Json:
    """The result of one call, with no question asked."""
    done = yoke.attempt("tools", "call", "--json", "--autonomy", "alone", *args)
    if not done.stdout:
        raise RuntimeError(done.stderr)
    outcome: Json = json.loads(done.stdout)
    return outcome


def model(yoke: Yoke, *steps: str | list[tuple[str, Json]]) -> list[str]:
    """The flags for a model that plays these steps: each an answer, or calls."""

    def parts(number: int, step: str | list[tuple[str, Json]]) -> list[Json]:
        if isinstance(step, str):
            return [text(step)]
        return [call(f"c{number}_{index}", *one) for index, one in enumerate(step)]

    turns = (message("assistant", *parts(*step)) for step in enumerate(steps))
    return ["-d", f"fixture/{yoke.file('model.jsonl', jsonl(turns))}"]


def results(transcript: Path) -> list[str]:
    parts = parts_of(read_records(transcript), "functionResult")
    return [part["content"][0]["text"]["text"] for part in parts]
