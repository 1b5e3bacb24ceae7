#!/usr/bin/env python3
"""yoke-fleet on Temporal's development server: random kills, one long run, and throughput.

`temporal` must be on the PATH. Each measurement prints one JSON object, or fails.
"""

import argparse
import json
import random
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / "tests/interop"), str(ROOT / "tests/fleet")]

from cluster import SETTINGS, Fleet, Server, end, messages, script, temporal
from harness import Json, Reply, Request, jsonl, parts_of, read_records, scratch, serving, sse


def task_script(number: int) -> str:
    lines: str = script(
        ("bash", {"command": f"echo {number} >> notes"}),
        ("pay", {"n": number}),
        ("read", {"path": "notes"}),
    )
    return lines


def alone(binary: Path, device: str) -> list[Json]:
    """The messages of an undisturbed `yoke run`."""
    with scratch(binary) as yoke:
        settings, file = yoke.file("settings.toml", SETTINGS), yoke.folder / "t.jsonl"
        yoke("run", "--config", settings, "-d", device, "--transcript", file, "Go.")
        found: list[Json] = messages(read_records(file))
        return found


def kills(options: argparse.Namespace, fleet: Fleet, server: Server) -> Json:
    rng, start = random.Random(options.seed), time.monotonic()
    devices = [fleet.device(task_script(number)) for number in range(options.runs)]
    tasks = [{"id": f"r{n}", "task": "Go.", "device": device} for n, device in enumerate(devices)]
    submit = ["submit", "--batch", str(fleet.client.file("batch.jsonl", jsonl(tasks)))]
    fleet(*submit, "--takeover-after", 5)
    workers, counts = [fleet.worker() for _ in range(3)], Counter[str]()
    command = [str(fleet.client.binary), *submit, "--wait"]
    with subprocess.Popen(command, env=fleet.env, stdout=subprocess.DEVNULL) as waiter:
        while waiter.poll() is None:
            if len(fleet.ledger()) < options.runs:
                end(workers.pop(rng.randrange(3)))
                workers.append(fleet.worker())
                counts["kills"] += 1
            if not counts["server_restarts"] and len(fleet.ledger()) >= options.runs // 3:
                server.restart()
                counts["server_restarts"] += 1
            time.sleep(rng.uniform(0.5, 6))
    if waiter.returncode != 0:
        raise SystemExit("not every run ended with an answer")
    seconds = round(time.monotonic() - start)
    paid = Counter(json.loads(line.split(" ", 1)[1])["n"] for line in fleet.ledger())
    if max(paid.values()) > 1:
        raise SystemExit(f"effects were repeated: {paid.most_common(3)}")
    for number, device in enumerate(devices):
        ours, theirs = messages(fleet.records(f"r{number}")), alone(options.yoke, device)
        differing = [mine for mine, other in zip(ours, theirs, strict=True) if mine != other]
        if not differing and paid[number] == 1:
            counts["same_messages"] += 1
        elif len(differing) == 1 and is_uncertain_payment(differing[0]):
            counts["possibly_done"] += 1
            counts["of_those_done"] += paid[number]
        else:
            raise SystemExit(f"r{number} differs from yoke run: {differing}")
    keys = ("kills", "server_restarts", "same_messages", "possibly_done", "of_those_done")
    return {"runs": options.runs, "seconds": seconds} | {key: counts[key] for key in keys}


def is_uncertain_payment(results: Json) -> bool:
    [result] = parts_of([results], "functionResult")
    return bool(result["callId"] == "c1") and "may have taken effect" in json.dumps(result)


def long_run(options: argparse.Namespace, fleet: Fleet, server: Server) -> Json:
    steps = [("write", {"path": "count", "content": str(n)}) for n in range(options.steps - 1)]
    device = fleet.device(script(*steps))
    for _ in range(2):
        fleet.worker("--max-steps", options.steps, "-c", f"budget.max_tool_calls={options.steps}")
    start = time.monotonic()
    command = [str(fleet.client.binary), "submit", "--wait", "--id", "long", "-d", device, "Go."]
    subprocess.run(command, env=fleet.env, stdout=subprocess.DEVNULL, check=True)
    seconds = round(time.monotonic() - start)
    histories = json.loads(server.ask("workflow", "list", "-o", "json").stdout)
    return {
        "steps": fleet.status("long")["steps"],
        "seconds": seconds,
        "histories": len(histories),
        "most_events": max(int(each.get("historyLength", 0)) for each in histories),
        "most_bytes": max(int(each.get("historySizeBytes", 0)) for each in histories),
    }


def slow_model(request: Request) -> Reply:
    """Takes a second, and answers in its second turn."""
    time.sleep(1)
    function = {"name": "read", "arguments": '{"path": "."}'}
    delta: Json = {"tool_calls": [{"index": 0, "id": "a", "function": function}]}
    if json.loads(request.body)["messages"][-1]["role"] == "tool":
        delta = {"content": "Done."}
    reply: Reply = sse([{"choices": [{"delta": delta, "finish_reason": "stop"}]}, "data: [DONE]"])
    return reply


def throughput(options: argparse.Namespace, fleet: Fleet, _: Server) -> Json:
    seconds = {}
    with serving(slow_model) as url:
        for workers in (1, 4):
            while len(fleet.workers) < workers:
                fleet.worker("-d", "openai/m", "-c", f"base_url={url}", "--model-slots", 2)
            tasks = [{"task": f"Task {n} for {workers}."} for n in range(options.runs)]
            start = time.monotonic()
            fleet("submit", "--wait", "--batch", fleet.client.file("batch.jsonl", jsonl(tasks)))
            seconds[workers] = round(time.monotonic() - start, 1)
    return {"runs": options.runs, "seconds": seconds, "ratio": round(seconds[1] / seconds[4], 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yoke", type=Path, default=ROOT / "target/release/yoke")
    parser.add_argument("--fleet", type=Path, default=ROOT / "target/release/yoke-fleet")
    kinds = parser.add_subparsers(required=True)
    for name, measure, flag, size in (
        ("kills", kills, "--runs", 1000),
        ("long", long_run, "--steps", 2000),
        ("throughput", throughput, "--runs", 80),
    ):
        kind = kinds.add_parser(name)
        kind.add_argument(flag, type=int, default=size)
        kind.set_defaults(measure=measure)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with (
        TemporaryDirectory(prefix="yoke-fleet-") as folder,
        temporal(Path(folder)) as server,
        closing(Fleet(options.fleet, Path(folder).resolve(), server)) as fleet,
    ):
        print(json.dumps(options.measure(options, fleet, server)))


if __name__ == "__main__":
    main()
