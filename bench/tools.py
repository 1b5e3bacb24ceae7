#!/usr/bin/env python3
"""Tool search and Code Mode: recall, speed, and what they keep out of the model's context."""

import argparse
import json
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/interop"))

import catalogue
from chat_model import chat_model
from harness import ROOT, Json, Yoke, read_records, scratch
from plays import Call, Play, script

EXAMPLE = ROOT / "examples/pull-requests"
MANY = 5000


def play(yoke: Yoke, settings: str, calls: list[Call]) -> list[Json]:
    """Runs one call a step, and returns their `result` events."""
    conversation = Play(yoke, settings).propose(*calls)
    conversation.finish("--max-steps", len(calls) + 1, "--max-tool-calls", 100_000)
    results = conversation.events("result")
    if failed := [result for result in results if result.get("isError")]:
        sys.exit(f"a call failed, so the figure means nothing: {failed[0]}")
    return [result for result in results if result["index"] == 0]


def words(result: Json) -> str:
    return str(result["content"][0]["text"]["text"])


def latencies(results: list[Json]) -> list[int]:
    return [result.get("latency_ms", 0) for result in results]


def recall(yoke: Yoke, cases: list[Json]) -> None:
    """A name that the file defines twice is indexed once, with its first definition."""
    tools: dict[str, Json] = {}
    for tool in (tool for case in cases for tool in case["tools"]):
        name = tool["name"].replace(".", "_")
        listed = {"description": tool["description"], "inputSchema": tool["input_schema"]}
        tools.setdefault(name, {"name": name, **listed})
    asked = [case for case in cases if case["category"] in ("simple", "multiple")]
    settings = catalogue.settings(yoke.folder, list(tools.values()))
    results = play(yoke, settings, [("tool_search", {"query": case["question"]}) for case in asked])
    ranks = []
    for case, result in zip(asked, results, strict=True):
        lines = [line for line in words(result).splitlines() if line.startswith("{")]
        found = [json.loads(line)["name"].removeprefix("mcp__shop__") for line in lines]
        wanted = next(iter(case["accept"][0])).replace(".", "_")
        ranks.append(found.index(wanted) if wanted in found else len(tools))
    for count in (1, 5):
        share = sum(rank < count for rank in ranks) / len(asked)
        print(
            f"right tool in the top {count} of {len(tools)}: {share:.0%} of {len(asked)} questions"
        )


def search_speed(yoke: Yoke, repeats: int) -> None:
    """The transcript has whole milliseconds, rounded down."""
    tools = catalogue.made_up(MANY)
    searches = [("tool_search", {"query": tool["description"]}) for tool in tools[: repeats + 1]]
    first, *rest = latencies(play(yoke, catalogue.settings(yoke.folder, tools), searches))
    print(f"one search among {MANY} tools: median {statistics.median(rest)} ms, most {max(rest)}")
    print(f"the first search, which builds the index: {first} ms")


def first_request(yoke: Yoke, count: int, defer: str) -> int:
    conversation = Play(yoke, catalogue.settings(yoke.folder, catalogue.made_up(count)))
    with chat_model(yoke, lambda _: "Hello.") as bodies:
        conversation.finish("--defer-tools", defer)
    return len(bodies[0])


def example_settings(delay: float) -> str:
    command = [sys.executable, str(EXAMPLE / "server.py"), "--delay", str(delay)]
    return (
        "code_mode = true\nmax_output_bytes = 1000000\ncode.check_types = false\n"
        f"[mcp.github]\ntrust_hints = true\ncommand = {json.dumps(command)}\n"
    )


def context_saved(yoke: Yoke) -> None:
    """The bytes of calls and results that the model is shown, with no result cut short."""

    def shown(calls: list[Call]) -> tuple[int, list[Json]]:
        results = play(yoke, example_settings(0), calls)
        sent = sum(len(name) + len(json.dumps(arguments)) for name, arguments in calls)
        return sent + sum(len(words(result).encode()) for result in results), results

    listing = [("mcp__github__list_pull_requests", {"state": "open"})]
    logins = {pull["author"]["login"] for pull in json.loads(words(shown(listing)[1][0]))}
    commits = [("mcp__github__list_commits", {"author": login}) for login in sorted(logins)]
    for name, calls in (("large.ts", listing), ("authors.ts", listing + commits)):
        direct = shown(calls)[0]
        scripted = shown([script((EXAMPLE / name).read_text())])[0]
        print(f"{name}: {scripted} bytes against {direct}, {1 - scripted / direct:.1%} fewer")


def parallel_calls(yoke: Yoke) -> None:
    code = """await Promise.all(Array.from({length: 10},
        (_, n) => tools.github.listCommits({author: `developer-${n + 1}`})));"""
    scripts = [script(f"{code} {number}") for number in range(6)]
    first, *rest = latencies(play(yoke, example_settings(0.2), scripts))
    print(f"ten 200 ms calls under Promise.all: median {statistics.median(rest)} ms")
    print(f"the first time, which may start the server: {first} ms")


def script_start(yoke: Yoke, repeats: int) -> None:
    """Whole processes, so that the interpreter is new each time. A `read` is the baseline."""
    Play(yoke, "code.check_types = false")
    (yoke.work / "empty").touch()
    trials: dict[str, list[object]] = {
        "script": ["exec", yoke.file("sum.ts", "2 + 3")],
        "read": ["tools", "call", "read", '{"path": "empty"}'],
    }
    times: dict[str, list[float]] = {name: [] for name in trials}
    for _ in range(repeats):
        for name, arguments in trials.items():
            start = time.perf_counter()
            yoke(*arguments)
            times[name].append(1000 * (time.perf_counter() - start))
    whole, read = (statistics.median(times[name]) for name in trials)
    print(f"starting a script: {whole - read:.1f} ms more than a read; {whole:.1f} ms in all")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("yoke", help="the binary")
    parser.add_argument("cases", type=Path, help="BFCL cases: category, question, tools, accept")
    parser.add_argument("--repeats", type=int, default=50)
    options = parser.parse_args()
    with scratch(options.yoke) as yoke:
        recall(yoke, read_records(options.cases))
        search_speed(yoke, options.repeats)
        for count in (50, MANY):
            deferred, listed = (first_request(yoke, count, defer) for defer in ("auto", "never"))
            print(f"first request with {count} tools: {deferred} bytes; {listed} if not deferred")
        context_saved(yoke)
        parallel_calls(yoke)
        script_start(yoke, options.repeats)


if __name__ == "__main__":
    main()
