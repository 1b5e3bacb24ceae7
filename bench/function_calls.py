#!/usr/bin/env python3
"""Scores a device on cases of the Berkeley Function Calling Leaderboard, through `yoke llm`.

The cases come from the wheel of `bfcl-eval` (Gorilla project, Apache-2.0), which
`pip download --no-deps bfcl-eval==2026.3.23` fetches. A case is right if its calls match an
accepted answer exactly, apart from case and light punctuation. That matching is our own, so this
is no leaderboard score.
"""

import argparse
import json
import random
import re
import subprocess
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any

KINDS = ["simple_python", "multiple", "parallel", "irrelevance"]
SCHEMA_TYPES = {"dict": "object", "float": "number", "tuple": "array"}
Call = tuple[str, dict[str, Any]]


@dataclass
class Case:
    name: str
    question: str
    tools: list[dict[str, Any]]
    # For each call, its tool and the accepted values of each argument. "" means left out.
    accepted: list[dict[str, dict[str, list[Any]]]]


def as_json_schema(schema: dict[str, Any]) -> dict[str, Any]:
    converted = {key: value for key, value in schema.items() if key not in ("type", "optional")}
    if schema.get("type", "any") != "any":
        converted["type"] = SCHEMA_TYPES.get(schema["type"], schema["type"])
    if "items" in schema:
        converted["items"] = as_json_schema(schema["items"])
    if "properties" in schema:
        fields = schema["properties"].items()
        converted["properties"] = {name: as_json_schema(field) for name, field in fields}
    return converted


def read_cases(wheel: zipfile.ZipFile, kind: str) -> Iterator[Case]:
    def rows(folder: str) -> list[Any]:
        lines = wheel.read(f"bfcl_eval/{folder}/BFCL_v4_{kind}.json").splitlines()
        return [json.loads(line) for line in lines]

    answered = [] if kind == "irrelevance" else rows("data/possible_answer")
    answers = {row["id"]: row["ground_truth"] for row in answered}
    for row in rows("data"):
        tools = [
            {
                "name": tool["name"],
                "description": tool["description"],
                "input_schema": as_json_schema(tool["parameters"]),
            }
            for tool in row["function"]
        ]
        yield Case(row["id"], row["question"][0][-1]["content"], tools, answers.get(row["id"], []))


def is_same(given: Any, wanted: Any) -> bool:
    if isinstance(wanted, str) and isinstance(given, str):
        given, wanted = (re.sub(r"[\s,./_*^-]", "", text).lower() for text in (given, wanted))
    elif isinstance(wanted, list) and isinstance(given, list):
        return len(given) == len(wanted) and all(map(is_same, given, wanted))
    elif isinstance(wanted, dict) and isinstance(given, dict):
        return are_accepted(given, wanted)
    return isinstance(given, bool) == isinstance(wanted, bool) and bool(given == wanted)


def are_accepted(arguments: dict[str, Any], accepted: dict[str, Any]) -> bool:
    for name in arguments.keys() | accepted.keys():
        values = accepted.get(name, [])
        values = values if isinstance(values, list) else [values]
        if not any(is_same(arguments.get(name, ""), value) for value in values):
            return False
    return True


def is_right(calls: list[Call], case: Case) -> bool:
    def fits(call: Call, wanted: dict[str, dict[str, list[Any]]]) -> bool:
        return call[0] in wanted and are_accepted(call[1], wanted[call[0]])

    return len(calls) == len(case.accepted) and any(
        all(map(fits, order, case.accepted)) for order in permutations(calls)
    )


def ask(binary: str, flags: list[str], case: Case) -> list[Call]:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as tools:
        json.dump(case.tools, tools)
        tools.flush()
        command = [binary, "llm", *flags, "--tools", tools.name, "--output-format", "typed"]
        events = subprocess.check_output([*command, "--", case.question], stdin=subprocess.DEVNULL)
    message = json.loads(subprocess.check_output([binary, "codec", "fold"], input=events))
    calls = [part["functionCall"] for part in message.get("content", []) if "functionCall" in part]
    return [(call["name"], json.loads(call["argumentsJson"])) for call in calls]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("wheel", type=Path)
    parser.add_argument("--each", type=int, default=25, help="how many cases of each kind")
    parser.add_argument("--without", type=Path, help="a file of case ids to leave out")
    parser.add_argument("flags", nargs="*", help="for `yoke llm`, after `--`")
    args = parser.parse_intermixed_args()
    left_out = set(args.without.read_text().split()) if args.without else set()
    samples = []
    with zipfile.ZipFile(args.wheel) as wheel:
        for kind in KINDS:
            cases = [case for case in read_cases(wheel, kind) if case.name not in left_out]
            random.Random(0).shuffle(cases)
            samples.append(cases[: args.each])
    right = Counter[str]()
    for one_of_each in zip(*samples, strict=True):
        for kind, case in zip(KINDS, one_of_each, strict=True):
            calls = ask(args.binary, args.flags, case)
            right[kind] += is_right(calls, case)
            print(case.name, "right" if is_right(calls, case) else f"wrong: {calls}", flush=True)
    for kind in KINDS:
        print(f"{kind:16}{right[kind]} of {args.each}")
    print(f"{'all':16}{right.total()} of {len(KINDS) * args.each}")


if __name__ == "__main__":
    main()
