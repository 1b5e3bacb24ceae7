#!/usr/bin/env python3
"""CPU and memory on input that is far larger than usual. It needs GNU time."""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/interop"))

from harness import Yoke, scratch
from plays import Play, script

CODE = "code_mode = true\ncode.check_types = false\n"
# It lists one tool. When that is called, it sends pings for three seconds and reads no answer.
FLOODING_SERVER = """
import json, sys, time
for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request or "method" not in request:
        continue
    if request["method"] == "tools/call":
        end, number = time.time() + 3, 0
        while time.time() < end:
            number += 1
            print('{"jsonrpc":"2.0","id":%d,"method":"ping"}' % number)
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "flood", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "go", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "over"}]},
    }
    unknown = {"error": {"code": -32601, "message": "no such method"}}
    method = request["method"]
    reply = {"result": results[method]} if method in results else unknown
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""


@dataclass
class Use:
    cpu_seconds: float
    peak_mb: float


def measure(yoke: Yoke, *arguments: object) -> Use:
    """The CPU of a command and its children, and the peak memory of the largest of them."""
    # A child of this script would report the script's memory as its own peak.
    report = yoke.folder / "time"
    command = ["time", "-f", "%U %S %M", "-o", report, yoke.binary, *arguments]
    done = subprocess.run(
        list(map(str, command)),
        cwd=yoke.work,
        env=yoke.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    if done.returncode != 0:
        sys.exit(f"yoke failed, so its figures mean nothing: {done.stderr[-300:]!r}")
    user, system, peak_kib = map(float, report.read_text().split())
    return Use(user + system, peak_kib * 1024 / 1e6)


def expect(play: Play, words: str) -> None:
    last = play.results()[-1].text
    if words not in last:
        sys.exit(f"expected {words!r} in the last result: {last[:300]}")


def status_after_large_reads(yoke: Yoke) -> Use:
    with (yoke.work / "long").open("w") as file:
        file.writelines("a" * 999 + "\n" for _ in range(8000))
    code = "for (let n = 0; n < 100; n++) await tools.read({path: 'long'}); 'all read'"
    play = Play(yoke, CODE + "budget.max_tool_calls = 200")
    play.run(script(code))
    expect(play, "all read")
    return measure(yoke, "status", play.path)


def killed_scripts(count: int) -> Callable[[Yoke], Use]:
    """Each killed script follows one that computes, whose variables then have to be rebuilt."""

    def scenario(yoke: Yoke) -> Use:
        steps = []
        for number in range(count):
            steps.append(script(f"let v{number} = 0; while (v{number} < 2e6) v{number}++"))
            steps.append(script(f"function f{number}() {{ return f{number}() + 1 }} f{number}()"))
        play = Play(yoke, CODE + "budget.max_steps = 500\nbudget.max_tool_calls = 500")
        use = measure(yoke, *play.propose(*steps).command())
        expect(play, "stack limit")
        return use

    return scenario


def open_brackets(yoke: Yoke) -> Use:
    play = Play(yoke, CODE).propose(script("a<" * 10_000))
    use = measure(yoke, *play.command())
    expect(play, "200")
    return use


def ping_flood(yoke: Yoke) -> Use:
    command = json.dumps([sys.executable, str(yoke.file("server.py", FLOODING_SERVER))])
    play = Play(yoke, f"autonomy = 'alone'\nmcp.flood.command = {command}")
    use = measure(yoke, *play.propose(("mcp__flood__go", {})).command())
    expect(play, "over")
    return use


def large_file(command: str) -> Callable[[Yoke], Use]:
    def scenario(yoke: Yoke) -> Use:
        play = Play(yoke)
        play.run(("bash", {"command": "echo new > a; head -c 1G /dev/urandom > big; echo made"}))
        expect(play, "made")
        return measure(yoke, command, "--transcript", play.path)

    return scenario


SCENARIOS: dict[str, Callable[[Yoke], Use]] = {
    "status after 100 inner reads of 8 MB": status_after_large_reads,
    "20 scripts killed by a limit": killed_scripts(20),
    "40 scripts killed by a limit": killed_scripts(40),
    "80 scripts killed by a limit": killed_scripts(80),
    "a script of 10,000 open <": open_brackets,
    "3 s of pings from an MCP server": ping_flood,
    "diff with a new file of 1 GiB": large_file("diff"),
    "undo of that file": large_file("undo"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    binary = parser.parse_args().binary
    for name, scenario in SCENARIOS.items():
        with scratch(binary) as yoke:
            use = scenario(yoke)
        print(f"{name:40}{use.cpu_seconds:7.2f} s of CPU{use.peak_mb:6.0f} MB", flush=True)


if __name__ == "__main__":
    main()
