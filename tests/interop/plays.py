"""Has a fixture device make given calls, and reads what came of them. Benchmarks use it too."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import Json, Yoke, call, jsonl, message, parts_of, read_records, text

Call = tuple[str, Json]

PACKAGES = Path(__file__).parent / "node_modules"


def script(code: str) -> Call:
    return "execute", {"code": code}


def program(name: str, shell: str, effect: str = "read", keys: str = "") -> str:
    """The TOML for a tool that takes any arguments and runs beside the settings file."""
    return (
        f"[tools.{name}]\ncommand = {json.dumps(['sh', '-c', shell])}\n"
        f'effect = "{effect}"\ninput_schema = {{ additionalProperties = true }}\n{keys}\n'
    )


def rule(tool: str, then: str) -> str:
    return f'[[rules]]\ntool = "{tool}"\nthen = "{then}"\nreason = "House rule"\n'


@dataclass(frozen=True)
class Result:
    text: str
    is_error: bool = False


class Play:
    """One conversation. Its settings and its device apply to every command of `yoke`."""

    def __init__(self, yoke: Yoke, settings: str = "") -> None:
        self.yoke, self.path = yoke, yoke.folder / "transcript.jsonl"
        self.path.unlink(missing_ok=True)
        yoke.env["YOKE_CONFIG"] = str(yoke.file("settings.toml", settings))

    def propose(self, *steps: Call | list[Call]) -> "Play":
        """The model will take these steps, and then answer."""
        turns = [
            message("assistant", *(call(f"c{place}", *one) for place, one in enumerate(calls)))
            for calls in (step if isinstance(step, list) else [step] for step in steps)
        ]
        turns.append(message("assistant", text("Done.")))
        self.yoke.env["YOKE_DEVICE"] = f"fixture/{self.yoke.file('fixture.jsonl', jsonl(turns))}"
        return self

    def command(self, *flags: object) -> list[str]:
        """Starts the conversation, or goes on with it."""
        task = [] if self.path.exists() else ["Go."]
        return [str(word) for word in ("run", "--transcript", self.path, *flags, *task)]

    def attempt(self, *flags: object) -> subprocess.CompletedProcess[str]:
        return self.yoke.attempt(*self.command(*flags))

    def start(self, *flags: object) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [self.yoke.binary, *self.command(*flags)],
            cwd=self.yoke.work,
            env=self.yoke.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def finish(self, *flags: object) -> list[Result]:
        self.yoke(*self.command(*flags))
        return self.results()

    def run(self, *steps: Call | list[Call]) -> list[Result]:
        return self.propose(*steps).finish()

    def shell_loop(self) -> subprocess.CompletedProcess[str]:
        """The same conversation with a process for each stage."""
        links = self.yoke.folder / "bin"
        links.mkdir()
        (links / "yoke").symlink_to(self.yoke.binary)
        return subprocess.run(
            ["sh", Path(__file__).parents[2] / "examples/loop.sh", "Go.", self.path],
            cwd=self.yoke.work,
            env={**self.yoke.env, "PATH": f"{links}:{self.yoke.env['PATH']}"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=600,
            check=False,
        )

    def messages(self) -> list[Json]:
        return [record for record in read_records(self.path) if "role" in record]

    def events(self, kind: str) -> list[Json]:
        return [record for record in read_records(self.path) if record.get("event") == kind]

    def results(self) -> list[Result]:
        """What the model was told about each of its calls."""
        return [
            Result(part["content"][0]["text"]["text"], part.get("isError", False))
            for part in parts_of(self.messages(), "functionResult")
        ]

    def offered(self) -> dict[str, Json]:
        return {tool["name"]: tool for tool in self.events("context")[-1]["tools"]}

    def audit(self) -> list[Json]:
        calls: list[Json] = json.loads(self.yoke("show", "--calls", "--json", self.path))
        return calls

    def status(self) -> Json:
        status: Json = json.loads(self.yoke("status", "--json", stdin=self.path.read_text()))
        return status

    def lines(self, name: str) -> list[str]:
        """What tools have written to a file beside the settings."""
        file = self.yoke.folder / name
        return file.read_text().splitlines() if file.exists() else []
