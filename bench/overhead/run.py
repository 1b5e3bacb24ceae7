#!/usr/bin/env python3
"""Measure agent harnesses' own overhead against a scripted model. See README.md."""

import argparse
import fcntl
import json
import os
import re
import shlex
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from statistics import mean, median

import mock_model
from mock_model import Json, Mock, Reply, Request, shell_call

HERE = Path(__file__).resolve().parent
PROMPT = "Run the steps."

CODEX_CONFIG = """
model = "mock"
model_provider = "mock"
approval_policy = "never"
sandbox_mode = "danger-full-access"  # like the other peers, which have no sandbox
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features = { plugins = false, apps = false, api_key_model_discovery = false, model_catalog_lookup = false }
model_providers.mock = { name = "mock", base_url = "$URL", env_key = "OPENAI_API_KEY", wire_api = "responses" }
"""
PI_MODELS = {
    "providers": {
        "mock": {
            "baseUrl": "$URL",
            "api": "openai-completions",
            "apiKey": "x",
            "models": [{"id": "mock"}],
        }
    }
}
OPENCODE_CONFIG = {
    "autoupdate": False,
    "share": "disabled",
    "provider": {
        "mock": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": "$URL", "apiKey": "x"},
            "models": {"mock": {}},
        }
    },
}


@dataclass
class Harness:
    command: str  # PROMPT is appended; $LIMIT is a budget that fits the steps
    env: dict[str, str] = field(default_factory=dict)  # beside OPENAI_BASE_URL and OPENAI_API_KEY
    files: dict[str, str] = field(default_factory=dict)  # written under HOME, with $URL filled in
    finish: str | None = None  # a last command, for a harness that text does not stop


HARNESSES = {
    "floor": Harness(shlex.join([sys.executable, str(HERE / "floor.py")])),
    "yoke": Harness(
        "yoke run -d openai/mock --window 100000000 --max-steps $LIMIT --max-tool-calls $LIMIT"
    ),
    "pi": Harness(
        "pi --model mock/mock --print",
        env={"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"},
        files={".pi/agent/models.json": json.dumps(PI_MODELS)},
    ),
    "codex": Harness(
        "codex exec --strict-config --skip-git-repo-check",
        files={".codex/config.toml": CODEX_CONFIG},
    ),
    "opencode": Harness(
        "opencode run --pure --model mock/mock",
        env={
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            "npm_config_offline": "true",
        },
        files={".config/opencode/opencode.json": json.dumps(OPENCODE_CONFIG)},
    ),
    "mini": Harness(
        "mini --model openai/mock --yolo --exit-immediately --cost-limit 0 --task",
        env={
            "MSWEA_CONFIGURED": "1",
            "MSWEA_COST_TRACKING": "ignore_errors",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        },
        finish="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT",
    ),
}
COLUMNS = {
    "start_s": ".3f",
    "gap_ms": ".1f",
    "cpu_ms_per_step": ".2f",
    "rss_mib": ".1f",
    "prompt_bytes": ".0f",
}
GROWTH_COLUMNS = {
    "first_cpu_ms": ".2f",
    "last_cpu_ms": ".2f",
    "first_request_kib": ".1f",
    "last_request_kib": ".1f",
    "cpu_us_per_added_kib": ".2f",
}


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


def model_input(body: Json) -> list[str]:
    """What the model reads, in order, each piece as compact JSON."""
    messages = body["messages"] if "messages" in body else body["input"]
    pieces = [body.get("tools"), body.get("instructions"), *messages]
    return [json.dumps(p, separators=(",", ":"), ensure_ascii=False) for p in pieces if p]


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
    first = previous = model_input(turns[0].body)
    prefix = True
    for k, turn in enumerate(turns[1:], 1):
        pieces = model_input(turn.body)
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


def require_full_sandbox(yoke: str, work: Path, env: dict[str, str]) -> None:
    doctor = subprocess.run(
        [yoke, "doctor", "--json"],
        cwd=work,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if doctor.returncode:
        raise RuntimeError(f"`yoke doctor` exited with {doctor.returncode}\n{doctor.stderr}")
    if json.loads(doctor.stdout)["sandbox"] != "full":
        raise RuntimeError(f"the sandbox is not fully enforced\n{doctor.stdout}")


def measure(name: str, args: argparse.Namespace, scratch: Path) -> Json:
    """One run. This is process 1 of new namespaces, so whatever it starts ends with it."""
    if os.getpid() != 1:
        raise RuntimeError("refusing to run outside the namespaces")
    with socket.socket() as s:  # SIOCSIFFLAGS: bring lo up
        fcntl.ioctl(s, 0x8914, struct.pack("16sH22x", b"lo", 1))
    harness = HARNESSES[name]
    path = "/usr/local/bin:/usr/bin:/bin"
    if args.peers:
        path = f"{args.peers}/node_modules/.bin:{args.peers}/venv/bin:{path}"
    program, *options = shlex.split(harness.command.replace("$LIMIT", str(args.steps + 1)))
    if name == "yoke":
        program = args.yoke
    found = shutil.which(program, path=path)
    if not found:
        hint = "build it, or give --yoke PATH" if name == "yoke" else "peers need --peers DIR"
        raise RuntimeError(f"cannot find {program} ({hint})")
    home, work, tmp, log = (scratch / part for part in ("home", "work", "tmp", "log"))
    for folder in home, work, tmp:
        folder.mkdir()
    steps = mock_model.steps(args.steps, harness.finish)
    turns: list[Request] = []
    samples: list[Usage] = []

    def script(number: int, body: Json) -> Reply:
        """Samples while the harness waits, outside the timed gaps."""
        if shell_call(body, ""):
            turns.append(server.requests[number])
            samples.append(tree_usage())
        return steps(number, body)

    with Mock(script) as server, log.open("w") as output:
        for file, text in harness.files.items():
            (home / file).parent.mkdir(parents=True, exist_ok=True)
            (home / file).write_text(text.replace("$URL", server.url))
        env = {
            "PATH": path,
            "HOME": str(home),
            "TMPDIR": str(tmp),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "OPENAI_BASE_URL": server.url,
            "OPENAI_API_KEY": "x",
            **harness.env,
        }
        started = time.monotonic()
        process = subprocess.Popen(
            [found, *options, PROMPT],
            cwd=work,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        try:
            status: int | str = process.wait(args.timeout)
        except subprocess.TimeoutExpired:
            status = "timeout"
    if name == "yoke":  # afterwards, so that it warms nothing for the timed start
        require_full_sandbox(found, work, env)
    if status != 0 or len(turns) != args.steps + 1:
        raise RuntimeError(
            f"exit: {status}, {len(turns)} of {args.steps + 1} requests\n"
            + log.read_text(errors="replace")[-2000:]
        )
    result = summarize(started, turns, samples)
    if name == "yoke" and not result["prefix"]:
        raise RuntimeError("the history was compacted or rewritten")
    return result | {"side_requests": len(server.requests) - len(turns)}


def run_isolated(name: str) -> Json:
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
                scratch,
                *sys.argv[1:],
            ],
            capture_output=True,
            text=True,
            check=False,
        )
    return {"error": done.stderr.strip()} if done.returncode else json.loads(done.stdout)


def combine(runs: list[Json]) -> Json:
    """Medians over the runs; one failed run fails the harness."""
    if failed := [run for run in runs if "error" in run]:
        return failed[0] | {"runs": runs}
    medians = {key: median(run[key] for run in runs) for key in COLUMNS | GROWTH_COLUMNS}
    return medians | {"prefix": all(run["prefix"] for run in runs), "runs": runs}


def compare(results: dict[str, Json]) -> dict[str, Json]:
    """yoke beside the peer with the lowest figure, measure by measure."""
    passed = {name: result for name, result in results.items() if "error" not in result}
    peers = [name for name in passed if name not in ("yoke", "floor")]
    if "yoke" not in passed or not peers:
        return {}
    ratios = {}
    for key in "start_s", "cpu_ms_per_step", "rss_mib", "prompt_bytes":
        label, base = key, 0.0
        if key == "cpu_ms_per_step":
            if "floor" not in passed:
                continue
            label, base = "cpu_ms_above_floor", passed["floor"][key]
        lowest, peer = min((passed[name][key], name) for name in peers)
        ours, best = passed["yoke"][key] - base, lowest - base
        ratio = ours / best if best > 0 else None
        ratios[label] = {"yoke": ours, "best": best, "peer": peer, "ratio": ratio}
    return ratios


def print_table(results: dict[str, Json], columns: dict[str, str]) -> None:
    print("harness ", *columns, "prefix", sep="  ")
    for name, result in results.items():
        if "error" in result:
            print(f"{name:8}  failed")
            continue
        cells = (f"{result[key]:{len(key)}{form}}" for key, form in columns.items())
        print(f"{name:8}", *cells, "yes" if result["prefix"] else "no", sep="  ")


def print_ratios(ratios: dict[str, Json]) -> None:
    print(f"{'yoke / best peer':18}  {'ratio':>7}  {'yoke':>9}  {'best':>9}  peer")
    for label, row in ratios.items():
        ratio = "-" if row["ratio"] is None else f"{row['ratio']:.3f}"
        form = COLUMNS.get(label, ".2f")
        print(
            f"{label:18}  {ratio:>7}  {row['yoke']:9{form}}  {row['best']:9{form}}  {row['peer']}"
        )


def main() -> int | str:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("harness", nargs="+", choices=HARNESSES)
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
    parser.add_argument("--inside", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.steps < 1 or args.runs < 1:
        parser.error("--steps and --runs must be at least 1")
    if args.inside:
        try:
            print(json.dumps(measure(args.inside[0], args, Path(args.inside[1]))))
        except RuntimeError as error:
            return str(error)
        return 0
    runs: dict[str, list[Json]] = {name: [] for name in args.harness}
    for _ in range(args.runs):
        for name, so_far in runs.items():
            so_far.append(result := run_isolated(name))
            if "error" in result:
                print(f"{name}: {result['error']}", file=sys.stderr)
    results = {name: combine(runs[name]) for name in runs}
    ratios = compare(results)
    if args.json:
        print(json.dumps({"steps": args.steps, "harnesses": results, "ratios": ratios}, indent=2))
    else:
        print_table(results, COLUMNS)
        if ratios:
            print()
            print_ratios(ratios)
        if args.growth:
            print()
            print_table(results, GROWTH_COLUMNS)
    return int(any("error" in result for result in results.values()))


if __name__ == "__main__":
    sys.exit(main())
