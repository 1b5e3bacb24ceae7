"""The Python end of `node/bridge.mjs`."""

import json
import queue
import subprocess
import threading
from pathlib import Path
from typing import Any, Self

from harness import Json, Yoke

SCRIPTS = Path(__file__).parent / "node"
PATIENCE = 60


class NodeClient:
    """One of the clients in `node/`. It must end well when its input does."""

    def __init__(self, yoke: Yoke, script: str, *args: object) -> None:
        self.process = subprocess.Popen(
            ["node", SCRIPTS / script, *map(str, args)],
            cwd=yoke.work,
            env=yoke.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        self.sent = 0
        self.unread: list[Json] = []
        self.lines: queue.Queue[str] = queue.Queue()
        threading.Thread(target=self.listen, daemon=True).start()

    def listen(self) -> None:
        for line in self.process.stdout or ():
            self.lines.put(line)
        self.lines.put("")

    def start(self, name: str, *args: object) -> int:
        """Starts an action, and returns its id."""
        self.sent += 1
        line = json.dumps({"id": self.sent, "name": name, "args": args})
        print(line, file=self.process.stdin, flush=True)
        return self.sent

    def next(self, key: str, value: object = None) -> Json:
        """Waits for a line with this key, and with this value if one is given."""
        while True:
            for line in self.unread:
                if key in line and value in (None, line[key]):
                    self.unread.remove(line)
                    return line
            if not (text := self.lines.get(timeout=PATIENCE)):
                raise EOFError("the client has ended")
            self.unread.append(json.loads(text))

    def take(self, key: str) -> list[Json]:
        """The values of this key in the lines that have come so far."""
        taken = [line[key] for line in self.unread if key in line]
        self.unread = [line for line in self.unread if key not in line]
        return taken

    def finish(self, action: int) -> Any:
        outcome = self.next("id", action)
        if "error" in outcome:
            raise RuntimeError(outcome["error"])
        return outcome["result"]

    def __call__(self, name: str, *args: object) -> Any:
        return self.finish(self.start(name, *args))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self.process.stdin:
                self.process.stdin.close()
            if status := self.process.wait(PATIENCE):
                raise RuntimeError(f"the client exited with {status}")
        finally:
            self.process.kill()
