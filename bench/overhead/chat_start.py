#!/usr/bin/env python3
"""Time each harness's chat from launch until it takes input. See README.md."""

import argparse
import fcntl
import json
import os
import re
import select
import shlex
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Self

from harnesses import CODEX_CONFIG, HARNESSES, HERE, OPENCODE_CONFIG, PEERS
from measure import fill
from mock_model import Json, Mock, Text

SERVERS, SERVER_SECONDS = 3, 5
CASES = {"plain": "no MCP server", "mcp": f"{SERVERS} MCP servers that take {SERVER_SECONDS} s"}
MARKER = "Ж"  # one character, so no redraw can split it, and in no harness's own text
MESSAGE = "Hello"
ROWS, COLUMNS = 40, 120
# What a dark xterm answers. A harness may wait for these before it draws.
QUERIES = {
    rb"\x1b\[6n": rb"\033[1;1R",  # cursor position
    rb"\x1b\[5n": rb"\033[0n",  # status
    rb"\x1b\[0?c": rb"\033[?62;22c",  # device attributes
    rb"\x1b\[>0?c": rb"\033[>41;390;0c",
    rb"\x1b\[>0?q": rb"\033P>|XTerm(390)\033\\",  # version
    rb"\x1b\[(\??\d+)\$p": rb"\033[\1;0$y",  # a mode: not known
    rb"\x1b\[14t": rb"\033[4;%d;%dt" % (ROWS * 16, COLUMNS * 8),  # sizes
    rb"\x1b\[16t": rb"\033[6;16;8t",
    rb"\x1b\[18t": rb"\033[8;%d;%dt" % (ROWS, COLUMNS),
    rb"\x1b\](10|4;\d+);\?(\x07|\x1b\\)": rb"\033]\1;rgb:cccc/cccc/cccc\2",  # colours
    rb"\x1b\]11;\?(\x07|\x1b\\)": rb"\033]11;rgb:0000/0000/0000\1",
}
ANY_QUERY = re.compile(b"|".join(QUERIES))

Servers = dict[str, list[str]]  # name: command


def yoke_files(servers: Servers) -> dict[str, str]:
    tables = (f"[mcp.{name}]\ncommand = {json.dumps(argv)}\n" for name, argv in servers.items())
    return {".config/yoke/yoke.toml": "".join(tables)}


def pi_files(servers: Servers) -> dict[str, str]:
    entries = {name: {"command": argv[0], "args": argv[1:]} for name, argv in servers.items()}
    return {".pi/agent/mcp.json": json.dumps({"mcpServers": entries})}


def codex_files(servers: Servers) -> dict[str, str]:
    trust = f'projects.{json.dumps(os.getcwd())}.trust_level = "trusted"\n'  # or it asks first
    tables = (
        f"[mcp_servers.{name}]\ncommand = {json.dumps(argv[0])}\nargs = {json.dumps(argv[1:])}\n"
        for name, argv in servers.items()
    )
    return {".codex/config.toml": CODEX_CONFIG + trust + "".join(tables)}


def opencode_files(servers: Servers) -> dict[str, str]:
    entries = {name: {"type": "local", "command": argv} for name, argv in servers.items()}
    return {".config/opencode/opencode.json": json.dumps(OPENCODE_CONFIG | {"mcp": entries})}


@dataclass
class Chat:
    """What a chat needs beside the variables and files of its entry in HARNESSES."""

    command: str
    files: Callable[[Servers], dict[str, str]] | None = None  # None if it has no MCP


CHATS = {
    "yoke": Chat("yoke chat -d openai/mock --base-url $URL", yoke_files),
    "pi": Chat("pi --model mock/mock", pi_files),
    "codex": Chat("codex --strict-config --no-daemon", codex_files),
    "opencode": Chat("opencode --pure --model mock/mock", opencode_files),
    "mini": Chat("mini --model openai/mock"),
}


class Terminal:
    """A program on a pseudo-terminal that answers its queries."""

    def __init__(self, argv: list[str], env: dict[str, str]) -> None:
        self.fd, other = os.openpty()
        termios.tcsetwinsize(other, (ROWS, COLUMNS))
        self.output = bytearray()
        self.answered = 0  # where in the output the latest query ended
        streams = [  # opened by name, it becomes the controlling terminal
            (os.POSIX_SPAWN_OPEN, fd, os.ttyname(other), os.O_RDWR, 0) for fd in range(3)
        ]
        self.started = time.monotonic()
        self.pid = os.posix_spawn(argv[0], argv, env, file_actions=streams, setsid=True)
        os.close(other)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        """Hangs up, and gives the program time to release its locks."""
        os.close(self.fd)
        deadline = time.monotonic() + 3
        while not os.waitpid(self.pid, os.WNOHANG)[0] and time.monotonic() < deadline:
            time.sleep(0.01)

    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def failure(self, what: str) -> RuntimeError:
        return RuntimeError(f"{what}; its last output: {bytes(self.output[-1000:])!r}")

    def type(self, keys: str) -> None:
        os.write(self.fd, keys.encode())

    def read(self, seconds: float) -> None:
        if not select.select([self.fd], [], [], seconds)[0]:
            return
        try:
            self.output += os.read(self.fd, 65536)
        except OSError:
            raise self.failure("it exited") from None
        for query in ANY_QUERY.finditer(self.output, self.answered):
            self.answered = query.end()
            for pattern, answer in QUERIES.items():
                if match := re.fullmatch(pattern, query[0]):
                    os.write(self.fd, match.expand(answer))

    def wait(self, seconds: float, done: Callable[[], bool] = lambda: False) -> bool:
        deadline = time.monotonic() + seconds
        while not done() and time.monotonic() < deadline:
            self.read(0.01)
        return done()

    def is_raw(self) -> bool:
        return not termios.tcgetattr(self.fd)[3] & (termios.ICANON | termios.ECHO)

    def time_to_input(self, timeout: float) -> float:
        """Types the marker again and again in raw mode, since a program may discard early keys."""
        due, since = 0.0, 0
        while (now := self.elapsed()) < timeout:
            if not self.is_raw():
                since = len(self.output)  # a marker up to here may be the kernel's echo
            elif MARKER.encode() in self.output[since:]:
                return now
            elif now >= due:
                self.type(MARKER)
                due = now + max(0.001, now / 50)
            self.read(max(0.0005, now / 200))
        raise self.failure(f"it took no input in {timeout:g} s")


def first_request_bytes(terminal: Terminal, server: Mock, timeout: float) -> int:
    for keys in "\x15", MESSAGE, "\r":  # Ctrl-U; with pauses, or it would pass for a paste
        terminal.wait(0.3)
        terminal.type(keys)
    if not terminal.wait(timeout, lambda: bool(server.requests)):
        raise terminal.failure(f"it sent no request in {timeout:g} s")
    text = json.dumps(server.requests[0].body, ensure_ascii=False)
    if MESSAGE not in text or MARKER in text:
        raise terminal.failure("the first request does not hold the message as it was typed")
    return server.requests[0].size


def search_path(args: argparse.Namespace) -> str:
    peers = f"{args.peers}/node_modules/.bin:{args.peers}/venv/bin:" if args.peers else ""
    return f"{peers}/usr/local/bin:/usr/bin:/bin"


def find_program(name: str, args: argparse.Namespace) -> str | None:
    return shutil.which(args.yoke if name == "yoke" else name, path=search_path(args))


def launch(name: str, case: str, args: argparse.Namespace, scratch: Path) -> Json:
    """One launch. This is process 1 of new namespaces, so whatever it starts ends with it."""
    if os.getpid() != 1:
        raise RuntimeError("refusing to run outside the namespaces")
    with socket.socket() as s:  # SIOCSIFFLAGS: bring lo up
        fcntl.ioctl(s, 0x8914, struct.pack("16sH22x", b"lo", 1))
    harness, chat = HARNESSES[name], CHATS[name]
    if not (program := find_program(name, args)):
        raise RuntimeError(f"cannot find {name}")
    home, workspace, tmp = (scratch / part for part in ("home", "work", "tmp"))
    for folder in home, workspace, tmp:
        folder.mkdir(parents=True, exist_ok=True)
    os.chdir(workspace)
    # A new folder makes the servers' commands new, so no cached tool list stands in for them.
    begun = Path(tempfile.mkdtemp(dir=scratch))
    slow = [sys.executable, "-IS", str(HERE / "slow_mcp.py"), str(SERVER_SECONDS)]
    count = SERVERS if case == "mcp" else 0
    servers = {f"slow{n}": [*slow, str(begun / str(n))] for n in range(count)}
    with Mock(lambda number, body: Text("done")) as server:
        for file, text in (harness.files | (chat.files(servers) if chat.files else {})).items():
            (home / file).parent.mkdir(parents=True, exist_ok=True)
            (home / file).write_text(fill(text, server, 0))
        env = {
            "PATH": search_path(args),
            "HOME": str(home),
            "TMPDIR": str(tmp),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
            "OPENAI_BASE_URL": server.url,
            "OPENAI_API_KEY": "x",
            **harness.env,
        }
        options = shlex.split(fill(chat.command, server, 0))[1:]
        with Terminal([program, *options], env) as terminal:
            seconds = terminal.time_to_input(args.timeout)
            if case == "request":
                return {"bytes": first_request_bytes(terminal, server, args.timeout)}
            terminal.wait(3 if case == "warm-up" else 0.3)  # also shows that it stays up
            terminal.wait(10, lambda: len(os.listdir(begun)) == count)
            return {"seconds": seconds, "servers": len(os.listdir(begun))}


def launch_isolated(name: str, case: str, scratch: str) -> Json:
    unshare = ["unshare", "-rn", "--pid", "--mount-proc", "--kill-child"]
    inside = ["--inside", name, case, f"{scratch}/{name}"]
    done = subprocess.run(
        [*unshare, sys.executable, __file__, *inside, *sys.argv[1:]],
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        print(f"{name}, {case}: {done.stderr.strip()}", file=sys.stderr)
        return {"error": done.stderr.strip()}
    return dict(json.loads(done.stdout))


def print_table(rows: dict[str, list[Json]]) -> None:
    print("harness   median_ms     min_ms     max_ms  servers")
    medians = {}
    for name, runs in rows.items():
        if any("error" in run for run in runs):
            print(f"{name:8}  failed")
            continue
        times = [run["seconds"] * 1000 for run in runs]
        medians[name] = median(times)
        cells = (f"{ms:9.1f}" for ms in (medians[name], min(times), max(times)))
        print(f"{name:8}", *cells, f"{min(run['servers'] for run in runs):7}", sep="  ")
    if "yoke" in medians and (peers := medians.keys() & PEERS.keys()):
        best = min(peers, key=lambda name: medians[name])
        print(f"yoke / best peer ({best}): {medians['yoke'] / medians[best]:.4f}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "yoke",
        nargs="?",
        type=os.path.abspath,
        default=str(HERE.parents[1] / "target/release/yoke"),
        help="the binary (target/release/yoke)",
    )
    parser.add_argument(
        "--peers", type=os.path.abspath, metavar="DIR", help="from install-peers.sh"
    )
    parser.add_argument(
        "--only", action="append", choices=CHATS, help="measure just this one; may be repeated"
    )
    parser.add_argument("--runs", type=int, default=7, help="timed launches per row (7)")
    parser.add_argument("--timeout", type=float, default=60, help="seconds per launch (60)")
    parser.add_argument("--inside", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    for name in args.only or ["yoke"]:
        if not find_program(name, args):
            hint = f"no program at {args.yoke}" if name == "yoke" else "peers need --peers DIR"
            parser.error(f"cannot find {name} ({hint})")
    return args


def main() -> int | str:
    args = parse_arguments()
    if args.inside:
        name, case, folder = args.inside
        try:
            print(json.dumps(launch(name, case, args, Path(folder))))
        except (RuntimeError, OSError) as error:
            return str(error)
        return 0
    wanted = [name for name in CHATS if name in (args.only or CHATS)]
    names = [name for name in wanted if find_program(name, args)]
    if absent := [name for name in wanted if name not in names]:
        print("not installed:", ", ".join(absent), end="\n\n")
    tables: dict[str, dict[str, list[Json]]] = {
        case: {name: [] for name in names if case == "plain" or CHATS[name].files} for case in CASES
    }
    with tempfile.TemporaryDirectory(prefix="chat-start-") as scratch:
        results = [launch_isolated(name, "warm-up", scratch) for name in names]
        for _ in range(args.runs):  # interleaved, so drift falls on all
            for case, rows in tables.items():
                for name, runs in rows.items():
                    runs.append(launch_isolated(name, case, scratch))
                    results.append(runs[-1])
        for case, rows in tables.items():
            print(f"{CASES[case]}, runs: {args.runs}")
            print_table(rows)
            print()
        if "yoke" in names:
            results.append(launch_isolated("yoke", "request", scratch))
            print("bytes in yoke's first request:", results[-1].get("bytes", "failed"))
    return int(any("error" in result for result in results))


if __name__ == "__main__":
    sys.exit(main())
