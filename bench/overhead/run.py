#!/usr/bin/env python3
"""Measure agent harnesses' own overhead against a scripted model. See README.md."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harnesses import HARNESSES, HERE
from measure import measure
from mock_model import Json
from report import combine, compare, print_report
from workloads import WORKS


def run_isolated(name: str, kind: str) -> Json:
    with tempfile.TemporaryDirectory(prefix="overhead-") as scratch:
        done = subprocess.run(
            [
                "unshare",
                "-rn",
                "--pid",
                "--mount-proc",
                "--kill-child",
                sys.executable,
                __file__,
                "--inside",
                name,
                kind,
                scratch,
                *sys.argv[1:],
            ],
            capture_output=True,
            text=True,
            check=False,
        )
    return {"error": done.stderr.strip()} if done.returncode else json.loads(done.stdout)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("harness", nargs="+", choices=HARNESSES)
    parser.add_argument(
        "--work", action="append", choices=WORKS, help="what a step does (echo); may be repeated"
    )
    parser.add_argument("--steps", type=int, default=200, help="tool calls per run (200)")
    parser.add_argument("--runs", type=int, default=3, help="runs per harness (3)")
    parser.add_argument("--timeout", type=float, default=300, help="seconds per run (300)")
    parser.add_argument(
        "--peers", type=os.path.abspath, metavar="DIR", help="from install-peers.sh"
    )
    parser.add_argument(
        "--yoke",
        type=os.path.abspath,
        default=str(HERE.parents[1] / "target/release/yoke"),
        metavar="PATH",
        help="the binary (target/release/yoke)",
    )
    parser.add_argument("--growth", action="store_true", help="also show the first and last tenth")
    parser.add_argument("--json", action="store_true", help="print JSON, with every run")
    parser.add_argument("--inside", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.steps < 1 or args.runs < 1:
        parser.error("--steps and --runs must be at least 1")
    return args


def run_all(args: argparse.Namespace) -> dict[str, dict[str, Json]]:
    """The results by kind of work and harness. Runs are interleaved, so drift falls on all."""
    runs: dict[str, dict[str, list[Json]]] = {
        kind: {name: [] for name in args.harness} for kind in args.work or ["echo"]
    }
    for _ in range(args.runs):
        for kind, rows in runs.items():
            for name, so_far in rows.items():
                so_far.append(result := run_isolated(name, kind))
                if "error" in result:
                    print(f"{name}, {kind}: {result['error']}", file=sys.stderr)
    return {kind: {name: combine(rows[name]) for name in rows} for kind, rows in runs.items()}


def main() -> int | str:
    args = parse_arguments()
    if args.inside:
        name, kind, scratch = args.inside
        try:
            print(json.dumps(measure(name, kind, args, Path(scratch))))
        except RuntimeError as error:
            return str(error)
        return 0
    tables = run_all(args)
    if args.json:
        work = {kind: {"harnesses": rows, "ratios": compare(rows)} for kind, rows in tables.items()}
        print(json.dumps({"steps": args.steps, "work": work}, indent=2))
    else:
        for number, (kind, rows) in enumerate(tables.items()):
            if number:
                print()
            command = WORKS[kind].command.format(k="K")
            print(f"work: {kind} (`{command}`), steps: {args.steps}, runs: {args.runs}")
            print_report(rows, args.growth)
    return int(any("error" in result for rows in tables.values() for result in rows.values()))


if __name__ == "__main__":
    sys.exit(main())
