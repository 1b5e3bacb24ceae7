"""`yoke acp`, driven by the official TypeScript SDK as an editor would."""

import json
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from harness import call, jsonl, message, parts_of, read_records, serving, sse, text
from jsonschema import Draft202012Validator
from mcp_server import PIXEL
from mcp_support import Scripted, is_alive, model, own_settings, wait_until
from node_client import NodeClient

SCHEMA = Path(__file__).parent / "node_modules/@agentclientprotocol/sdk/schema/v1/schema.json"
PARAMS = {
    "session/update": "SessionNotification",
    "session/request_permission": "RequestPermissionRequest",
}
RESULTS = {
    "initialize": "InitializeResponse",
    "session/new": "NewSessionResponse",
    "session/load": "LoadSessionResponse",
    "session/set_mode": "SetSessionModeResponse",
    "session/close": "CloseSessionResponse",
    "session/list": "ListSessionsResponse",
}


@cache
def schema_of(name):
    definitions = json.loads(SCHEMA.read_text())["$defs"]
    return Draft202012Validator({"$ref": f"#/$defs/{name}", "$defs": definitions})


def write(path, content="Tea."):
    return [("write", {"path": path, "content": content})]


class Editor:
    def __init__(self, client, yoke):
        self.client, self.yoke = client, yoke
        # The latest update of each kind that is neither a text nor a call.
        self.latest = {}
        self.about = self.request("initialize", protocolVersion=1, clientCapabilities={})

    def request(self, method, **params):
        result = self.client("request", method, params)
        schema_of(RESULTS[method]).validate(result)
        return result

    def new(self, cwd=None, servers=()):
        opened = self.request("session/new", cwd=str(cwd or self.yoke.work), mcpServers=servers)
        return opened["sessionId"]

    def send(self, session, *blocks):
        prompt = blocks or [{"type": "text", "text": "Go."}]
        params = {"sessionId": session, "prompt": prompt}
        return self.client.start("request", "session/prompt", params)

    def ending(self, turn):
        return self.client.finish(turn)["stopReason"]

    def prompt(self, session, *blocks):
        return self.ending(self.send(session, *blocks))

    def say(self, session, words):
        """Sends one text, and returns what the editor shows as the reply."""
        assert self.prompt(session, {"type": "text", "text": words}) == "end_turn"
        return self.screen()[0].get("agent_message_chunk", "")

    def question(self):
        return self.client.next("question")["question"]

    def choose(self, question, kind):
        """Picks the first option of that kind, as an editor's keyboard shortcut does."""
        option = next(option for option in question["options"] if option["kind"] == kind)
        self.client("answer", {"outcome": "selected", "optionId": option["optionId"]})

    def cancel(self, session):
        self.client("notify", "session/cancel", {"sessionId": session})

    def screen(self):
        """What the updates since the last look add up to: the texts by kind, and the calls."""
        texts, calls = {}, {}
        for update in (notice["update"] for notice in self.client.take("update")):
            kind = update["sessionUpdate"]
            if kind == "tool_call":
                assert update["toolCallId"] not in calls
                calls[update["toolCallId"]] = update
            elif kind == "tool_call_update":
                calls[update["toolCallId"]] = calls.get(update["toolCallId"], {}) | update
            elif kind.endswith("_chunk"):
                texts[kind] = texts.get(kind, "") + update["content"]["text"]
            else:
                self.latest[kind] = update
        return texts, list(calls.values())


@contextmanager
def editing(yoke, *flags):
    with NodeClient(yoke, "acp_client.mjs", yoke.binary, "acp", *flags) as client:
        yield Editor(client, yoke)
    for sent in client.take("wire"):
        if "method" in sent:
            schema_of(PARAMS[sent["method"]]).validate(sent["params"])


def records_of(yoke, session):
    (path,) = (yoke.folder / "state").rglob(f"{session}.jsonl")
    return read_records(path)


def test_a_turn_shows_its_calls_diffs_and_answer_and_can_be_undone(yoke):
    note = yoke.work / "note"
    note.write_text("Tea.\n")
    edit = [("edit", {"path": "note", "old": "Tea", "new": "Milk"})]
    look = [("bash", {"command": "cat note"}), ("read", {"path": "missing"})]
    with editing(yoke, *model(yoke, edit, look, "Done, with ünïcode.")) as editor:
        assert editor.about["protocolVersion"] == 1
        assert editor.prompt(editor.new()) == "end_turn"
        texts, (edited, ran, missed) = editor.screen()
    assert texts == {"agent_message_chunk": "Done, with ünïcode."}
    assert (edited["kind"], edited["status"]) == ("edit", "completed")
    assert edited["content"] == [
        {"type": "diff", "path": str(note), "oldText": "Tea", "newText": "Milk"}
    ]
    assert (ran["kind"], ran["content"][0]["content"]["text"].strip()) == ("execute", "Milk.")
    assert (missed["kind"], missed["status"]) == ("read", "failed")
    yoke("undo")
    assert note.read_text() == "Tea.\n"


def test_the_editor_refuses_allows_once_and_allows_always(yoke):
    flags = model(yoke, *map(write, "abcd"), "Done.")
    with editing(yoke, *flags, "--autonomy", "approve") as editor:
        turn = editor.send(editor.new())
        asked = []
        for name, kind in zip("abc", ["reject_once", "allow_once", "allow_always"], strict=True):
            question = editor.question()
            assert question["toolCall"]["rawInput"]["path"] == name
            assert not (yoke.work / name).exists()
            asked.append(question["toolCall"]["toolCallId"])
            editor.choose(question, kind)
        assert editor.ending(turn) == "end_turn"
        calls = editor.screen()[1]
    assert [call["status"] for call in calls] == ["failed", *["completed"] * 3]
    assert [call["toolCallId"] for call in calls[:3]] == asked
    assert sorted(path.name for path in yoke.work.iterdir()) == ["b", "c", "d"]
    assert "(editor)" in yoke("show", "--calls")


def test_what_the_editor_allows_in_the_project_holds_in_a_new_conversation(yoke):
    with editing(yoke, *model(yoke, write("a"), "Done."), "--autonomy", "approve") as editor:
        turn = editor.send(editor.new())
        editor.question()
        editor.client("answer", {"outcome": "selected", "optionId": "allow_in_project"})
        assert editor.ending(turn) == "end_turn"
        (yoke.work / "a").unlink()
        assert editor.prompt(editor.new()) == "end_turn"
    assert (yoke.work / "a").exists()


def test_cancelling_at_a_question_runs_nothing_and_the_conversation_goes_on(yoke):
    with editing(yoke, *model(yoke, write("a"), "Fine."), "--autonomy", "approve") as editor:
        session = editor.new()
        turn = editor.send(session)
        editor.question()
        editor.cancel(session)
        editor.client("answer", {"outcome": "cancelled"})
        assert editor.ending(turn) == "cancelled"
        assert editor.prompt(session) == "end_turn"
        assert [shown["status"] for shown in editor.screen()[1]] == ["failed"]
    assert list(yoke.work.iterdir()) == []


def test_cancelling_stops_one_conversations_command_and_leaves_the_other(yoke):
    wait = "touch started; until [ -e go ]; do sleep 0.05; done; touch finished"
    one, two = yoke.folder / "one", yoke.folder / "two"
    with editing(yoke, *model(yoke, [("bash", {"command": wait})], "Done.")) as editor:
        one.mkdir()
        two.mkdir()
        stopped, left = editor.new(one), editor.new(two)
        first, second = editor.send(stopped), editor.send(left)
        wait_until(lambda: (one / "started").exists() and (two / "started").exists())
        editor.cancel(stopped)
        # The next prompt may follow before the turn has ended.
        third = editor.send(stopped)
        assert editor.ending(first) == "cancelled"
        (one / "go").touch()
        (two / "go").touch()
        assert editor.ending(second) == editor.ending(third) == "end_turn"
    assert [(folder / "finished").exists() for folder in (one, two)] == [False, True]


def test_cancelling_stops_a_model_that_is_still_thinking(yoke):
    started = yoke.folder / "started"
    thinker = yoke.file("thinker", f"#!/bin/sh\necho $$ > {started}\nexec sleep 600\n")
    thinker.chmod(0o755)
    with editing(yoke, "-d", f"program/{thinker}") as editor:
        session = editor.new()
        turn = editor.send(session)
        wait_until(lambda: started.exists() and started.read_text())
        editor.cancel(session)
        assert editor.ending(turn) == "cancelled"
        wait_until(lambda: not is_alive(int(started.read_text())))


def test_a_mode_sets_the_autonomy(yoke):
    with editing(yoke, *model(yoke, write("a"), "Shown.", write("b"), "Done.")) as editor:
        opened = editor.request("session/new", cwd=str(yoke.work), mcpServers=[])
        assert opened["modes"]["currentModeId"] == "limit"
        session = opened["sessionId"]
        for mode in ("suggest", "alone"):
            editor.request("session/set_mode", sessionId=session, modeId=mode)
            assert editor.prompt(session) == "end_turn"
        with pytest.raises(RuntimeError, match="-32602"):
            editor.request("session/set_mode", sessionId=session, modeId="wild")
    assert [path.name for path in yoke.work.iterdir()] == ["b"]


def test_another_process_loads_a_conversation_and_continues_it(yoke):
    flags = model(yoke, write("a"), "First.", "Second.")
    blocks = [
        {"type": "text", "text": "Look."},
        {"type": "image", "mimeType": "image/png", "data": PIXEL},
        {"type": "resource", "resource": {"uri": "file:///menu", "text": "Soup."}},
        {"type": "resource_link", "name": "list", "uri": "file:///list"},
    ]
    with editing(yoke, *flags) as editor:
        session = editor.new()
        editor.prompt(session, *blocks)
    assert parts_of(records_of(yoke, session), "image")[0]["data"] == PIXEL
    with editing(yoke, *flags) as editor:
        place = {"cwd": str(yoke.work), "mcpServers": []}
        editor.request("session/load", sessionId=session, **place)
        texts, (shown,) = editor.screen()
        assert all(part in texts["user_message_chunk"] for part in ("Look.", "Soup.", "/list"))
        assert (texts["agent_message_chunk"], shown["status"]) == ("First.", "completed")
        assert editor.prompt(session) == "end_turn"
        assert editor.screen() == ({"agent_message_chunk": "Second."}, [])
        with pytest.raises(RuntimeError, match="no such"):
            editor.request("session/load", sessionId=f"./{session}", **place)


def test_the_editors_servers_and_the_folders_settings_are_used(yoke):
    project, server = yoke.folder / "project", Scripted(yoke)
    project.mkdir()
    (project / "yoke.toml").write_text('[[rules]]\ntool = "write"\nthen = "deny"')
    entry = {"name": "cafe", "command": server.command[0], "args": server.command[1:]}
    entry["env"] = [{"name": "SAY", "value": "tea"}]
    code = 'const seen = await tools.cafe.env({}); seen.SAY + " in " + seen.cwd'
    flags = model(yoke, write("a"), [("execute", {"code": code})], "Done.")
    with editing(yoke, *flags, "--code-mode") as editor:
        turn = editor.send(editor.new(project, [entry]))
        question = editor.question()
        editor.choose(question, "allow_once")
        assert editor.ending(turn) == "end_turn"
        refused, script, inner = editor.screen()[1]
    assert (refused["status"], inner["status"]) == ("failed", "completed")
    assert inner["toolCallId"] == question["toolCall"]["toolCallId"]
    assert f"tea in {project}" in script["content"][0]["content"]["text"]
    server.wait_until_gone()


def test_a_subagents_question_is_not_taken_for_one_of_the_parents_calls(yoke):
    turns = [message("assistant", part) for part in (call("a", *write("a")[0]), text("Did it."))]
    helper = yoke.file("helper.jsonl", jsonl(turns))
    own_settings(
        yoke, f'builtin_tools = ["write", "delegate"]\ndelegate.device = "fixture/{helper}"'
    )
    flags = model(yoke, [("delegate", {"task": "Write."})], "Done.")
    with editing(yoke, *flags, "--autonomy", "approve") as editor:
        turn = editor.send(editor.new())
        question = editor.question()
        editor.choose(question, "allow_once")
        assert editor.ending(turn) == "end_turn"
        parent, child = editor.screen()[1]
    assert parent["toolCallId"] != child["toolCallId"] == question["toolCall"]["toolCallId"]
    assert (yoke.work / "a").read_text() == "Tea."


def test_an_editor_that_leaves_mid_call_leaves_nothing_running(yoke):
    server = Scripted(yoke, stubborn=True).add()
    with editing(yoke, *model(yoke, [("mcp__cafe__hang", {})]), "--autonomy", "alone") as editor:
        session = editor.new()
        editor.send(session)
        wait_until(server.called)
    server.wait_until_gone()
    assert records_of(yoke, session)[-1]["reason"] == "interrupted"


def test_a_budget_and_a_failure_each_end_only_the_turn(yoke):
    with editing(yoke, *model(yoke, write("a"), write("b")), "--max-steps", 2) as editor:
        session = editor.new()
        assert editor.prompt(session) == "max_turn_requests"
        with pytest.raises(RuntimeError, match="-32603"):
            editor.prompt(session)
        with pytest.raises(RuntimeError, match="-32602"):
            editor.prompt(session, {"type": "audio", "mimeType": "audio/wav", "data": ""})
        assert editor.new() != session


def test_bad_requests_get_errors_and_the_next_is_served(yoke):
    requests = [
        {"method": "session/fly"},
        {"method": "session/new", "params": {"cwd": "relative"}},
        {"method": "session/prompt", "params": {"sessionId": "none"}},
        {"method": "initialize", "params": {"protocolVersion": 2}},
    ]
    lines = jsonl({"jsonrpc": "2.0", "id": id} | request for id, request in enumerate(requests))
    *refused, served = map(json.loads, yoke("acp", stdin=f"{{oops\n\n{lines}").splitlines())
    assert [reply["error"]["code"] for reply in refused] == [-32700, -32601, -32602, -32602]
    assert served["result"]["protocolVersion"] == 1


def test_a_write_over_a_file_shows_what_is_lost(yoke):
    (yoke.work / "note").write_text("Milk.")
    with editing(yoke, *model(yoke, write("note"), "Done."), "--autonomy", "approve") as editor:
        turn = editor.send(editor.new())
        question = editor.question()
        editor.choose(question, "allow_once")
        editor.ending(turn)
        [shown] = editor.screen()[1]
    for diff in (question["toolCall"]["content"][0], shown["content"][0]):
        assert (diff["oldText"], diff["newText"]) == ("Milk.", "Tea.")


def test_a_waiting_call_is_approved_later_here_or_elsewhere(yoke):
    flags = (*model(yoke, write("a"), write("b"), "Done."), "--autonomy", "approve")
    with editing(yoke, *flags, "--on-ask", "wait") as editor:
        session = editor.new()
        assert "waiting for approval" in editor.say(session, "Go.")
        assert not (yoke.work / "a").exists()
        yoke("approve")
        assert "waiting for approval" in editor.say(session, "/continue")
        assert editor.say(session, "/approve") == "Done."
    assert sorted(path.name for path in yoke.work.iterdir()) == ["a", "b"]


def test_a_refusal_is_a_stop_reason_and_its_prompt_is_not_sent_again(yoke):
    def answer(request):
        reason = "content_filter" if b"Forbidden" in request.body else "stop"
        return sse(
            [
                {
                    "choices": [
                        {
                            "delta": {"content": "" if reason != "stop" else "Hi."},
                            "finish_reason": reason,
                        }
                    ]
                },
                "data: [DONE]",
            ]
        )

    with serving(answer) as url, editing(yoke, "-d", "openai/m", "--base-url", url) as editor:
        session = editor.new()
        assert editor.prompt(session, {"type": "text", "text": "Forbidden."}) == "refusal"
        assert editor.say(session, "Hello.") == "Hi."


def test_hundreds_of_sessions_stay_usable_and_can_be_closed_and_listed(yoke):
    with editing(yoke, *model(yoke, write("a"), "Done.")) as editor:
        first = editor.new()
        editor.request("session/set_mode", sessionId=first, modeId="suggest")
        others = [editor.new() for _ in range(300)]
        assert editor.say(first, "The first.") == "Done."
        listed = editor.request("session/list", cwd=str(yoke.work))["sessions"]
        assert [(one["sessionId"], one["title"]) for one in listed] == [(first, "The first.")]
        for session in (others[0], others[-1]):
            editor.request("session/close", sessionId=session)
            with pytest.raises(Exception, match="no such session"):
                editor.prompt(session)
    assert not (yoke.work / "a").exists()


def test_plans_modes_and_commands_reach_the_editor(yoke):
    (yoke.work / ".claude/commands").mkdir(parents=True)
    (yoke.work / ".claude/commands/brew.md").write_text("Brew $ARGUMENTS.")
    todo = [("todo", {"items": [{"text": "Boil", "status": "in_progress"}]})]
    flags = model(yoke, write("a"), "The plan.", todo, write("a"), "Done.")
    with editing(yoke, *flags, "--window", "50000") as editor:
        session = editor.new()
        editor.request("session/set_mode", sessionId=session, modeId="plan")
        assert "no command /brow" in editor.say(session, "/brow")
        assert "/approve" in editor.say(session, "/brew tea")
        assert not (yoke.work / "a").exists()
        assert editor.say(session, "/approve") == "Done."
        assert "Brew tea." in json.dumps(records_of(yoke, session))
        latest = dict(editor.latest)
        assert "removed  a" in editor.say(session, "/rewind 1")
    commands = {
        command["name"] for command in latest["available_commands_update"]["availableCommands"]
    }
    assert {"brew", "model", "rewind"} <= commands and "quit" not in commands
    assert latest["current_mode_update"]["currentModeId"] == "limit"
    assert latest["plan"]["entries"] == [
        {"content": "Boil", "priority": "medium", "status": "in_progress"}
    ]
    assert latest["usage_update"]["size"] == 50000


def test_a_cleared_session_is_loaded_as_it_was_left(yoke):
    with editing(yoke, *model(yoke, "One.")) as editor:
        session = editor.new()
        for words in ("Apples.", "/clear", "Pears."):
            editor.say(session, words)
        editor.request("session/load", sessionId=session, cwd=str(yoke.work), mcpServers=[])
        assert editor.screen()[0]["user_message_chunk"] == "Pears."
