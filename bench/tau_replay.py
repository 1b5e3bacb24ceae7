#!/usr/bin/env python3
"""Replays the trials of a tau-bench results file through `yoke eval`.

Each trial becomes a task. Fixtures play the recorded agent and the recorded user, and programs give
the recorded results. The transcript must have the recorded calls, and each of them must have run.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/interop"))

from harness import Json, call, jsonl, message, parts_of, read_records, scratch, text

Call = tuple[str, Json]

# The calls of a trial run one after another, so the length of the log says which result is due.
TOOL = """
cd "$1" || exit
printf '{"name": "%s", "arguments": %s}\\n' "$2" "$(cat)" >> ran.jsonl
cat "result-$(($(wc -l < ran.jsonl)))"
"""


def calls_in(recorded: Json) -> list[Call]:
    functions = (one["function"] for one in recorded.get("tool_calls") or [])
    return [(function["name"], json.loads(function["arguments"])) for function in functions]


def all_calls(recording: list[Json]) -> list[Call]:
    return [one for recorded in recording for one in calls_in(recorded)]


def with_role(recording: list[Json], role: str) -> list[Json]:
    return [recorded for recorded in recording if recorded["role"] == role]


def script(replies: list[Json], last_word: str) -> str:
    """A fixture of these replies. A recording can end on either side, so each gets a last word."""
    turns = []
    for reply in replies:
        parts = [text(reply["content"])] if reply["content"] else []
        parts += [call("c", name, arguments) for name, arguments in calls_in(reply)]
        turns.append(message("assistant", *parts))
    return jsonl([*turns, message("assistant", text(last_word))])


def quoted(value: str | list[str]) -> str:
    # TOML reads JSON's strings and lists, except for escaped surrogate pairs.
    return json.dumps(value, ensure_ascii=False)


def write_task(folder: Path, recording: list[Json], tool: Path) -> None:
    folder.mkdir(parents=True)
    prompts = with_role(recording, "user")
    files = {
        "agent.jsonl": script(with_role(recording, "assistant"), "Goodbye."),
        "user.jsonl": script(prompts, "###STOP###"),
        "ran.jsonl": "",
    }
    for number, result in enumerate(with_role(recording, "tool"), 1):
        files[f"result-{number}"] = result["content"]
    task = f"""
[user]
instructions = "Say what was recorded."
device = "fixture/user.jsonl"
max_turns = {len(prompts) + 1}

[check]
answer = ["."]

[settings]
device = "fixture/agent.jsonl"
system = {quoted(recording[0]["content"])}
builtin_tools = []
autonomy = "alone"
"""
    for name in sorted({name for name, _ in all_calls(recording)}):
        task += f"""
[settings.tools.{name}]
command = {quoted(["sh", str(tool), str(folder), name])}
input_schema = {{ type = "object", additionalProperties = true }}
"""
    files["task.toml"] = task
    for name, content in files.items():
        (folder / name).write_text(content, encoding="utf-8")


def difference(recording: list[Json], row: Json, transcript: Path, log: Path) -> str | None:
    """The first way in which a replay departs from its recording."""
    if row["reward"] != 1:
        return f"it ended with {row['cause']}: {row['detail']}"
    records = read_records(transcript)
    expected = all_calls(recording)
    proposed = parts_of(records, "functionCall")
    if [(one["name"], json.loads(one["argumentsJson"])) for one in proposed] != expected:
        return "the transcript has other calls"
    if [(one["name"], one["arguments"]) for one in read_records(log)] != expected:
        return "the tools got other calls"
    results = [one["content"][0]["text"]["text"] for one in parts_of(records, "functionResult")]
    if results != [result["content"] or "(no output)" for result in with_role(recording, "tool")]:
        return "the model got other results"
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("yoke", type=Path)
    parser.add_argument("file", type=Path)
    arguments = parser.parse_args()
    trials = json.loads(arguments.file.read_text(encoding="utf-8"))
    recordings = {f"task-{one['task_id']}-trial-{one['trial']}": one["traj"] for one in trials}
    counts: Counter[str] = Counter()
    with scratch(arguments.yoke) as yoke:
        suite = yoke.folder / "suite"
        output = yoke.folder / "results"
        tool = yoke.file("tool.sh", TOOL)
        for name, recording in recordings.items():
            write_task(suite / name, recording, tool)
        yoke("eval", suite, "--output", output)
        rows = {row["task_id"]: row for row in read_records(output / "results.jsonl")}
        for name, recording in recordings.items():
            log = suite / name / "ran.jsonl"
            found = difference(recording, rows[name], output / rows[name]["transcript"], log)
            counts["recorded"] += len(all_calls(recording))
            counts["ran"] += len(read_records(log))
            if found:
                print(f"{name}: {found}", file=sys.stderr)
            else:
                counts["same"] += 1
    print(f"{counts['same']} of {len(trials)} trials are the same")
    print(f"{counts['ran']} calls ran, and {counts['recorded']} were recorded")
    sys.exit(0 if counts["same"] == len(trials) else 1)


if __name__ == "__main__":
    main()
