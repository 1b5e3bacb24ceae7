#!/usr/bin/env python3
"""A long run in a small window, and the time that `yoke status` takes on large transcripts."""

import argparse
import json
import random
import statistics
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/interop"))

from harness import Json, Reply, Request, Yoke, jsonl, read_records, scratch, serving, sse

BYTES_PER_TOKEN = 4
GOAL = "Read every note, and then say that you are done."


@dataclass
class Model:
    """Reads a note at each step, and refuses a request that is past its window."""

    steps: int
    window: int
    taken: int = 0
    summaries: int = 0
    largest: int = 0
    overflows: int = 0
    without_goal: int = 0

    def answer(self, request: Request) -> Reply:
        tokens = len(request.body) // BYTES_PER_TOKEN
        self.largest = max(self.largest, tokens)
        if tokens > self.window:
            self.overflows += 1
            error = {"code": "context_length_exceeded", "message": "maximum context length"}
            return Reply(json.dumps({"error": error}).encode(), status=400)
        delta = self.next_turn(request.body)
        choice = {
            "delta": delta,
            "finish_reason": "tool_calls" if "tool_calls" in delta else "stop",
        }
        written = len(json.dumps(delta)) // BYTES_PER_TOKEN
        usage = {"prompt_tokens": tokens, "completion_tokens": written}
        reply: Reply = sse([{"choices": [choice], "usage": usage}, "data: [DONE]"])
        return reply

    def next_turn(self, body: bytes) -> Json:
        if "tools" not in json.loads(body):
            self.summaries += 1
            return {"content": f"{self.taken} notes have been read, and none was urgent. " * 20}
        self.without_goal += GOAL.encode() not in body
        self.taken += 1
        if self.taken >= self.steps:
            return {"content": "Done."}
        function = {"name": "read", "arguments": json.dumps({"path": f"{self.taken}.txt"})}
        call = {"index": 0, "id": f"call_{self.taken}", "type": "function", "function": function}
        return {"content": "I will read the next note.", "tool_calls": [call]}


def write_notes(folder: Path, count: int) -> None:
    """Mostly a few hundred bytes, with a tail that goes past the window."""
    rng = random.Random(0)
    for number in range(1, count + 1):
        lines = range(min(1 + int(rng.lognormvariate(2.5, 1.3)), 1000))
        note = "".join(f'let item_{line} = load("{number}/{line}", "café")?;\n' for line in lines)
        (folder / f"{number}.txt").write_text(note, encoding="utf-8")


def long_run(yoke: Yoke, steps: int, window: int) -> tuple[list[Json], bool]:
    """The run's records, and whether it kept its promises."""
    write_notes(yoke.work, steps)
    model, transcript = Model(steps, window), yoke.folder / "long.jsonl"
    limits = ["--window", window, "--max-steps", steps + 1, "--max-tool-calls", steps + 1]
    with serving(model.answer) as url:
        start = time.perf_counter()
        device = ["-d", "openai/m", "--base-url", url]
        answer = yoke("run", *device, *limits, "--transcript", transcript, GOAL)
        seconds = time.perf_counter() - start
    rows = {
        "steps": model.taken,
        "summaries": model.summaries,
        "window, tokens": window,
        "largest request, tokens": model.largest,
        "requests past the window": model.overflows,
        "requests without the goal": model.without_goal,
        "seconds, with the mock": f"{seconds:.1f}",
    }
    for name, value in rows.items():
        print(f"{name:27}{value:>8}")
    is_sound = answer == "Done.\n" and not model.overflows and not model.without_goal
    return read_records(transcript), is_sound


def renumbered(records: list[Json]) -> Iterator[Json]:
    """The records as they would be if they followed a copy of themselves."""
    steps = sum(record.get("role") == "CHAT_ROLE_ASSISTANT" for record in records)
    messages = sum("role" in record for record in records)
    for record in records:
        shifted = dict(record)
        if "step" in record:
            shifted["step"] += steps
        if record.get("event") == "cut":
            shifted["to"] += messages
            shifted["keep"] = [number + messages for number in record.get("keep", [])]
        yield shifted


def grow(path: Path, records: list[Json], size: float) -> None:
    """Writes whole copies of a conversation until the file has `size` bytes."""
    with path.open("w", encoding="utf-8") as file:
        while file.tell() < size:
            file.write(jsonl(records))
            records = [record for record in renumbered(records) if record.get("event") != "context"]


def time_status(yoke: Yoke, records: list[Json], megabytes: list[float], repeats: int) -> None:
    print(f"\n{'MB':>8}{'status, s':>12}{'ms per MB':>12}{'to first':>10}")
    path, rates = yoke.folder / "large.jsonl", []
    for wanted in megabytes:
        grow(path, records, wanted * 1e6)
        times = []
        for _ in range(repeats):
            start = time.perf_counter()
            yoke("status", "--transcript", path)
            times.append(time.perf_counter() - start)
        size, seconds = path.stat().st_size / 1e6, statistics.median(times)
        rates.append(1000 * seconds / size)
        print(f"{size:8.1f}{seconds:12.3f}{rates[-1]:12.2f}{rates[-1] / rates[0]:10.2f}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--window", type=int, default=8192)
    parser.add_argument("--megabytes", type=float, nargs="+", default=[25, 50, 100])
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    with scratch(args.binary) as yoke:
        records, is_sound = long_run(yoke, args.steps, args.window)
        time_status(yoke, records, args.megabytes, args.repeats)
    return int(not is_sound)


if __name__ == "__main__":
    sys.exit(main())
