#!/usr/bin/env python3
"""Prints an MCP server's tool list as {"tools": [...]}. Calls no tool."""

import argparse
import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO, Any

Json = dict[str, Any]

HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "list-tools", "version": "1"},
}


class Connection:
    """JSON-RPC over a server's stdin and stdout, one request at a time."""

    def __init__(self, writer: IO[bytes], reader: IO[bytes]) -> None:
        self.writer = writer
        self.reader = reader
        self.last_id = 0

    def send(self, message: Json) -> None:
        self.writer.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.writer.flush()

    def ask(self, method: str, params: Json) -> Json:
        self.last_id += 1
        self.send({"id": self.last_id, "method": method, "params": params})
        for line in self.reader:
            try:
                message = json.loads(line)
            except ValueError:
                continue  # Some servers log to stdout.
            if not isinstance(message, dict) or "method" in message:
                continue
            if message.get("id") == self.last_id:
                if "error" in message:
                    sys.exit(f"{method} failed: {message['error']}")
                return dict(message["result"])
        sys.exit(f"the server exited or timed out before it answered {method}")

    def tools(self) -> list[Json]:
        self.ask("initialize", HELLO)
        self.send({"method": "notifications/initialized"})
        tools: list[Json] = []
        params: Json = {}
        while True:
            page = self.ask("tools/list", params)
            tools += page["tools"]
            if not page.get("nextCursor"):
                return tools
            params = {"cursor": page["nextCursor"]}


def from_server(command: list[str], timeout: float) -> list[Json]:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True) as server:
        assert server.stdin and server.stdout

        def stop() -> None:
            # The whole group, since a launcher such as npx runs the server as a child.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)

        deadline = threading.Timer(timeout, stop)
        deadline.start()
        try:
            return Connection(server.stdin, server.stdout).tools()
        finally:
            deadline.cancel()
            stop()


def from_snapshots(folder: Path) -> list[Json]:
    """Of two snapshots of one tool, keeps the plain one: a variant's file name has a suffix."""
    tools: dict[str, Json] = {}
    for path in sorted(folder.glob("*.snap"), key=lambda path: path.stem):
        tool = json.loads(path.read_bytes())
        tools.setdefault(tool["name"], tool)
    if not tools:
        sys.exit(f"{folder} has no .snap files")
    return list(tools.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--timeout", type=float, default=120, help="seconds (default: 120)")
    parser.add_argument("source", help="a stdio server's program, or a folder of .snap files")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed to the program")
    args = parser.parse_args()
    try:
        if Path(args.source).is_dir():
            tools = from_snapshots(Path(args.source))
        else:
            tools = from_server([args.source, *args.arguments], args.timeout)
    except (OSError, ValueError) as error:
        sys.exit(f"cannot list the tools of {args.source}: {error}")
    print(json.dumps({"tools": tools}, indent=1))


if __name__ == "__main__":
    main()
