"""The MCP client against the protocol's reference servers."""

import json
import socket
import subprocess
import sys

import pytest
from mcp_support import PACKAGES, add_server, listed, model, own_settings, results

EVERYTHING = ["node", str(PACKAGES / "server-everything/dist/index.js")]
FILESYSTEM = ["node", str(PACKAGES / "server-filesystem/dist/index.js")]


@pytest.fixture(params=["stdio", "streamableHttp", "sse"])
def everything(request, yoke):
    if request.param == "stdio":
        add_server(yoke, "all", [*EVERYTHING, "stdio"], 'elicitation = "decline"')
        yield
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(
        [*EVERYTHING, request.param],
        env=yoke.env | {"PORT": str(port)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            assert any(str(port) in line for line in server.stderr)
            path = "sse" if request.param == "sse" else "mcp"
            own_settings(yoke, f'[mcp.all]\nurl = "http://127.0.0.1:{port}/{path}"')
            yield
        finally:
            server.kill()


def test_everything(yoke, everything):
    calls = {
        "get-sum": {"a": 2, "b": 3},
        "get-structured-content": {"location": "Chicago"},
        "get-tiny-image": {},
        "trigger-long-running-operation": {"duration": 0.2, "steps": 2},
        "trigger-elicitation-request": {},
        "read_resource": {"uri": "demo://resource/dynamic/text/1"},
    }
    flags = model(yoke, [(f"mcp__all__{name}", args) for name, args in calls.items()], "Done.")
    done = yoke.attempt("run", *flags, "--autonomy", "alone", "--transcript", "../t.jsonl", "Go.")
    assert done.returncode == 0, done.stderr
    total, weather, _, slow, asked, resource = results(yoke.folder / "t.jsonl")
    assert total == "The sum of 2 and 3 is 5."
    assert json.loads(weather).keys() == {"temperature", "conditions", "humidity"}
    assert '"image/png"' in (yoke.folder / "t.jsonl").read_text()
    assert "completed" in slow and "all: 1 of 2" in done.stderr
    assert "declined" in asked
    assert resource.startswith("Resource 1")
    assert "Oslo" in yoke("mcp", "prompts", "all", "args-prompt", "city=Oslo")


def test_filesystem_as_added_from_the_shell(yoke):
    (yoke.work / "note").write_text("Tea.\n")
    yoke("mcp", "add", "files", "--trust-hints", "--", *FILESYSTEM, ".")
    assert yoke("tools", "call", "files.read_text_file", "path=note") == "Tea.\n"
    write = ["tools", "call", "files.write_file", "path=new", "content=Milk."]
    assert yoke.attempt(*write).returncode == 4
    assert not (yoke.work / "new").exists()
    yoke(*write, "--autonomy", "alone")
    assert (yoke.work / "new").read_text() == "Milk."
    assert "readTextFile(" in yoke("tools", "types", "files.read_text_file")


def test_time_from_an_mcp_servers_file(yoke):
    entry = {"command": sys.executable, "args": ["-m", "mcp_server_time", "--local-timezone=UTC"]}
    flags = ["--mcp-config", yoke.file("mcp.json", json.dumps({"mcpServers": {"time": entry}}))]
    assert list(listed(yoke, *flags)) == ["mcp__time__get_current_time", "mcp__time__convert_time"]
    zones = ["source_timezone=UTC", "target_timezone=Asia/Tokyo", "time=12:00"]
    answer = yoke("tools", "call", "convert_time", *zones, *flags, "--autonomy", "alone")
    assert "T21:00:00" in json.loads(answer)["target"]["datetime"]
