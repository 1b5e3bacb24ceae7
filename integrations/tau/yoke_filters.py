"""yoke's loop as filters over one transcript. It pauses at allowed calls, which the caller runs."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    step: int
    index: int
    tool: str
    arguments: Json
    effect: str


@dataclass(frozen=True)
class Calls:
    """The gate has allowed these, and the loop waits for their results."""

    calls: list[Call]


@dataclass(frozen=True)
class Answer:
    text: str


@dataclass(frozen=True)
class Stopped:
    """A budget or a guard has stopped the model."""

    message: str


class Conversation:
    """A folder with a settings file and a transcript."""

    def __init__(self, folder: Path, settings: str) -> None:
        folder.mkdir(parents=True)
        config = folder / "yoke.toml"
        config.write_text(settings, encoding="utf-8")
        self.transcript = folder / "transcript.jsonl"
        self.transcript.touch()
        self.binary = os.environ.get("YOKE_BIN", "yoke")
        # The user's own settings could add servers, rules and hooks, which would change the score.
        self.environment = os.environ | {"YOKE_CONFIG": str(config), "XDG_CONFIG_HOME": str(folder)}

    def add_messages(self, messages: list[Json]) -> None:
        """Appends messages that are in OpenAI's format."""
        self.append(self.yoke("codec", "import", "--from=openai", stdin=json.dumps(messages)))

    def add_result(self, call: Call, text: str, is_error: bool) -> None:
        self.add_event("result", call, content=[{"text": {"text": text}}], isError=is_error)

    def advance(self) -> Calls | Answer | Stopped:
        """Runs the stages that are due, until one of them needs the caller."""
        while True:
            status = json.loads(self.yoke("status", "--json"))
            match status["next"]:
                case "done":
                    return Answer(status["answer"])
                case "stopped":
                    return stopped_by(status["stop"])
                case "waiting":
                    raise RuntimeError('a call waits for a person; leave `on_ask` at "deny"')
                case "model":
                    self.take_turn()
                case "act" if calls := self.allowed_calls():
                    for call in calls:
                        self.add_event("intent", call, effect=call.effect, time=milliseconds())
                    return Calls(calls)
                case stage:
                    # By now each allowed call has its result, so `act` has nothing to run. It adds
                    # an error for each invalid or refused call, and gives all of them to the model.
                    self.append(self.yoke(stage))

    def records(self) -> list[Json]:
        return [json.loads(line) for line in self.transcript.read_bytes().splitlines()]

    def take_turn(self) -> None:
        events = self.yoke("llm", "--agent", "--input-format=typed", "--output-format=typed")
        self.append(self.yoke("codec", "fold", stdin=events))

    def allowed_calls(self) -> list[Call]:
        """The calls that the gate has allowed and that have no result yet."""
        return [
            Call(entry["step"], entry["index"], entry["tool"], arguments_of(entry), entry["effect"])
            for entry in json.loads(self.yoke("show", "--calls", "--json"))
            if entry["decision"] == "allow" and entry["result"] is None
        ]

    def add_event(self, event: str, call: Call, **fields: object) -> None:
        record = {"event": event, "step": call.step, "index": call.index, **fields}
        self.append(json.dumps(record) + "\n")

    def append(self, records: str) -> None:
        with self.transcript.open("a", encoding="utf-8") as file:
            file.write(records)

    def yoke(self, *arguments: str, stdin: str | None = None) -> str:
        """What a command prints. It reads the transcript, unless it is given other input."""
        done = subprocess.run(
            [self.binary, *arguments],
            input=self.transcript.read_text("utf-8") if stdin is None else stdin,
            env=self.environment,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        # A stage that fails prints a stop, which the next `status` reports.
        if done.returncode != 0 and not done.stdout:
            raise RuntimeError(f"yoke {arguments[0]} exited with {done.returncode}: {done.stderr}")
        return done.stdout


def stopped_by(stop: Json) -> Stopped:
    """Raises if the model is not to blame, so that τ³ tries again and gives no reward."""
    if stop.get("outage") or stop["reason"] in ("usage", "error", "interrupted"):
        raise RuntimeError(f"yoke stopped: {stop['message']}")
    return Stopped(stop["message"])


def arguments_of(entry: Json) -> Json:
    """Models write an empty string for a call without arguments, and the gate accepts that."""
    arguments = entry["arguments"]
    return arguments if isinstance(arguments, dict) else {}


def milliseconds() -> int:
    return time.time_ns() // 1_000_000
