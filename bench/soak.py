#!/usr/bin/env python3
"""Kills `yoke run` at random moments and resumes it, while a tool keeps a ledger of its effects.

Every other conversation writes files and commits them instead, and is then undone under kills.
No record may be lost, no effect repeated, and every call must end with one result. An undo must
end with the files and HEAD as they were. The seed fixes the scripts and the delays; where a kill
lands also depends on the machine.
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
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/interop"))

from harness import Json, Yoke, call, jsonl, message, parts_of, scratch, text

STEPS = 12
COMMITS = 4
REPOSITORY = """
git init -q; git config user.name A; git config user.email a@example.com
for n in 0 1; do echo old > f$n; done; : > ledger; git add -A; git commit -qm first
"""
# It fails if git has left a lock, or the repository is damaged.
DESCRIBE = "git fsck --no-dangling; git add -A; git status --short; git rev-parse HEAD; ls -A"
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


@dataclass
class Killer:
    """Runs a command again and again until it ends by itself."""

    rng: random.Random
    kills_left: int
    # For each kind of command, how long a kill may wait.
    longest: dict[str, float] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)

    def finish(self, yoke: Yoke, kind: str, arguments: list[str], transcript: Path) -> None:
        command = [str(yoke.binary), *arguments, "--transcript", str(transcript)]
        log = yoke.folder / "log"
        while True:
            before = transcript.read_bytes()
            start = time.perf_counter()
            with log.open("wb") as output:
                process = subprocess.Popen(
                    command,
                    cwd=yoke.work,
                    env=yoke.env,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                )
            if self.kills_left > 0 and kind in self.longest:
                time.sleep(self.rng.uniform(0, self.longest[kind]))
                process.kill()
            code = process.wait(timeout=120)
            expect(transcript.read_bytes().startswith(before), "the transcript was rewritten")
            if code != -signal.SIGKILL:
                expect(code == 0, f"{kind} exited with {code}: {log.read_text()}")
                # An undisturbed run sets the scale, so that kills land inside runs on any machine.
                share = 1.5 if kind == "undo" else 0.5
                self.longest.setdefault(kind, (time.perf_counter() - start) * share)
                return
            self.kills_left -= 1
            self.counts[f"kills during {kind}"] += 1


def pay(yoke: Yoke, killer: Killer) -> Counter[str]:
    script = make_script(killer.rng)
    fixture = yoke.file("script.jsonl", jsonl(script))
    transcript = yoke.file("t.jsonl", jsonl([message("user", text("Pay them all."))]))
    ledger = yoke.file("ledger", "")
    settings = yoke.file("yoke.toml", SETTINGS)
    arguments = ["run", "-d", f"fixture/{fixture}", "--config", str(settings)]
    killer.finish(yoke, "payments", arguments, transcript)
    return audit(script, transcript.read_bytes(), ledger.read_text())


def shell(yoke: Yoke, script: str) -> str:
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=yoke.work,
        env=yoke.env,
        capture_output=True,
        text=True,
        check=False,
    )
    expect(done.returncode == 0, f"`{script}` failed: {done.stderr}")
    return done.stdout


def commit_and_undo(yoke: Yoke, killer: Killer) -> Counter[str]:
    shell(yoke, REPOSITORY)
    before = shell(yoke, DESCRIBE)
    calls = []
    for number in range(COMMITS):
        command = f"echo {number} >> ledger; git add -A; git commit -qm {number}"
        calls.append(call(f"w{number}", "write", {"path": f"f{number}", "content": "new"}))
        calls.append(call(str(number), "bash", {"command": command}))
    script = [message("assistant", made) for made in calls] + [message("assistant", text("Done."))]
    fixture = yoke.file("script.jsonl", jsonl(script))
    transcript = yoke.file("t.jsonl", jsonl([message("user", text("Commit them."))]))
    killer.finish(yoke, "commits", ["run", "-d", f"fixture/{fixture}"], transcript)
    results = parts_of(list(whole_records(transcript.read_bytes())), "functionResult")
    expect(len(results) == len(calls), "not one result a call")
    ledger = Counter(shell(yoke, "cat ledger").split())
    commits = Counter(shell(yoke, "git log --format=%s").split())
    for outcome in results[1::2]:
        effects = [ledger[outcome["callId"]], commits[outcome["callId"]]]
        expect(max(effects) <= 1, f"a command took effect twice: {outcome}")
        if outcome.get("isError"):
            is_warning = "may have taken effect" in outcome["content"][0]["text"]["text"]
            expect(is_warning, f"a command failed: {outcome}")
        else:
            expect(min(effects) == 1, f"a command succeeded with no effect: {outcome}")
    killer.finish(yoke, "undo", ["undo", "--to", "1"], transcript)
    after = shell(yoke, DESCRIBE)
    said = (yoke.folder / "log").read_text()
    expect(after == before, f"undo left\n{after}in place of\n{before}and said\n{said}")
    return Counter({"conversations": 1, "calls": len(calls), "undos": 1})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    killer = Killer(random.Random(args.seed), args.kills)
    totals = killer.counts
    try:
        while killer.kills_left > 0:
            for scenario in (pay, commit_and_undo):
                with scratch(args.binary) as yoke:
                    totals.update(scenario(yoke, killer))
    except Violation as violation:
        print(f"after {args.kills - killer.kills_left} kills: {violation}", file=sys.stderr)
        return 1
    print(f"{'kills':24}{args.kills - killer.kills_left:6}")
    for name, count in totals.items():
        print(f"{name:24}{count:6}")
    print("no record lost, no effect repeated, one result for each call")
    return 0


if __name__ == "__main__":
    sys.exit(main())
