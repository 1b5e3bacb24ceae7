#!/usr/bin/env python3
"""The loop in Python: loop.py TASK [TRANSCRIPT]

`yoke status` names the next stage, so this is a place to add your own work between any two.
"""

import json
import subprocess
import sys
from pathlib import Path

TURN = ("llm", "--agent", "--input-format", "typed", "--output-format", "typed")


def read(transcript: Path, *command: str) -> subprocess.CompletedProcess[bytes]:
    with transcript.open("rb") as source:
        return subprocess.run(["yoke", *command], stdin=source, stdout=subprocess.PIPE, check=False)


def append(transcript: Path, *command: str, stdin: bytes) -> None:
    """The filter writes to the file itself, and so can lock it and sync it before each effect."""
    with transcript.open("ab") as sink:
        subprocess.run(["yoke", *command], input=stdin, stdout=sink, check=False)


def main(task: str, name: str = "transcript.jsonl") -> int:
    transcript = Path(name)
    append(transcript, "codec", "message", "--user", "-", stdin=task.encode())
    while read(transcript, "status", "--running").returncode == 0:
        stage = json.loads(read(transcript, "status", "--json").stdout)["next"]
        if stage == "model":
            append(transcript, "codec", "fold", stdin=read(transcript, *TURN).stdout)
        else:
            append(transcript, stage, stdin=transcript.read_bytes())
    answer = read(transcript, "status", "--answer")
    sys.stdout.buffer.write(answer.stdout)
    return answer.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) in (2, 3) else __doc__)
