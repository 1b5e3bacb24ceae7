"""The kinds of work: the command of each step, and what it must leave in the workspace."""

from dataclasses import dataclass
from pathlib import Path

PROMPT = "Run the steps."


@dataclass
class Work:
    command: str  # of step k; it prints `step-{k}`
    file: str | None = None  # where step k writes that same line


WORKS = {
    "echo": Work("echo step-{k}"),
    "write": Work("echo step-{k} | tee file-{k}.txt", file="file-{k}.txt"),
}


def require_files(work: Work, steps: int, workspace: Path) -> None:
    if not work.file:
        return
    for k in range(1, steps + 1):
        file = workspace / work.file.format(k=k)
        if not file.is_file():
            raise RuntimeError(f"step {k} did not write {file.name}")
        if (content := file.read_bytes()) != f"step-{k}\n".encode():
            raise RuntimeError(f"step {k} left {content[:80]!r} in {file.name}")
