"""A terminal to chat in, and snapshots of its screen."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Yoke
from scripted import eventually, on_path

SCREENS = Path(__file__).parent / "screens"
# Each prompt of the editor comes below a line like this.
# A running turn shows the status too, and a narrow window can fold that to the start of a row.
STATUS = re.compile(r"(?<!stops ·\n)^[\d.k]+ tokens · ", re.MULTILINE)


class Terminal:
    """A shell in a tmux server of its own."""

    def __init__(self, socket: Path, yoke: Yoke) -> None:
        self.socket = socket
        self.yoke = yoke

    def tmux(self, *args: object, stdin: str = "") -> str:
        return subprocess.run(
            ["tmux", "-u", "-f", os.devnull, "-S", str(self.socket), *map(str, args)],
            input=stdin,
            env=self.yoke.env | {"LANG": "C.UTF-8", "PS1": "$ "},
            cwd=self.yoke.work,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            check=True,
        ).stdout

    def press(self, *keys: str) -> None:
        self.tmux("send-keys", *keys)

    def type(self, text: str) -> None:
        self.tmux("send-keys", "-l", "--", text)

    def enter(self, text: str) -> None:
        self.type(text + "\r")

    def paste(self, text: str) -> None:
        self.tmux("load-buffer", "-", stdin=text)
        self.tmux("paste-buffer", "-p")

    def text(self, *flags: str) -> str:
        """The scrollback and the screen."""
        rows = self.tmux("capture-pane", "-p", "-S", "-", *flags).splitlines()
        return "\n".join(row.rstrip() for row in rows).rstrip()

    def wait(self, words: str, times: int = 1) -> None:
        eventually(lambda: self.text().count(words) >= times, self.text)

    def wait_for_end(self, words: str) -> None:
        eventually(lambda: self.text().endswith(words), self.text)

    def prompts(self) -> int:
        return len(STATUS.findall(self.text()))

    @contextmanager
    def until_prompt(self) -> Iterator[None]:
        """Afterwards, waits until the chat has shown a new, empty prompt."""
        before = self.prompts()
        yield
        eventually(lambda: self.prompts() > before, self.text)
        self.wait_for_end("\n>")

    def send(self, *lines: str) -> None:
        for line in lines:
            with self.until_prompt():
                self.enter(line)

    def leave(self) -> None:
        self.press("C-d")
        self.wait_for_end("\n$")

    def assert_screen(self, name: str) -> None:
        """Compares with screens/NAME.txt, or with UPDATE_SCREENS set, writes that file."""
        screen = re.sub(r"(?m)^yoke \d+\.\d+\.\d+", "yoke 0.0.0", self.text()) + "\n"
        screen = re.sub(r"\d+ s · Ctrl-C", "0 s · Ctrl-C", screen)
        snapshot = SCREENS / f"{name}.txt"
        if "UPDATE_SCREENS" in os.environ:
            snapshot.write_text(screen, encoding="utf-8")
        assert screen == snapshot.read_text(encoding="utf-8"), screen


@contextmanager
def terminal(yoke: Yoke, columns: int = 80, rows: int = 24) -> Iterator[Terminal]:
    on_path(yoke)
    # So large that the status line does not change with the length of the system text.
    yoke.env.setdefault("YOKE_WINDOW", "900000")
    # The path of a socket must be short.
    with TemporaryDirectory(prefix="tmux-") as folder:
        shell = Terminal(Path(folder) / "socket", yoke)
        shell.tmux("new-session", "-d", "-x", columns, "-y", rows, "env", "PS1=$ ", "sh")
        try:
            shell.wait("$")
            yield shell
        finally:
            shell.tmux("kill-server")
