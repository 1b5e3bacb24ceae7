"""The MCP client against a scripted stdio server: the protocol, and servers that misbehave."""

import json
import os
import pty
import select
import signal
import subprocess

import pytest
from mcp_server import NAMES, PIXEL
from mcp_support import (
    Scripted,
    add_server,
    called,
    listed,
    model,
    own_settings,
    results,
    wait_until,
)
from services import Chat, Gemini, Turn, objects_in

ALONE = ("--autonomy", "alone")
both_eras = pytest.mark.parametrize("era", ["legacy", "modern"])


def start(yoke, *args):
    return subprocess.Popen(
        [yoke.binary, *args],
        cwd=yoke.work,
        env=yoke.env,
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )


def offering(*names, schema=None):
    return [{"name": name, "description": name, "inputSchema": schema or {}} for name in names]


@pytest.mark.parametrize("era", ["legacy", "modern", "fragile"])
def test_the_era_is_found_and_every_page_is_read_past_an_empty_cursor(yoke, era):
    server = Scripted(yoke, era=era).add()
    assert list(listed(yoke)) == [f"mcp__cafe__{name}" for name in [*NAMES, "read_resource"]]
    assert [page["params"].get("cursor") for page in server.seen("tools/list")] == [
        None,
        "",
        "last",
    ]
    assert called(yoke, "cafe.echo", "n=3", "word=4")["data"] == {"echo": {"n": 3, "word": "4"}}
    # A legacy server is asked for its era only once.
    assert len(server.seen("server/discover")) == (2 if era == "modern" else 1)
    assert bool(server.seen("initialize")) == (era != "modern")


@both_eras
def test_each_kind_of_result_reaches_the_shell(yoke, era):
    Scripted(yoke, era=era).add()
    assert called(yoke, "weigh")["data"] == {"grams": 250}
    assert yoke("tools", "call", *ALONE, "weigh") == '{"grams":250}\n'
    drawn = called(yoke, "draw")
    assert drawn["text"] == "A dot.\n[3 bytes of audio/wav are left out]"
    assert [image["data"] for image in drawn["images"]] == [PIXEL]
    for args, status, said in [
        (["fail"], 1, "No tables."),
        (["refuse"], 1, "`cafe`: there is no kitchen"),
        (["echo", "n=many"], 2, "integer"),
        (["cafe.ecko"], 2, "mcp__cafe__echo"),
        (["count"], 0, "cafe: 1 of 2 stirring"),
    ]:
        done = yoke.attempt("tools", "call", *ALONE, *args)
        assert (done.returncode, bool(done.stdout)) == (status, status == 0), done
        assert said in done.stderr


@both_eras
def test_resources_and_prompts_are_listed_and_read(yoke, era):
    Scripted(yoke, era=era).add()
    rows = yoke("mcp", "resources", "cafe").splitlines()[1:]
    assert [row.split()[0] for row in rows] == ["note://menu", "note://{day}"]
    assert yoke("mcp", "resources", "cafe", "note://menu") == "Soup, by note://menu\n"
    assert called(yoke, "read_resource")["data"][0]["uri"] == "note://menu"
    assert called(yoke, "read_resource", "uri=note://monday")["text"] == "Soup, by note://monday"
    assert "Plans a day." in yoke("mcp", "prompts", "cafe")
    assert yoke("mcp", "prompts", "cafe", "plan", "day=Monday") == "Plan Monday.\n"


@both_eras
def test_a_call_is_cancelled_at_its_timeout_and_the_server_serves_on(yoke, era):
    server = Scripted(yoke, era=era).add("timeout = 1")
    flags = model(yoke, [("mcp__cafe__hang", {})], [("mcp__cafe__echo", {})], "Done.")
    yoke("run", *flags, *ALONE, "--transcript", "../t.jsonl", "Go.")
    late, next_one = results(yoke.folder / "t.jsonl")
    assert "`cafe`: it timed out after 1 s" in late
    assert next_one == '{"echo": {}}'
    (cancel,) = server.seen("notifications/cancelled")
    assert cancel["params"]["requestId"] == server.seen("tools/call")[0]["id"]
    assert len(server.seen("start")) == 1


@both_eras
def test_ctrl_c_cancels_the_call(yoke, era):
    server = Scripted(yoke, era=era).add()
    with start(yoke, "tools", "call", *ALONE, "hang") as running:
        wait_until(server.called)
        running.send_signal(signal.SIGINT)
        assert running.wait(30) == 130
    (cancel,) = server.seen("notifications/cancelled")
    assert cancel["params"]["requestId"] == server.seen("tools/call")[0]["id"]
    server.wait_until_gone()


@both_eras
def test_with_nobody_there_a_form_is_declined_unless_defaults_are_set(yoke, era):
    Scripted(yoke, era=era).add()
    assert called(yoke, "ask")["data"] == {"action": "decline"}
    filled = called(yoke, "ask", "-c", "mcp.cafe.elicitation=defaults")
    assert filled["data"] == {"action": "accept", "content": {"seats": 2}}


@both_eras
def test_a_form_is_filled_in_at_the_terminal_and_a_wrong_value_asked_again(yoke, era):
    Scripted(yoke, era=era).add()
    ours, theirs = pty.openpty()
    name = os.ttyname(theirs)
    # A session's leader takes the first terminal that it opens.
    command = ["sh", "-c", f'exec "$@" 2<>{name}', "sh", yoke.binary, "tools", "call", *ALONE]
    with subprocess.Popen(
        [*command, "ask"],
        cwd=yoke.work,
        env=yoke.env,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as running:
        try:
            for asked, typed in [
                ("`cafe` asks", "y"),
                ("seats (default: 2)", "some"),
                ("integer", "4"),
                ("outside", "true"),
            ]:
                screen = ""
                while asked not in screen or not screen.endswith("> "):
                    assert select.select([ours], [], [], 30)[0], screen
                    screen += os.read(ours, 4096).decode()
                os.write(ours, f"{typed}\n".encode())
            answer = json.loads(running.communicate(timeout=30)[0])
        finally:
            running.kill()
            os.close(ours)
            os.close(theirs)
    assert answer == {"action": "accept", "content": {"seats": 4, "outside": True}}


@both_eras
def test_stray_output_is_logged_and_kept_out_of_sight(yoke, era):
    Scripted(yoke, era=era, noisy=True).add()
    done = yoke.attempt("tools", "call", *ALONE, "echo")
    assert (done.stdout, done.stderr) == ('{"echo": {}}\n', "")
    log = (yoke.folder / "state/yoke/logs/mcp-cafe.log").read_bytes()
    assert all(stray in log for stray in (b"Warming up", b'"ready"', b"\xff\xfe", b"xxxx"))


def test_servers_start_side_by_side_and_a_bad_one_costs_only_a_warning(yoke):
    # Neither answers until the other has started.
    Scripted(yoke, "one", after=str(yoke.folder / "two.jsonl")).add()
    Scripted(yoke, "two", after=str(yoke.folder / "one.jsonl")).add()
    mute = Scripted(yoke, "mute", after="never", stubborn=True).add("startup_timeout = 2")
    Scripted(yoke, "new", era="modern").add('protocol = "legacy"')
    add_server(yoke, "gone", ["no-such-program"])
    add_server(yoke, "broken", ["sh", "-c", "echo no licence >&2; exit 7"])
    add_server(yoke, "unset", ["sh"], 'env = { KEY = "${NO_SUCH_KEY}" }')
    flags = model(yoke, [("mcp__one__echo", {}), ("mcp__two__echo", {})], "Done.")
    done = yoke.attempt("run", *flags, *ALONE, "--transcript", "../t.jsonl", "Go.")
    assert done.returncode == 0, done.stderr
    assert results(yoke.folder / "t.jsonl") == ['{"echo": {}}'] * 2
    for name, cause in [
        ("mute", "timed out after 2 s"),
        ("new", "there is no initialize"),
        ("gone", "cannot start no-such-program"),
        ("broken", "status 7; its last output: no licence"),
        ("unset", "NO_SUCH_KEY is not set"),
    ]:
        (warning,) = [line for line in done.stderr.splitlines() if f"`{name}`" in line]
        assert cause in warning
    mute.wait_until_gone()


@both_eras
def test_a_crash_fails_every_pending_call_repeats_none_and_restarts_a_few_times(yoke, era):
    server = Scripted(yoke, era=era).add('effects = { hang = "read", die = "read" }')
    half_a_reply = ("mcp__cafe__die", {"word": '{"jsonrpc":"2.0","id":'})
    again = [[("mcp__cafe__die", {"n": n})] for n in range(4)]
    flags = model(yoke, [("mcp__cafe__hang", {}), half_a_reply], *again, "Done.")
    assert yoke("run", *flags, "--transcript", "../t.jsonl", "Go.") == "Done.\n"
    *crashes, down = results(yoke.folder / "t.jsonl")
    assert len(crashes) == 5
    for crash in crashes:
        assert all(part in crash for part in ("`cafe`", "status 3", "out of chairs")), crash
    assert "down, after 4 starts" in down
    assert server.called().count("die") == len(server.seen("start")) == 4


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGHUP])
def test_no_server_or_child_of_one_outlives_yoke(yoke, ending):
    server = Scripted(yoke, stubborn=True).add()
    with start(yoke, "tools", "call", *ALONE, "hang" if ending else "echo") as running:
        wait_until(server.called)
        if ending:
            running.send_signal(ending)
        assert running.wait(30) == (130 if ending else 0)
    server.wait_until_gone()


def test_awkward_names_become_valid_and_stable_and_rules_may_use_the_originals(yoke, serve):
    stem = "list_watering_schedules_for_every_zone_by_"
    names = [f"{stem}day", f"{stem}week", "pump.start", "pump_start", "read"]
    house = "greenhouse-irrigation-controller"
    server = Scripted(yoke, house, tools=offering(*names)).add()
    given = {tool["description"]: name for name, tool in listed(yoke).items()}
    assert list(given) == names
    assert list(listed(yoke, "--refresh")) == list(given.values())
    for name in (f"{stem}week", "pump.start"):
        own_settings(yoke, f'[[rules]]\ntool = "mcp__{house}__{name}"\nthen = "deny"')
    (yoke.work / "note").write_text("Water at dawn.")
    calls = [(name, {}) for name in given.values()] + [("read", {"path": "note"})]
    service = serve(Chat, Turn(calls=calls), Turn("Done."))
    yoke("run", *service.flags, *ALONE, "--transcript", "../t.jsonl", "Go.")
    assert server.called() == [f"{stem}day", "pump_start", "read"]
    assert "Water at dawn." in results(yoke.folder / "t.jsonl")[-1]


def test_schemas_are_adapted_for_the_provider_and_checked_as_the_server_wrote_them(yoke, serve):
    def pots(**more):
        pot = {"type": "object", "properties": {"litres": {"type": "number"}, **more}}
        choice = {"anyOf": [{"$ref": "#/$defs/Pot"}, {"type": "null"}]}
        return {"type": "object", "$defs": {"Pot": pot}, "properties": {"pot": choice}}

    schemas = {
        "plain": pots(),
        "nested": pots(inner={"$ref": "#/$defs/Pot"}),
        "empty": {},
        "list": {"type": "object", "properties": {"all": {"type": "array"}}},
        "nullable": {"type": ["object", "null"]},
        "named": {"type": "object", "properties": {"type": {"type": "string"}}},
        "invalid": {"type": "object", "properties": {"a": {"$ref": "#/$defs/Missing"}}},
    }
    tools = [tool for name, schema in schemas.items() for tool in offering(name, schema=schema)]
    server = Scripted(yoke, tools=tools).add()
    deep = {"litres": "lots"}
    for _ in range(8):
        deep = {"inner": deep}
    calls = [("mcp__cafe__plain", {"pot": {"litres": 2}}), ("mcp__cafe__nested", {"pot": deep})]
    service = serve(Gemini, Turn(calls=calls), Turn("Done."))
    done = yoke.attempt("run", *service.flags, *ALONE, "Go.")
    assert done.returncode == 0, done.stderr
    assert 'part of the schema of "invalid" is invalid' in done.stderr
    (sent,) = service.bodies[0]["tools"]
    assert not any(node.keys() & {"$ref", "$defs"} for node in objects_in(sent))
    declared = {tool["name"]: json.dumps(tool) for tool in sent["functionDeclarations"]}
    assert {f"mcp__cafe__{name}" for name in schemas} <= declared.keys()
    assert "litres" in declared["mcp__cafe__plain"]
    assert '"type": {"type": "string"}' in declared["mcp__cafe__named"]
    assert server.called() == ["plain"]


def test_one_malformed_definition_does_not_cost_the_other_tools(yoke):
    tools = [*offering("good"), {"name": "bare"}, {"name": "odd", "inputSchema": None}]
    Scripted(yoke, tools=tools).add()
    done = yoke.attempt("tools", "call", *ALONE, "good")
    assert done.stdout == '{"good": {}}\n'
    assert '"bare" is left out' in done.stderr and '"odd" is left out' in done.stderr


def test_half_a_character_does_not_lose_the_reply(yoke):
    Scripted(yoke, tools=offering("cut")).add("timeout = 10")
    assert called(yoke, "cut")["text"] == "\ufffd \U0001f375 \\ud83d"
