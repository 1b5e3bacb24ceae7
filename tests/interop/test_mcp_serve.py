"""`yoke mcp serve`, called by the official TypeScript client."""

import json
import shlex

import pytest
from harness import jsonl, read_records
from mcp_server import PIXEL
from mcp_support import Scripted, add_server, called, listed, own_settings, wait_until
from node_client import NodeClient

DENY_SECRETS = '[[rules]]\npath = "secret"\nthen = "deny"\nreason = "Not that one."'
both_eras = pytest.mark.parametrize("era", ["legacy", "modern"])


def connect(yoke, era, *flags):
    return NodeClient(yoke, "mcp_client.mjs", era, yoke.binary, "mcp", "serve", *flags)


def said(result):
    return result.get("isError", False), result["content"][0]["text"]


@both_eras
def test_tools_are_served_directly_behind_the_gate(yoke, era):
    own_settings(yoke, DENY_SECRETS)
    server = Scripted(yoke).add('effects = { weigh = "read", draw = "read" }')
    with connect(yoke, era, "--transcript", "../t.jsonl") as client:
        assert client("version") == {"legacy": "2025-11-25", "modern": "2026-07-28"}[era]
        reads = {tool["name"]: tool["annotations"]["readOnlyHint"] for tool in client("list")}
        assert (reads["read"], reads["bash"], reads["mcp__cafe__look"]) == (True, False, False)
        assert not said(client("call", "write", {"path": "note", "content": "Tea."}))[0]
        assert said(client("call", "bash", {"command": "cat note"})) == (False, "Tea.")
        assert client("call", "mcp__cafe__weigh", {})["structuredContent"] == {"grams": 250}
        assert client("call", "mcp__cafe__draw", {})["content"][1]["data"] == PIXEL
        for tool, arguments, why in [
            ("write", {"path": "secret", "content": ""}, "Not that one."),
            ("write", {"path": "../home/outside", "content": ""}, "outside"),
            ("read", {"file": "note"}, "path"),
            ("mcp__cafe__echo", {}, "approv"),
            ("execute", {"code": "1"}, "Unknown tool"),
        ]:
            is_error, text = said(client("call", tool, arguments))
            assert is_error and why in text, text
    assert server.called() == ["weigh", "draw"]
    server.wait_until_gone()
    assert [path.name for path in yoke.work.iterdir()] == ["note"]
    assert not (yoke.folder / "home/outside").exists()
    events = [record.get("event") for record in read_records(yoke.folder / "t.jsonl")]
    assert (events.count("decision"), events.count("intent")) == (8, 4)


@both_eras
def test_tools_are_served_as_search_and_execute_behind_the_same_gate(yoke, era):
    own_settings(yoke, DENY_SECRETS)
    server = Scripted(yoke).add('effects = { weigh = "read" }')
    with connect(yoke, era, "--code-mode") as client:

        def run(code):
            return said(client("call", "execute", {"code": code}))

        assert [tool["name"] for tool in client("list")] == ["tool_search", "execute"]
        found = said(client("call", "tool_search", {"query": "weigh"}))[1].splitlines()[0]
        assert "tools.cafe.weigh(" in json.loads(found)["in_scripts"]
        assert run("const { grams } = await tools.cafe.weigh({}); grams") == (False, "250")
        assert run("grams * 2") == (False, "500")
        is_error, text = run('await tools.write({ path: "secret", content: "" })')
        assert is_error and "Not that one." in text
        assert run("await tools.cafe.echo({})")[0]
        assert said(client("call", "mcp__cafe__weigh", {}))[0]
    assert server.called() == ["weigh"]
    assert list(yoke.work.iterdir()) == []


def test_only_an_approver_command_can_allow_what_asks(yoke):
    server = Scripted(yoke).add()
    approver = shlex.join(["sh", "-c", "grep -q please || exit 4"])
    with connect(yoke, "modern", "--approver", approver) as client:
        assert said(client("call", "mcp__cafe__echo", {"word": "now"}))[0]
        assert not said(client("call", "mcp__cafe__echo", {"word": "please"}))[0]
    (only,) = server.seen("tools/call")
    assert only["params"]["arguments"] == {"word": "please"}


@both_eras
def test_a_cancellation_is_passed_on_and_the_next_call_is_served(yoke, era):
    server = Scripted(yoke).add()
    with connect(yoke, era, "--autonomy", "alone") as client:
        client.start("call", "mcp__cafe__hang", {})
        wait_until(server.called)
        client("cancel")
        wait_until(lambda: server.seen("notifications/cancelled"))
        assert said(client("call", "mcp__cafe__echo", {})) == (False, '{"echo": {}}')


def test_the_same_call_is_served_any_number_of_times(yoke):
    (yoke.work / "note").write_text("Tea.")
    with connect(yoke, "modern", "--max-steps", 2, "--max-tool-calls", 2) as client:
        calls = [client.start("call", "read", {"path": "note"}) for _ in range(12)]
        assert {said(client.finish(call)) for call in calls} == {(False, "Tea.")}


def test_requests_from_a_pipe_are_answered_before_the_server_ends(yoke):
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "pipe", "version": "1"},
    }
    slow = {"name": "bash", "arguments": {"command": "sleep 0.2; echo Tea."}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": slow},
    ]
    lines = yoke("mcp", "serve", stdin=jsonl({"jsonrpc": "2.0"} | one for one in messages))
    started, answered = (json.loads(line)["result"] for line in lines.splitlines())
    assert started["protocolVersion"] == "2025-06-18"
    assert said(answered)[1].strip() == "Tea."
    assert yoke("mcp", "serve") == ""


def test_yoke_is_a_client_of_its_own_server(yoke):
    (yoke.work / "note").write_text("Tea.")
    inner = ["env", "-C", str(yoke.work), "XDG_CONFIG_HOME=" + str(yoke.folder / "home")]
    add_server(yoke, "inner", [*inner, str(yoke.binary), "mcp", "serve"])
    assert called(yoke, "inner.read", "path=note")["text"] == "Tea."


def test_a_server_that_finds_itself_in_the_settings_does_not_start_itself(yoke):
    ledger = yoke.folder / "starts"
    # The count is a fuse, in case it does.
    script = f'echo >> {ledger}; [ "$(wc -l < {ledger})" -lt 3 ] && exec "$0" mcp serve'
    add_server(yoke, "self", ["sh", "-c", script, str(yoke.binary)])
    assert "mcp__self__read" in listed(yoke)
    assert ledger.read_text() == "\n"
