"""A real Temporal server and workers on loopback. The benchmark uses them too."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "interop"))

from harness import Json, Yoke, call, jsonl, message, parts_of, text

Process = subprocess.Popen[bytes]
QUEUES = count()

# `pay` keeps a ledger of its effects, and lingers so that kills land before its result.
SETTINGS = """
device = "fixture/two-cities"
autonomy = "alone"

[tools.pay]
description = "Pays once."
command = ["sh", "-c", '''
echo "$YOKE_CALL_ID $(cat)" >> ledger
while [ -e hold ]; do sleep 0.05; done
sleep 0.01; echo paid''']
input_schema = { type = "object", properties = { n = { type = "integer" } } }
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def until(condition: Callable[[], object], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never held")
        time.sleep(0.05)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def end(process: Process) -> None:
    process.kill()
    process.wait()


def script(*steps: tuple[str, Json], answer: str = "Done.") -> str:
    """A scripted model that makes one call a step."""
    turns = [message("assistant", call(f"c{n}", *step)) for n, step in enumerate(steps)]
    lines: str = jsonl([*turns, message("assistant", text(answer))])
    return lines


def messages(records: Iterable[Json]) -> list[Json]:
    return [record for record in records if "role" in record]


class Server:
    """Temporal's development server. Its data outlasts a restart."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.start()

    def start(self) -> None:
        flags = ["--headless", "--ip", "127.0.0.1", "--port", str(self.port)]
        with (self.folder / "temporal.log").open("ab") as log:
            self.process = subprocess.Popen(
                ["temporal", "server", "start-dev", *flags, "--db-filename", "temporal.db"],
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
        until(lambda: is_listening(self.port) and self.ask("workflow", "count").returncode == 0)

    def ask(self, *args: str) -> subprocess.CompletedProcess[str]:
        command = ["temporal", *args, "--address", self.address]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def restart(self) -> None:
        end(self.process)
        self.start()


@contextmanager
def temporal(folder: Path) -> Iterator[Server]:
    server = Server(folder)
    try:
        yield server
    finally:
        end(server.process)


class Fleet:
    """A client with a queue and a store of its own. Each worker has its own home, as on a machine."""

    def __init__(self, binary: str | Path, folder: Path, server: Server) -> None:
        self.client = Yoke(binary, folder)
        self.folder = folder
        self.store = folder / "store"
        self.store.mkdir()
        self.queue = f"queue-{os.getpid()}-{next(QUEUES)}"
        self.env: dict[str, str] = self.client.env
        self.env |= {
            "TEMPORAL_ADDRESS": server.address,
            "YOKE_FLEET_STORE": str(self.store),
            "YOKE_FLEET_QUEUE": self.queue,
        }
        self.settings: Path = self.client.file("worker.toml", SETTINGS)
        self.workers: list[Process] = []

    def __call__(self, *args: object) -> str:
        printed: str = self.client(*args)
        return printed

    def worker(self, *flags: object, command: str = "worker") -> Process:
        home = self.folder / f"worker-{len(self.workers)}"
        (home / "tmp").mkdir(parents=True)
        env = {name: value for name, value in self.env.items() if not name.startswith("XDG_")}
        env |= {"HOME": str(home), "TMPDIR": str(home / "tmp")}
        with (home / "log").open("wb") as log:
            process = subprocess.Popen(
                [self.client.binary, command, "--config", self.settings, *map(str, flags)],
                cwd=home,
                env=env,
                stdin=subprocess.DEVNULL,
                stderr=log,
            )
        self.workers.append(process)
        until(lambda: "serving" in self.log(process) or process.poll() is not None)
        if process.poll() is not None:
            raise RuntimeError(self.log(process))
        return process

    def log(self, worker: Process) -> str:
        return (self.folder / f"worker-{self.workers.index(worker)}/log").read_text()

    def device(self, lines: str) -> str:
        return f"fixture/{self.client.file(f'script-{hash(lines)}.jsonl', lines)}"

    def submit(self, lines: str, *flags: object) -> str:
        flags = ("--takeover-after", 3, "-d", self.device(lines), *flags)
        return self("submit", *flags, "Go.").strip()

    def status(self, run: str) -> Json:
        status: Json = json.loads(self("status", "--json", run))
        return status

    def reach(self, run: str, state: str) -> Json:
        ends = (state, "done", "stopped", "cancelled", "lost")
        until(lambda: self.status(run)["state"] in ends)
        status = self.status(run)
        if status["state"] != state:
            raise RuntimeError(f"the run is not {state}: {status}")
        return status

    def records(self, run: str) -> list[Json]:
        return [json.loads(line) for line in self("fetch", run).splitlines()]

    def results(self, run: str) -> list[str]:
        found = parts_of(self.records(run), "functionResult")
        return [result["content"][0]["text"]["text"] for result in found]

    def ledger(self) -> list[str]:
        file = self.folder / "ledger"
        return file.read_text().splitlines() if file.exists() else []

    def close(self) -> None:
        for worker in self.workers:
            end(worker)
