#!/usr/bin/env python3
"""What an agent SDK itself costs when the model answers at once, beside its peers.

Each subject has one async tool, which a mock server tells it to call. yoke's figures count both of
its processes, with the transcript on disk. The peers keep their conversations in memory only.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "overhead"))

from figures import Usage, own_cpu_s
from mock_model import Call, Json, Mock, Reply, Text

# The first of each language is ours.
SUBJECTS = {
    "python": ["with_yoke", "with_pydantic_ai", "with_openai_agents", "with_langgraph"],
    "typescript": ["with_yoke", "with_ai_sdk"],
}


@dataclass
class Figures:
    start_ms: float
    step_cpu_ms: float
    memory_mib: float


class BusyMock(Mock):
    request_queue_size = 4096


def usage_of_tree(pid: int) -> Usage:
    """The CPU time and the summed peak memory of a process and its children."""
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    total = Usage(own_cpu_s(pid), int(peak[1]) / 1024 if peak else 0)
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, check=False).stdout
    for child in map(usage_of_tree, map(int, children.split())):
        total = Usage(total.cpu_s + child.cpu_s, total.rss_mib + child.rss_mib)
    return total


def run(command: list[Path | str], conversations: int, steps: int) -> tuple[float, Usage, Usage]:
    """The time to the first request, and the usage at the first request and at the last."""
    samples: list[Usage] = []
    last = conversations * (steps + 1) - 1

    def script(number: int, body: Json) -> Reply:
        if number in (0, last):
            samples.append(usage_of_tree(process.pid))
        results = [message for message in body["messages"] if message["role"] == "tool"]
        if results and f"value {len(results)}" not in str(results[-1]["content"]):
            return Text("The tool's result is missing.")
        return Call("look_up", {"key": len(results) + 1}) if len(results) < steps else Text("done")

    with BusyMock(script) as server, TemporaryDirectory() as home:
        env = {"PATH": os.environ["PATH"], "HOME": home}
        env |= {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "x"}
        started = time.monotonic()
        words = [*command, str(conversations), str(steps)]
        process = subprocess.Popen(words, cwd=home, env=env, stdout=subprocess.PIPE, text=True)
        answers = process.communicate()[0].split()
    if answers != ["done"] * conversations or len(server.requests) != last + 1:
        sys.exit(f"{command} did not do the work: {answers[:10]}")
    return server.requests[0].arrived - started, samples[0], samples[-1]


def measure(command: list[Path | str], steps: int, conversations: int) -> Figures:
    start, first, last = run(command, 1, steps)
    crowd = run(command, conversations, 1)[2]
    return Figures(1000 * start, 1000 * (last.cpu_s - first.cpu_s) / steps, crowd.rss_mib)


def command_for(language: str, subject: str, folder: Path) -> list[Path | str]:
    if language == "python":
        return [folder / "venv/bin/python", HERE / "subjects" / f"{subject}.py"]
    return ["node", folder / "node" / f"{subject}.js"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where install.sh has put the subjects")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--conversations", type=int, default=1000)
    args = parser.parse_args()
    for language, subjects in SUBJECTS.items():
        commands = {name: command_for(language, name, args.folder.resolve()) for name in subjects}
        runs: dict[str, list[Figures]] = {name: [] for name in subjects}
        # A first run reads its files from disk, and is not counted.
        for command in commands.values():
            run(command, 1, 1)
        for _ in range(args.runs):
            for name, command in commands.items():
                runs[name].append(measure(command, args.steps, args.conversations))
        print(f"\n{language:20}{'start, ms':>12}{'CPU a step, ms':>16}{'memory, MiB':>14}")
        rows = []
        for name, figures in runs.items():
            rows.append([median(column) for column in zip(*map(astuple, figures), strict=True)])
            print("{:20}{:12.0f}{:16.2f}{:14.0f}".format(name, *rows[-1]))
        ratios = [ours / min(peers) for ours, *peers in zip(*rows, strict=True)]
        print("{:20}{:12.2f}{:16.2f}{:14.2f}".format("over the best peer", *ratios), flush=True)


if __name__ == "__main__":
    main()
