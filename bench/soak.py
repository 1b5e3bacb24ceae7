#!/usr/bin/env python3
"""Kills `yoke run` at random moments and resumes it, while a tool keeps a ledger of its effects.

No record may be lost, no effect repeated, and every call must end with one result. The seed fixes
the scripts and the delays; where a kill lands also depends on the machine.
"""

import argparse
import json
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/interop"))

from harness import Json, Yoke, call, jsonl, message, parts_of, scratch, text

STEPS = 12
SETTINGS = """
builtin_tools = []
autonomy = "alone"

[tools.pay]
description = "Pays once."
# It lingers, so that kills land between the effect and its result.
command = ["sh", "-c", 'echo "$YOKE_CALL_ID $(cat)" >> ledger; sleep 0.002; echo paid']
effect = "irreversible"
input_schema = { type = "object", properties = { n = { type = "integer" } } }

[tools.look]
description = "Changes nothing."
command = ["cat"]
effect = "read"
input_schema = { type = "object", properties = { n = { type = "integer" } } }
"""


class Violation(Exception):
    """A promise was broken."""


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise Violation(complaint)


def make_script(rng: random.Random) -> list[Json]:
    script = []
    for step in range(STEPS):
        numbers = range(step * 10, step * 10 + rng.randint(1, 3))
        calls = [call(str(n), rng.choice(["pay", "pay", "look"]), {"n": n}) for n in numbers]
        script.append(message("assistant", *calls))
    return [*script, message("assistant", text("Done."))]


def whole_records(data: bytes) -> Iterator[Json]:
    for line in data.splitlines():
        # A kill may tear a line.
        with suppress(ValueError):
            yield json.loads(line)


def audit(script: list[Json], transcript: bytes, ledger: str) -> Counter[str]:
    records = list(whole_records(transcript))
    calls, results = parts_of(records, "functionCall"), parts_of(records, "functionResult")
    expect(calls == parts_of(script, "functionCall"), "the calls are not those of the script")
    expect(parts_of(records, "text")[-1] == {"text": "Done."}, "the run has no answer")
    expect([r["callId"] for r in results] == [c["id"] for c in calls], "not one result a call")
    events = [(r["step"], r["index"]) for r in records if r.get("event") == "result"]
    expect(len(events) == len(set(events)) == len(calls), "not one result event a call")
    entries = [line.partition(" ") for line in ledger.splitlines()]
    expect(len({key for key, _, _ in entries}) == len(entries), "a call id is twice in the ledger")
    # A tool that outlives yoke may find its stdin empty.
    paid = Counter(str(json.loads(arguments)["n"]) for _, _, arguments in entries if arguments)
    counts = Counter({"conversations": 1, "calls": len(calls), "effects": len(entries)})
    for made, outcome in zip(calls, results, strict=True):
        expect(paid[made["id"]] <= 1, f"call {made['id']} took effect twice")
        if outcome.get("isError"):
            is_warning = "may have taken effect" in outcome["content"][0]["text"]["text"]
            expect(made["name"] == "pay" and is_warning, f"a call failed: {outcome}")
            counts["reported as uncertain"] += 1
            counts["of those, took effect"] += paid[made["id"]]
        elif made["name"] == "pay":
            expect(paid[made["id"]] == 1, f"call {made['id']} succeeded with no effect")
    return counts


def converse(yoke: Yoke, rng: random.Random, kills: int, longest: float) -> Counter[str]:
    """Takes one conversation to its end, with up to `kills` kills, each within `longest` seconds."""
    script = make_script(rng)
    fixture = yoke.file("script.jsonl", jsonl(script))
    transcript = yoke.file("t.jsonl", jsonl([message("user", text("Pay them all."))]))
    ledger = yoke.file("ledger", "")
    command = [str(yoke.binary), "run", "-d", f"fixture/{fixture}"]
    command += ["--config", str(yoke.file("yoke.toml", SETTINGS)), "--transcript", str(transcript)]
    killed, before = 0, transcript.read_bytes()
    while True:
        log = yoke.folder / "log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                command,
                cwd=yoke.work,
                env=yoke.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        if killed < kills:
            time.sleep(rng.uniform(0, longest))
            process.kill()
        code = process.wait(timeout=120)
        after = transcript.read_bytes()
        expect(after.startswith(before), "earlier bytes of the transcript changed")
        before = after
        if code != -signal.SIGKILL:
            expect(code == 0, f"a resume exited with {code}: {log.read_text()}")
            return Counter(kills=killed) + audit(script, after, ledger.read_text())
        killed += 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = random.Random(args.seed)
    totals: Counter[str] = Counter(kills=0)
    try:
        # An undisturbed run sets the scale, so that kills land inside runs on any machine.
        with scratch(args.binary) as yoke:
            start = time.perf_counter()
            converse(yoke, rng, 0, 0)
            longest = (time.perf_counter() - start) / 2
        while totals["kills"] < args.kills:
            with scratch(args.binary) as yoke:
                totals.update(converse(yoke, rng, args.kills - totals["kills"], longest))
    except Violation as violation:
        print(f"after {totals['kills']} kills: {violation}", file=sys.stderr)
        return 1
    for name, count in totals.items():
        print(f"{name:24}{count:6}")
    print("no record lost, no effect repeated, one result for each call")
    return 0


if __name__ == "__main__":
    sys.exit(main())
