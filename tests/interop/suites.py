"""Writes suites and scripted models for the tests of `yoke eval` and what reads its results."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from harness import (
    Json,
    Reply,
    Request,
    Yoke,
    call,
    jsonl,
    message,
    read_records,
    serving,
    sse,
    text,
)

Turn = str | tuple[str, Json]
SAYS_YES = 'prompt = "Well?"\n[check]\nanswer = "yes"\n'


def script(*turns: Turn) -> str:
    """A fixture. A turn is an answer, or a tool's name with its arguments."""
    parts = (text(turn) if isinstance(turn, str) else call("a", *turn) for turn in turns)
    return jsonl(message("assistant", part) for part in parts)


def bash(command: str) -> Turn:
    return "bash", {"command": command}


def device(yoke: Yoke, *turns: Turn, name: str = "script") -> str:
    return f"fixture/{yoke.file(f'{name}.jsonl', script(*turns))}"


def write(folder: Path, files: Mapping[str, str]) -> Path:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    return folder


def rows(folder: Path) -> list[Json]:
    return read_records(folder / "results.jsonl")


def causes(folder: Path) -> dict[str, str | None]:
    return {row["task_id"]: row["cause"] for row in rows(folder)}


def own_temp_folder(yoke: Yoke) -> None:
    (yoke.folder / "temp").mkdir()
    yoke.env["TMPDIR"] = str(yoke.folder / "temp")


def leftovers(yoke: Yoke) -> set[Path]:
    """What is in the temp folder, and in the folders that yoke makes for its state and cache."""
    patterns = ("temp/*", "state/yoke/*/*", "cache/yoke/*/*")
    return {path for pattern in patterns for path in yoke.folder.glob(pattern)}


def says(words: str) -> Reply:
    """A reply that read 900 tokens, 300 of them from a cache, and wrote 100."""
    usage = {
        "prompt_tokens": 900,
        "completion_tokens": 100,
        "prompt_tokens_details": {"cached_tokens": 300},
    }
    choice = {"index": 0, "delta": {"content": words}, "finish_reason": "stop"}
    return sse([{"choices": [choice], "usage": usage}, "data: [DONE]"])


def refuses(status: int) -> Reply:
    return Reply(b'{"error":{"message":"Not now."}}', status=status)


@contextmanager
def provider(yoke: Yoke, answer: Callable[[Json], Reply]) -> Iterator[list[Json]]:
    """Serves the devices `mock/*`, at a dollar a reply of `says`. Yields the requests so far."""
    bodies: list[Json] = []

    def record(request: Request) -> Reply:
        body = json.loads(request.body)
        bodies.append(body)
        return answer(body)

    with serving(record) as url:
        settings = (
            f'retries = 0\n[devices.mock]\ndriver = "openai"\nbase_url = "{url}"\n'
            '[prices]\n"mock/*" = { input = 1000, output = 1000 }\n'
        )
        write(yoke.folder, {"config/yoke/yoke.toml": settings})
        yield bodies
