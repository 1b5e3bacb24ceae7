#!/usr/bin/env python3
"""Runs small agent tasks against a yoke binary and reports how many it solves.

Develop against the `tune` half. The `unseen` half has the same mix on other subjects, and shows
whether a change generalises only as long as nobody tuning prompts reads it (or tools/unseen_*).

Each task runs in a fresh folder, so paths among the run flags must be absolute.
"""

import argparse
import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import tomllib
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
HALVES = ("tune", "unseen")
KINDS = ("tools", "files", "shell", "none")
MAX_STEPS = 8
CHECK_SECONDS = 30


@dataclass(frozen=True)
class Check:
    """A task's `[check]` table. Patterns ignore case, and every one must match."""

    answer: list[str] = field(default_factory=list)  # patterns for the final answer
    results: list[str] = field(default_factory=list)  # each for some successful result
    calls: dict[str, int] = field(default_factory=dict)  # exact counts of successful calls
    command: str | None = None  # must exit 0 in the workspace
    no_calls: bool = False


@dataclass(frozen=True)
class Task:
    half: str
    name: str
    kind: str
    prompt: str
    check: Check
    settings: Path | None = None
    files: dict[str, str] = field(default_factory=dict)


@dataclass
class Call:
    name: str
    result: str | None = None  # None when the call failed or never ran


@dataclass(frozen=True)
class Outcome:
    task: Task
    failure: str | None
    seconds: float


def load(path: Path) -> Task:
    fields = tomllib.loads(path.read_text(encoding="utf-8"))
    fields["check"] = Check(**fields["check"])
    if "settings" in fields:
        fields["settings"] = (path.parent / fields["settings"]).resolve()
    return Task(half=path.parent.name, name=path.stem, **fields)


def populate(workspace: Path, task: Task) -> None:
    for name, text in task.files.items():
        path = workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def read_calls(transcript: Path) -> list[Call]:
    """Pairs calls with results by order, since models reuse call ids."""
    calls: list[Call] = []
    pending: deque[Call] = deque()
    for line in transcript.read_bytes().splitlines():
        record = json.loads(line)
        if "role" not in record:
            continue
        if record["role"] == "CHAT_ROLE_ASSISTANT":
            pending.clear()
        for part in record.get("content", []):
            if "functionCall" in part:
                calls.append(Call(part["functionCall"].get("name", "")))
                pending.append(calls[-1])
            elif "functionResult" in part and pending:
                call, result = pending.popleft(), part["functionResult"]
                if not result.get("isError"):
                    texts = (p["text"] for p in result.get("content", []) if "text" in p)
                    call.result = "".join(text.get("text", "") for text in texts)
    return calls


def execute(command: Sequence[str], cwd: Path, timeout: float) -> subprocess.CompletedProcess[str]:
    """Like subprocess.run, but a timeout also ends the command's children."""
    with subprocess.Popen(
        command,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


def judge(check: Check, answer: str, calls: Sequence[Call], workspace: Path) -> str | None:
    """Says what is wrong, if anything, in words that give no unseen task away."""
    if check.no_calls and calls:
        return "called a tool needlessly"
    for name, wanted in check.calls.items():
        made = sum(call.name == name and call.result is not None for call in calls)
        if made != wanted:
            return f"{made} successful calls, not {wanted}"
    results = [call.result for call in calls if call.result is not None]
    for pattern in check.results:
        if not any(re.search(pattern, result, re.IGNORECASE) for result in results):
            return "no call had the expected result"
    if check.command and execute(["sh", "-c", check.command], workspace, CHECK_SECONDS).returncode:
        return "wrong files"
    if not all(re.search(pattern, answer, re.IGNORECASE) for pattern in check.answer):
        return "wrong answer"
    return None


def attempt(task: Task, yoke: Sequence[str], timeout: float, keep: Path | None) -> Outcome:
    binary, *flags = yoke
    with tempfile.TemporaryDirectory(prefix="yoke-task-") as folder:
        workspace, transcript = Path(folder, "workspace"), Path(folder, "transcript.jsonl")
        workspace.mkdir()
        populate(workspace, task)
        command = [binary, "run", "--autonomy", "alone", "--max-steps", str(MAX_STEPS)]
        command += ["--transcript", str(transcript)]
        if task.settings:
            command += ["--config", str(task.settings)]

        started = time.monotonic()
        try:
            done = execute([*command, *flags, task.prompt], workspace, timeout)
            if done.returncode == 0:
                failure = judge(task.check, done.stdout, read_calls(transcript), workspace)
            else:
                failure = f"exit {done.returncode}"
                # These two mean that yoke itself failed; the others are the model's doing.
                if done.returncode in (1, 2) and done.stderr.strip():
                    failure += f" ({done.stderr.strip().splitlines()[-1][:160]})"
        except subprocess.TimeoutExpired:
            failure = "timed out"
        except (FileNotFoundError, json.JSONDecodeError) as error:
            failure = f"cannot be checked ({error})"
        seconds = time.monotonic() - started

        if keep and transcript.exists():
            shutil.copyfile(transcript, keep / f"{task.half}-{task.name}.jsonl")
    return Outcome(task, failure, seconds)


def score(outcomes: Sequence[Outcome]) -> str:
    return f"{sum(outcome.failure is None for outcome in outcomes)}/{len(outcomes)}"


def print_totals(outcomes: Sequence[Outcome]) -> None:
    groups = {half: [o for o in outcomes if o.task.half == half] for half in HALVES}
    if all(groups.values()):
        groups["all"] = list(outcomes)
    print("\n" + "".join(f"{title:>8}" for title in ("", *KINDS, "total", "seconds")))
    for title, group in groups.items():
        if group:
            cells = [score([o for o in group if o.task.kind == kind]) for kind in KINDS]
            cells += [score(group), f"{sum(o.seconds for o in group):.0f}"]
            print(f"{title:<8}" + "".join(f"{cell:>8}" for cell in cells))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        usage="%(prog)s [options] -- YOKE_BINARY [run flags]",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--half", choices=(*HALVES, "all"), default="tune", help="default: tune")
    parser.add_argument("--only", metavar="NAME,...", help="run just these tasks")
    parser.add_argument("--jobs", metavar="N", type=int, default=1, help="tasks at a time")
    parser.add_argument("--keep", metavar="DIR", type=Path, help="save the transcripts here")
    parser.add_argument("--timeout", metavar="S", type=float, default=600, help="seconds a task")
    parser.add_argument("yoke", nargs="+", help="the binary, then more flags for `yoke run`")
    args = parser.parse_args()

    if args.jobs < 1:
        parser.error("--jobs must be at least 1")
    binary = shutil.which(args.yoke[0])
    if binary is None:
        parser.error(f"cannot run {args.yoke[0]}")
    yoke = [os.path.abspath(binary), *args.yoke[1:]]

    halves = HALVES if args.half == "all" else (args.half,)
    tasks = [load(path) for half in halves for path in sorted((HERE / half).glob("*.toml"))]
    if args.only:
        names = set(args.only.split(","))
        if unknown := names - {task.name for task in tasks}:
            parser.error(f"no such task with --half {args.half}: {', '.join(sorted(unknown))}")
        tasks = [task for task in tasks if task.name in names]
    if args.keep:
        args.keep.mkdir(parents=True, exist_ok=True)

    outcomes: list[Outcome] = []
    pool = ThreadPoolExecutor(args.jobs)
    try:
        futures = [pool.submit(attempt, task, yoke, args.timeout, args.keep) for task in tasks]
        for future in as_completed(futures):
            outcome = future.result()
            outcomes.append(outcome)
            name = f"{outcome.task.half}/{outcome.task.name}"
            print(
                f"{name:<28} {outcome.failure or 'solved':<32} {outcome.seconds:6.1f}s", flush=True
            )
    finally:
        # After Ctrl-C, start no more tasks.
        pool.shutdown(cancel_futures=True)
    print_totals(outcomes)


if __name__ == "__main__":
    main()
