"""The wheel and the npm package, installed in fresh projects outside the checkout."""

import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from harness import ROOT, call, jsonl, message, text


def run(*command, cwd=None):
    """Runs a program that must find the packaged binary by itself."""
    done = subprocess.run(
        command, cwd=cwd, env=own_environment(), capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def own_environment():
    return {name: value for name, value in os.environ.items() if name != "YOKE_BIN"}


def package(kind, binary, folder):
    """YOKE_ARCHIVE tests what `make dist` has built, in place of the checkout's binary."""
    python = os.environ.get("PACKAGING_PYTHON") or pytest.fail("run `make test-sdk`")
    source = os.environ.get("YOKE_ARCHIVE", binary)
    return run(python, ROOT / "scripts/package.py", kind, source, folder).strip()


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text())


@pytest.fixture(scope="module")
def python(binary, tmp_path_factory):
    folder = tmp_path_factory.mktemp("python")
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", package("wheel", binary, folder), "fastapi", "uvicorn")
    return folder / "bin/python"


@pytest.fixture(scope="module")
def node_project(binary, tmp_path_factory):
    """The guide, the example and the client's tests, compiled against the installed package."""
    folder = tmp_path_factory.mktemp("node")
    tools = json.loads((ROOT / "sdk/typescript/package.json").read_text())["devDependencies"]
    wanted = {name: tools[name] for name in ("@types/node", "typescript", "zod")}
    (folder / "package.json").write_text(json.dumps({"type": "module", "dependencies": wanted}))
    run("npm", "install", "--no-audit", package("npm", binary, folder), cwd=folder)
    (folder / "guide.ts").write_text("\n".join(blocks("docs/typescript.md", "ts")))
    (folder / "readme.ts").write_text("\n".join(blocks("sdk/typescript/README.md", "ts")))
    shutil.copy(ROOT / "examples/typescript/weather.ts", folder)
    shutil.copy(ROOT / "tests/sdk/client.test.ts", folder)
    options = {"strict": True, "module": "nodenext", "target": "es2023", "types": ["node"]}
    (folder / "tsconfig.json").write_text(json.dumps({"compilerOptions": options}))
    run(folder / "node_modules/.bin/tsc", cwd=folder)
    return folder


def test_both_packages_give_the_command(python, node_project, command):
    for installed in (python.with_name("yoke"), node_project / "node_modules/.bin/yoke"):
        assert run(installed, "--version") == command("--version").stdout


def test_the_python_guide_runs_and_its_types_hold(python):
    Path("guide.py").write_text("\n".join(blocks("docs/python.md", "python")))
    assert "[Summary(count=1), Summary(count=1)]" in run(python, "guide.py")
    examples = (ROOT / "examples/python").glob("*.py")
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", python]
    run(*mypy, "guide.py", *examples)


@pytest.mark.parametrize("page", ["README.md", "sdk/python/README.md"])
def test_the_first_program_of_a_readme_runs(python, page):
    replies = [call("a", "refund", {"order": "A1", "amount": 20}), text("Refunded.")]
    Path("script").write_text(jsonl(message("assistant", reply) for reply in replies))
    program = blocks(page, "python")[0].replace("anthropic/claude-sonnet-5-5", "fixture/script")
    assert run(python, "-c", program) == "done Refunded.\n"


def test_the_typescript_guide_runs(node_project):
    assert run("node", node_project / "guide.js") == '{"count": 1}'


def test_the_typescript_client(node_project):
    assert "# fail 0" in run("node", "--test-reporter=tap", node_project / "client.test.js")


@contextmanager
def support_service(python):
    settings = {"SUPPORT_DEVICE": "fixture/script", "SUPPORT_DATA": "data"}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serve = [python, "-m", "uvicorn", "--app-dir", ROOT / "examples/python", "support:app"]
        options = {"env": own_environment() | settings, "pass_fds": [listener.fileno()]}
        with subprocess.Popen([*serve, "--fd", str(listener.fileno())], **options) as process:
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}/chats/7"
            finally:
                process.kill()


def fetch(url, body=None):
    data = body and json.dumps(body).encode()
    request = Request(url, data, {"content-type": "application/json"})
    with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
        lines = response.read().decode().split("\n\n")
    return [json.loads(line.removeprefix("data: ")) for line in lines if line]


def test_the_support_agent_waits_for_staff_across_a_restart(python):
    replies = [
        call("a", "get_order", {"order": "B2"}),
        call("b", "refund", {"order": "B2", "amount": 420}),
        text("It is refunded."),
    ]
    Path("script").write_text(jsonl(message("assistant", reply) for reply in replies))
    with support_service(python) as chat:
        events = fetch(f"{chat}/messages", {"text": "Please refund order B2."})
    assert [event["kind"] for event in events] == ["prompt", "call", "result", "call", "status"]
    assert (events[-1]["status"], Path("data/refunds.db").exists()) == ("waiting", False)
    with support_service(python) as chat:
        [pending] = fetch(chat)[0]["state"]["pending"]
        decision = (f"{chat}/calls/{pending['id']}", {"approve": True})
        assert fetch(*decision)[-1]["answer"] == "It is refunded."
        with pytest.raises(HTTPError, match="400"):
            fetch(*decision)
    with closing(sqlite3.connect("data/refunds.db")) as database:
        assert database.execute("SELECT amount FROM refunds").fetchall() == [(420,)]


def test_python_solves_the_weather_task_on_the_default_model(python, real_cache):
    assert re.search(r"\b15\b", run(python, ROOT / "examples/python/weather.py"))


def test_typescript_solves_the_weather_task_on_the_default_model(node_project, real_cache):
    assert re.search(r"\b15\b", run("node", node_project / "weather.js"))
