"""One run of one harness, and the checks that it did the work."""

import argparse
import fcntl
import json
import os
import shlex
import shutil
import socket
import struct
import subprocess
import time
from pathlib import Path

import mock_model
from figures import Usage, summarize, tree_usage
from harnesses import HARNESSES, YOKES
from mock_model import Json, Mock, Reply, Request, shell_call
from workloads import PROMPT, WORKS, require_files


def require_full_sandbox(yoke: str, workspace: Path, env: dict[str, str]) -> None:
    doctor = subprocess.run(
        [yoke, "doctor", "--json"],
        cwd=workspace,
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


def require_guarded_writes(home: Path, steps: int) -> None:
    """yoke's transcript must show a checkpoint, then a reversible intent for every step."""
    events = [
        json.loads(line)
        for transcript in (home / ".local/state/yoke").rglob("*.jsonl")
        for line in transcript.read_bytes().splitlines()
    ]
    first = next((n for n, e in enumerate(events) if e.get("event") == "checkpoint"), None)
    if first is None:
        raise RuntimeError("the transcript has no checkpoint")
    effects = [e["effect"] for e in events[first:] if e.get("event") == "intent"]
    if (guarded := effects.count("reversible")) != steps:
        raise RuntimeError(f"{guarded} of {steps} steps have a reversible intent and a checkpoint")


def find_program(name: str, args: argparse.Namespace, path: str) -> str:
    program = args.yoke if name in YOKES else shlex.split(HARNESSES[name].command)[0]
    if found := shutil.which(program, path=path):
        return str(found)
    hint = "build it, or give --yoke PATH" if name in YOKES else "peers need --peers DIR"
    raise RuntimeError(f"cannot find {program} ({hint})")


def fill(text: str, server: Mock, steps: int) -> str:
    text = text.replace("$URL", server.url).replace("$ORIGIN", server.origin)
    return text.replace("$LIMIT", str(steps + 1))


def measure(name: str, kind: str, args: argparse.Namespace, scratch: Path) -> Json:
    """One run. This is process 1 of new namespaces, so whatever it starts ends with it."""
    if os.getpid() != 1:
        raise RuntimeError("refusing to run outside the namespaces")
    with socket.socket() as s:  # SIOCSIFFLAGS: bring lo up
        fcntl.ioctl(s, 0x8914, struct.pack("16sH22x", b"lo", 1))
    harness, work = HARNESSES[name], WORKS[kind]
    path = "/usr/local/bin:/usr/bin:/bin"
    if args.peers:
        path = f"{args.peers}/node_modules/.bin:{args.peers}/venv/bin:{path}"
    program = find_program(name, args, path)
    home, workspace, tmp, log = (scratch / part for part in ("home", "work", "tmp", "log"))
    for folder in home, workspace, tmp:
        folder.mkdir()
    steps = mock_model.steps(args.steps, harness.finish, work.command)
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
            (home / file).write_text(fill(text, server, args.steps))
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
        options = shlex.split(fill(harness.command, server, args.steps))[1:]
        started = time.monotonic()
        process = subprocess.Popen(
            [program, *options, PROMPT],
            cwd=workspace,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        try:
            status: int | str = process.wait(args.timeout)
        except subprocess.TimeoutExpired:
            status = "timeout"
    if name in YOKES:  # afterwards, so that it warms nothing for the timed start
        require_full_sandbox(program, workspace, env)
    if status != 0 or len(turns) != args.steps + 1:
        raise RuntimeError(
            f"exit: {status}, {len(turns)} of {args.steps + 1} requests\n"
            + log.read_text(errors="replace")[-2000:]
        )
    if others := {turn.path for turn in turns} - {harness.api}:
        raise RuntimeError(f"requests went to {', '.join(sorted(others))}, not {harness.api}")
    require_files(work, args.steps, workspace)
    if name in YOKES and work.file:
        require_guarded_writes(home, args.steps)
    result = summarize(started, turns, samples)
    if name in YOKES and not result["prefix"]:
        raise RuntimeError("the history was compacted or rewritten")
    return result | {"side_requests": len(server.requests) - len(turns)}
