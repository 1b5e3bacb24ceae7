"""A task with native calls, through each API of a real llama-server that runs SmolLM2-1.7B."""

import os
import re
import socket
import subprocess
import sys
import time
import tomllib
import urllib.request
from pathlib import Path

import pytest

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "interop"))

from harness import ROOT, WEATHER, Yoke, parts_of, read_records

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# What yoke names a call that came with no id, as one does that it found in the text.
OWN_ID = re.compile(r"c\d{8}")


def template():
    profiles = tomllib.loads((ROOT / "crates/local/src/profiles.toml").read_text())["profile"]
    prompt = next(profile for profile in profiles if profile["name"] == "smollm2")["tools_prompt"]
    prompt = prompt.replace("{tools}", "{{ tools | tojson }}")
    return (HERE / "tools.jinja").read_text().replace("TOOLS_PROMPT", prompt)


def is_ready(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/health"):
            return True
    except OSError:
        return False


@pytest.fixture(scope="module")
def url():
    model = subprocess.check_output([os.environ["YOKE_BIN"], "pull", MODEL], text=True).strip()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = [
        "--port",
        str(port),
        "-c",
        "4096",
        "-np",
        "1",
        "--jinja",
        "--chat-template",
        template(),
    ]
    with subprocess.Popen(["llama-server", "-m", model, *flags]) as server:
        try:
            while not is_ready(f"http://127.0.0.1:{port}"):
                assert server.poll() is None
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.fixture
def yoke(tmp_path):
    return Yoke(os.environ["YOKE_BIN"], tmp_path)


@pytest.mark.parametrize("preset", ["llamacpp", "openai", "responses", "anthropic"])
def test_a_task_with_a_native_call(yoke, url, preset):
    transcript = yoke.folder / "t.jsonl"
    flags = ["-d", f"{preset}/m", "--base-url", url, "--temperature", 0, "--system", ""]
    task = "Search the web for the weather in Banja Luka."
    answer = yoke("run", "--config", WEATHER, "--transcript", transcript, *flags, task)
    calls = parts_of(read_records(transcript), "functionCall")
    assert calls[0]["name"] == "search"
    assert not any(OWN_ID.fullmatch(call["id"]) for call in calls)
    assert "59" in answer


def test_a_prompt_past_the_window_is_an_overflow(yoke, url):
    for preset in ["llamacpp", "responses", "anthropic"]:
        flags = ["-d", f"{preset}/m", "--base-url", url, "--output-format", "typed"]
        assert '"reason":"overflow"' in yoke.attempt("llm", *flags, "word " * 5000).stdout


def test_a_picture_for_a_model_that_cannot_see_is_mended(yoke, url):
    for preset in ["llamacpp", "responses", "anthropic"]:
        flags = ["-d", f"{preset}/m", "--base-url", url, "-n", 16, "--output-format", "typed"]
        events = yoke("llm", *flags, "--image", ROOT / "docs/report.png", "What is this?")
        assert '"pictures_refused":true' in events
