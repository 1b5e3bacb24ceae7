#!/usr/bin/env python3
"""The CPU and memory that `yoke eval` takes for many trials of a scripted model."""

import argparse
import json
import resource
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/interop"))

from harness import Yoke, scratch
from suites import Turn, bash, device, write

TASKS = 10
TASK = 'prompt = "What is the code?"\nfiles.note = "The code is 4172."\ncheck.answer = "4172"\n'
CALLS: dict[str, Turn] = {
    "read": ("read", {"path": "note"}),
    "write": ("write", {"path": "copy", "content": "4172"}),
    "bash": bash("cp note copy"),
}
POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Use:
    cpu_seconds: float
    seconds: float
    peak_bytes: int
    successes: int


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def peak_memory(process: subprocess.Popen[bytes]) -> int:
    """Waits for the process. `ru_maxrss` will not do, since it starts at the size of Python."""
    peak = 0
    while process.poll() is None:
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                peak = int(line.split()[1]) * 1024
        time.sleep(POLL_SECONDS)
    return peak


def evaluate(yoke: Yoke, tool: str, trials: int, jobs: int) -> Use:
    suite = write(yoke.folder / "suite", {f"task-{n}.toml": TASK for n in range(TASKS)})
    flags = ["-d", device(yoke, CALLS[tool], "It is 4172."), "-k", trials // TASKS, "-j", jobs]
    command = list(map(str, [yoke.binary, "eval", suite, *flags, "--json"]))
    scores, log = yoke.folder / "scores.json", yoke.folder / "log"
    cpu, start = cpu_of_children(), time.perf_counter()
    with scores.open("w") as stdout, log.open("w") as stderr:
        process = subprocess.Popen(
            command, cwd=yoke.work, env=yoke.env, stdout=stdout, stderr=stderr
        )
        peak = peak_memory(process)
    if process.returncode != 0:
        sys.exit(log.read_text())
    [score] = json.loads(scores.read_text())["scores"]
    return Use(cpu_of_children() - cpu, time.perf_counter() - start, peak, score["successes"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--trials", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--tool", choices=CALLS, default="read", help="what each trial calls once")
    parser.add_argument("--jobs", type=int, default=4)
    args = parser.parse_args()
    if any(trials <= 0 or trials % TASKS for trials in args.trials):
        parser.error(f"--trials must be multiples of {TASKS}")
    print(f"{'trials':>8}{'passed':>8}{'seconds':>10}{'CPU per trial, ms':>20}{'peak, MB':>11}")
    all_passed = True
    for trials in args.trials:
        with scratch(args.binary) as yoke:
            use = evaluate(yoke, args.tool, trials, args.jobs)
        each, peak = 1000 * use.cpu_seconds / trials, use.peak_bytes / 1e6
        print(f"{trials:8}{use.successes:8}{use.seconds:10.1f}{each:20.2f}{peak:11.1f}")
        all_passed &= use.successes == trials
    return int(not all_passed)


if __name__ == "__main__":
    sys.exit(main())
