#!/usr/bin/env python3
"""Runs everyday commands in the sandbox and outside it, and compares what comes of each."""

import argparse
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/interop"))

from harness import Json, call, jsonl, message, read_records, text

TIME_LIMIT = 600
GIT_SETTINGS = """\
[user]
name = A
email = a@example.com
[init]
defaultBranch = main
[protocol "file"]
allow = always
"""
# A command outside has no terminal or editor either, and the same times give the same commits.
UNATTENDED = {
    "GIT_EDITOR": "true",
    "GIT_PAGER": "cat",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "GIT_AUTHOR_DATE": "2020-01-01T00:00:00Z",
    "GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z",
}


@dataclass(frozen=True)
class Command:
    run: str
    expect: str | None = None
    """Words that both outputs must have. Without any, the two must be the same."""
    fails: bool = False
    downloads: bool = False
    """It needs a registry, so it may ask for a host."""


@dataclass(frozen=True)
class Day:
    """A small project, and a run of commands in it."""

    name: str
    needs: list[str]
    is_quick: bool
    files: dict[str, str]
    setup: str
    """What the user did before, outside the sandbox."""
    commands: list[Command]

    @classmethod
    def read(cls, path: Path) -> "Day":
        data = tomllib.loads(path.read_text(encoding="utf-8"))
        entries = [
            {"run": entry} if isinstance(entry, str) else entry for entry in data["commands"]
        ]
        commands = [Command(**entry) for entry in entries]
        return cls(path.stem, data["needs"], data["quick"], data["files"], data["setup"], commands)


@dataclass(frozen=True)
class Outcome:
    failed: bool
    output: str
    questions: list[Json]


class Desk:
    """A user's home folder, and two copies of a project in it."""

    def __init__(self, folder: Path, day: Day) -> None:
        self.folder = folder
        self.day = day
        self.sessions: list[int] = []
        home = folder / "home"
        home.mkdir()
        (home / ".gitconfig").write_text(GIT_SETTINGS)
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = unused.getsockname()[1]
        # Version managers find their toolchains through the real home folder.
        managers = {"RUSTUP_HOME": ".rustup", "PYENV_ROOT": ".pyenv"}
        self.env = {name: str(Path.home() / place) for name, place in managers.items()}
        for name, value in os.environ.items():
            if not name.startswith(("XDG_", "YOKE_", "CARGO_", "MAKE", "MFLAGS")):
                self.env[name] = value
        self.env |= UNATTENDED | {"HOME": str(home), "PORT": str(port), "NAME": folder.name}
        # Java takes the home folder from the account.
        self.env["GRADLE_USER_HOME"] = str(home / ".gradle")

    def project(self, side: str) -> Path:
        project = self.folder / "home" / side / "project"
        for name, content in self.day.files.items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_text(content, encoding="utf-8")
        outcome = self.shell(f"set -e\n{self.day.setup}", project)
        if outcome.failed:
            sys.exit(f"the set-up of {self.day.name} failed:\n{outcome.output}")
        return project

    def shell(self, command: str, project: Path) -> Outcome:
        # A pipe would stay open for as long as a server in the background does.
        with tempfile.TemporaryFile() as output:
            shell = subprocess.Popen(
                ["bash", "-c", command],
                cwd=project,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            self.sessions.append(shell.pid)
            status = shell.wait(TIME_LIMIT)
            output.seek(0)
            return Outcome(status != 0, output.read().decode(errors="replace"), [])

    def outside(self) -> list[Outcome]:
        project = self.project("outside")
        return [self.shell(command.run, project) for command in self.day.commands]

    def inside(self, binary: Path) -> list[Outcome]:
        project = self.project("inside")
        calls = [
            call("a", "bash", {"command": command.run, "timeout": TIME_LIMIT})
            for command in self.day.commands
        ]
        script, transcript, asked = (
            self.folder / name for name in ("script", "transcript", "asked")
        )
        script.write_text(jsonl(message("assistant", part) for part in [*calls, text("Done.")]))
        asked.touch()
        flags = [
            "--transcript",
            str(transcript),
            "--approver",
            f"cat >> '{asked}'; echo conversation",
        ]
        done = subprocess.run(
            [str(binary), "run", "-d", f"fixture/{script}", *flags, "Work."],
            cwd=project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            sys.exit(f"yoke failed on {self.day.name}:\n{done.stderr}")
        questions = [json.loads(line) for line in asked.read_text().splitlines()]
        return [
            Outcome(
                record.get("isError", False),
                record["content"][0]["text"]["text"],
                [question for question in questions if question["step"] == record["step"]],
            )
            for record in read_records(transcript)
            if record.get("event") == "result"
        ]

    def repository(self, side: str) -> str:
        """What the user's own git sees afterwards."""
        state = (
            "git status --short --branch; git for-each-ref; git stash list; git fsck --no-dangling"
        )
        return comparable(self.shell(state, self.folder / "home" / side / "project").output)

    def tidy(self) -> None:
        for session in self.sessions:
            with suppress(ProcessLookupError):
                os.killpg(session, signal.SIGKILL)
        subprocess.run(
            ["sh", "-c", 'rm -rf /tmp/"$0"*; chmod -R u+w "$1"', self.folder.name, self.folder],
            check=True,
        )


def comparable(output: str) -> str:
    """The output without yoke's notes, and without what differs between any two runs."""
    output = re.sub(r"(?m)^\[(exit status|sandbox:|what it left) .*\]$|^\(no output\)$", "", output)
    output = re.sub(r"(?m)^.*There is no editor.*\n", "", output)
    output = re.sub(r"\d+(\.\d+)? ?m?s\b", "TIME", output)
    return output.replace("/inside/", "/outside/").strip()


def fault(command: Command, inside: Outcome, outside: Outcome) -> str | None:
    if outside.failed != command.fails or (command.expect or "") not in outside.output:
        return "it does not do what the day expects, even outside"
    if any(not (command.downloads and question["hosts"]) for question in inside.questions):
        return f"it asked: {[question['reason'] for question in inside.questions]}"
    if inside.failed != outside.failed:
        return "it ended otherwise"
    if command.expect is None and comparable(inside.output) != comparable(outside.output):
        return "it printed something else"
    if (command.expect or "") not in inside.output:
        return f"it did not print {command.expect!r}"
    return None


def work(day: Day, binary: Path) -> tuple[int, int]:
    """Returns how many things differed, and how many questions were asked."""
    # Projects are rarely under /tmp, which the sandbox treats apart.
    with tempfile.TemporaryDirectory(prefix="workday-", dir="/var/tmp") as folder:
        desk = Desk(Path(folder), day)
        try:
            # Inside goes first, so that it does not profit from what the other side downloads.
            inside, outside = desk.inside(binary), desk.outside()
            repositories = desk.repository("inside"), desk.repository("outside")
        finally:
            desk.tidy()
    differences = 0
    for command, ours, theirs in zip(day.commands, inside, outside, strict=True):
        if why := fault(command, ours, theirs):
            differences += 1
            print(f"{day.name}: {command.run}\n  {why}")
            print(f"--- inside\n{ours.output[-2000:]}\n--- outside\n{theirs.output[-2000:]}")
    if repositories[0] != repositories[1]:
        differences += 1
        print(f"{day.name}: the repositories differ", *repositories, sep="\n---\n")
    return differences, sum(len(outcome.questions) for outcome in inside)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("days", nargs="*", help="only these")
    parser.add_argument("--quick", action="store_true", help="only the days that need no registry")
    args = parser.parse_args()
    days = [Day.read(path) for path in sorted(Path(__file__).parent.glob("days/*.toml"))]
    if unknown := set(args.days) - {day.name for day in days}:
        sys.exit(f"there is no day {', '.join(sorted(unknown))}")
    days = [
        day
        for day in days
        if (day.is_quick or not args.quick) and day.name in (args.days or [day.name])
    ]
    if missing := {program for day in days for program in day.needs if not shutil.which(program)}:
        sys.exit(f"install {', '.join(sorted(missing))}, or name the days to run")
    failed = 0
    for day in days:
        differences, questions = work(day, args.binary.resolve(strict=True))
        failed += differences
        print(
            f"{day.name:16}{len(day.commands):3} commands{differences:3} differ{questions:3} questions",
            flush=True,
        )
    print(f"{sum(len(day.commands) for day in days) - failed} passed, {failed} failed")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
