#!/usr/bin/env python3
"""What safety costs: the sandbox's CPU for each command, and a change in a large tree."""

import argparse
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/interop"))

from harness import Json, Yoke, call, jsonl, message, parts_of, read_records, scratch, text

FILES_PER_FOLDER = 50


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def medians(trials: Mapping[str, Callable[[], float]], repeats: int) -> dict[str, float]:
    """Milliseconds, interleaved so that drift hits all alike. The first round only warms up."""
    rounds = [{name: trial() for name, trial in trials.items()} for _ in range(repeats + 1)]
    return {name: 1000 * statistics.median(row[name] for row in rounds[1:]) for name in trials}


def play(
    yoke: Yoke, folder: Path, calls: list[Json], clock: Callable[[], float], *flags: str
) -> tuple[float, list[Json]]:
    """Runs one call a step. Returns how far the clock moved, and the records."""
    script = [message("assistant", part) for part in [*calls, text("Done.")]]
    fixture, transcript = yoke.file("script.jsonl", jsonl(script)), yoke.folder / "t.jsonl"
    transcript.unlink(missing_ok=True)
    limits = ["--max-steps", len(script) + 1, "--max-tool-calls", len(script), *flags]
    start = clock()
    yoke("run", "-d", f"fixture/{fixture}", "--transcript", transcript, *limits, "Go.", cwd=folder)
    spent = clock() - start
    records = read_records(transcript)
    results = parts_of(records, "functionResult")
    if len(results) != len(calls) or any(result.get("isError") for result in results):
        sys.exit(f"a call failed, so the time means nothing: {results[:1]}")
    return spent, records


def sandbox(yoke: Yoke, commands: int, repeats: int) -> None:
    calls = [call("a", "bash", {"command": f"echo {number}"}) for number in range(commands)]

    def cpu(*flags: str) -> float:
        spent, _ = play(yoke, yoke.work, calls, children_cpu, "--autonomy", "alone", *flags)
        return spent / commands

    cost = medians({"on": cpu, "off": lambda: cpu("-c", "sandbox.enabled=false")}, repeats)
    print(f"CPU for each of {commands} commands, with its share of start-up")
    print(f"  in the sandbox     {cost['on']:9.2f} ms")
    print(f"  without it         {cost['off']:9.2f} ms")
    print(f"  added              {cost['on'] - cost['off']:9.2f} ms")


def checkpoint(yoke: Yoke, files: int, repeats: int) -> None:
    tree, empty = yoke.folder / "tree", yoke.folder / "empty"
    empty.mkdir()
    for number in range(files):
        group = number // FILES_PER_FOLDER
        path = tree / f"package{group // 20}" / f"module{group}" / f"file{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"This is file {number}.\n" * 10)

    def git(*args: str) -> float:
        start = time.perf_counter()
        subprocess.run(["git", *args], cwd=tree, env=yoke.env, check=True, capture_output=True)
        return time.perf_counter() - start

    def change(folder: Path, part: Json) -> Callable[[], float]:
        """A whole run with one call, which is the first of its turn and so takes the checkpoint."""

        def trial() -> float:
            # The built-in system text has a `git status` of its own, which is not what is measured.
            seconds, records = play(yoke, folder, [part], time.perf_counter, "--system", "Work.")
            if not any(record.get("event") == "checkpoint" for record in records):
                sys.exit("the run took no checkpoint")
            (folder / "note.txt").unlink()
            return seconds

        return trial

    def later_commit() -> float:
        commit = "echo $RANDOM > note.txt; git add note.txt; git commit -qm note; rm note.txt"
        calls = [call("a", "bash", {"command": command}) for command in ("touch note.txt", commit)]
        _, records = play(yoke, tree, calls, time.perf_counter, "--system", "Work.")
        inside = [record for record in records if record.get("event") == "result"][-1]["latency_ms"]
        git("status")
        start = time.perf_counter()
        subprocess.run(["bash", "-c", commit], cwd=tree, env=yoke.env, check=True)
        return float(inside) / 1000 - (time.perf_counter() - start)

    # Both programs read a file again if it is too new for its timestamp to be trusted.
    time.sleep(3)
    git("init")
    git("add", ".")
    for key, value in {"user.name": "a", "user.email": "a@example.com", "gc.auto": "0"}.items():
        git("config", key, value)
    git("commit", "-qm.")
    write = call("a", "write", {"path": "note.txt", "content": "A note."})
    command = call("a", "bash", {"command": "echo A note. > note.txt"})
    trials = {
        "write": change(tree, write),
        "command": change(tree, command),
        "empty": change(empty, write),
        "git": lambda: git("status"),
    }
    cost = medians(trials, repeats)
    added = {
        "write": cost["write"] - cost["empty"],
        "a command": cost["command"] - cost["empty"],
        "a later commit": medians({"commit": later_commit}, repeats)["commit"],
    }
    print(f"Wall time added in a repository of {files} files")
    print(f"  git status         {cost['git']:9.2f} ms")
    for name, milliseconds in added.items():
        print(f"  {name:19}{milliseconds:9.2f} ms{milliseconds / cost['git']:7.2f} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--commands", type=int, default=500)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=7)
    args = parser.parse_args()
    with scratch(args.binary) as yoke:
        sandbox(yoke, args.commands, args.repeats)
        checkpoint(yoke, args.files, args.repeats)


if __name__ == "__main__":
    main()
