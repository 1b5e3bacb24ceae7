"""The figures of one run, from its requests and from samples of its processes."""

import os
import re
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import mean, median

from mock_model import Json, Request, model_input
from workloads import PROMPT


@dataclass
class Usage:
    cpu_s: float
    rss_mib: float


def own_cpu_s(pid: int) -> float:
    """CPU time of all threads of a process, ended ones included, to the nanosecond."""
    return time.clock_gettime(~pid << 3 | 2)  # the clock that clock_getcpuclockid(3) names


def tree_usage() -> Usage:
    """CPU time and summed peak RSS of every other process in this PID namespace."""
    cpu_s, kib = 0.0, 0
    for pid in os.listdir("/proc"):
        if not pid.isdigit() or int(pid) == os.getpid():
            continue
        try:
            stat = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            reaped_ticks = int(stat[13]) + int(stat[14])  # Linux shows no finer sum for children
            cpu_s += own_cpu_s(int(pid)) + reaped_ticks / os.sysconf("SC_CLK_TCK")
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
        except OSError:  # it has just ended
            continue
        if peak and not int(stat[6]) & 0x40:  # before exec, a fork shows its parent's pages
            kib += int(peak[1])
    return Usage(cpu_s, kib / 1024)


def cpu_ms_per_step(samples: list[Usage]) -> float:
    return 1000 * (samples[-1].cpu_s - samples[0].cpu_s) / (len(samples) - 1)


def growth(turns: list[Request], samples: list[Usage]) -> Json:
    """CPU per step, and the size of the request that ends a step, in the first and last tenth."""
    tenth = max(1, (len(turns) - 1) // 10)
    first_cpu = cpu_ms_per_step(samples[: tenth + 1])
    last_cpu = cpu_ms_per_step(samples[-tenth - 1 :])
    first_kib = mean(turn.size for turn in turns[1 : tenth + 1]) / 1024
    last_kib = mean(turn.size for turn in turns[-tenth:]) / 1024
    added_kib = last_kib - first_kib
    return {
        "first_cpu_ms": first_cpu,
        "last_cpu_ms": last_cpu,
        "first_request_kib": first_kib,
        "last_request_kib": last_kib,
        "cpu_us_per_added_kib": 1000 * (last_cpu - first_cpu) / added_kib if added_kib else 0.0,
    }


def summarize(started: float, turns: list[Request], samples: list[Usage]) -> Json:
    first = previous = model_input(turns[0])
    prefix = True
    for k, turn in enumerate(turns[1:], 1):
        pieces = model_input(turn)
        if not any(re.search(rf"(?<!echo )step-{k}\b", p) for p in pieces[-3:]):
            raise RuntimeError(f"the output of step {k} did not come back")
        prefix = prefix and pieces[: len(previous)] == previous
        previous = pieces
    return {
        "start_s": turns[0].arrived - started,
        "gap_ms": 1000 * median(b.arrived - a.replied for a, b in pairwise(turns)),
        "cpu_ms_per_step": cpu_ms_per_step(samples),
        "rss_mib": max(sample.rss_mib for sample in samples),
        "prompt_bytes": len("".join(first).replace(PROMPT, "").encode()),
        "prefix": prefix,
        "start_cpu_s": samples[0].cpu_s,
        **growth(turns, samples),
    }
