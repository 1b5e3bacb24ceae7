import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "sdk/python/src"
sys.path[:0] = [str(SOURCE), str(ROOT / "tests/interop")]
# The tests of the default model use the user's own copy of it.
REAL_CACHE = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")


@pytest.fixture(scope="session")
def binary():
    if "YOKE_BIN" not in os.environ:
        pytest.fail("set YOKE_BIN to the yoke binary")
    return os.environ["YOKE_BIN"]


@pytest.fixture(autouse=True)
def work(binary, tmp_path, monkeypatch):
    """An empty current folder, and none of the user's settings or state."""
    for kind in ("CONFIG", "CACHE", "STATE", "DATA"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(tmp_path / kind.lower()))
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"


@pytest.fixture
def command(binary):
    def run(*arguments):
        words = [binary, *map(str, arguments)]
        options = {"capture_output": True, "text": True, "timeout": 60}
        return subprocess.run(words, stdin=subprocess.DEVNULL, check=False, **options)

    return run


@pytest.fixture
def host():
    """Starts a Python program that uses the client, and kills it at the end."""
    started = []

    def start(source):
        env = os.environ | {"PYTHONPATH": str(SOURCE)}
        words = [sys.executable, "-u", "-c", source]
        started.append(subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=env))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
        process.stdout.close()


@pytest.fixture
def real_cache(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", REAL_CACHE)
