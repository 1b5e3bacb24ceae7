"""Deferred tools: what the model is offered, and how it finds and calls the rest."""

import json

import catalogue
import pytest
from chat_model import chat_model, turns_taken
from plays import PACKAGES, Play, Result, program, rule, script

BUILT_IN = ["read", "write", "edit", "bash"]
DEFERRED = [*BUILT_IN, "tool_search", "call_tool", "execute"]


def shop(yoke, count, before="", after=""):
    server = catalogue.settings(yoke.folder, catalogue.made_up(count))
    return Play(yoke, f'autonomy = "alone"\ncode.check_types = false\n{before}\n{server}{after}')


def found(result):
    return [json.loads(line) for line in result.text.splitlines()]


@pytest.mark.parametrize("count", [50, 5000])
def test_the_first_request_is_small_however_many_tools_there_are(yoke, count):
    play = shop(yoke, count)
    with chat_model(yoke, lambda _: "Hello.") as bodies:
        play.finish()
    assert len(bodies[0]) < 5000
    assert list(play.offered()) == DEFERRED
    assert f"{count} more tools, from shop" in play.offered()["tool_search"]["description"]


@pytest.mark.parametrize(
    ("count", "flags", "defers"),
    [
        (3, [], False),
        (3, ["--defer-tools", "always"], True),
        (3, ["-c", "defer_above=100"], True),
        (30, [], False),
        (30, ["--window", 6000], True),
        (50, ["--defer-tools", "never"], False),
    ],
)
def test_tools_are_deferred_by_their_cost_or_on_request(yoke, count, flags, defers):
    play = shop(yoke, count).propose()
    play.finish(*flags)
    listed = [f"mcp__shop__{tool['name']}" for tool in catalogue.made_up(count)]
    assert list(play.offered()) == (DEFERRED if defers else BUILT_IN + listed)


def test_a_search_gives_definitions_and_each_request_extends_the_last(yoke):
    name = "mcp__shop__archive_meeting_13"
    steps = [
        [("tool_search", {"query": "archive a meeting of branch 13"})],
        [("call_tool", {"name": name, "arguments": {"id": "m1"}})],
        "Done.",
    ]
    play = shop(yoke, 50)
    with chat_model(yoke, lambda request: steps[turns_taken(request)]) as bodies:
        search, called = play.finish()
    best, *others = found(search)
    assert (best["name"], len(others)) == (name, 4)
    assert best["input_schema"] == catalogue.made_up(14)[13]["inputSchema"]
    assert best["in_scripts"].startswith("tools.shop.archiveMeeting13(input: {id: string;")
    assert called == Result('["archive_meeting_13", {"id": "m1"}]')
    first, second, third = map(json.loads, bodies)
    for earlier, later in ((first, second), (second, third)):
        assert later["tools"] == earlier["tools"]
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]


def test_names_descriptions_and_parameters_are_searched(yoke):
    postcode = {"properties": {"postcode": {"description": "Where the parcel goes."}}}
    tools = [
        {"name": "getHTTPStatus", "inputSchema": {}},
        {"name": "second", "description": "Converts temperatures.", "inputSchema": {}},
        {"name": "third", "inputSchema": postcode},
    ]
    play = Play(yoke, 'defer_tools = "always"\n' + catalogue.settings(yoke.folder, tools))
    queries = ["http status", "Temperature", "postcode", "parcels", "zebra"]
    *hits, miss = play.run([("tool_search", {"query": query}) for query in queries])
    names = [[tool["name"].removeprefix("mcp__shop__") for tool in found(hit)] for hit in hits]
    assert names == [["getHTTPStatus"], ["second"], ["third"], ["third"]]
    assert miss == Result("No tool matches. Try other words.")


def test_a_deferred_tool_meets_the_same_gate_by_every_way_in(yoke):
    name, arguments = "mcp__shop__list_invoice_0", {"id": "i1"}
    play = shop(yoke, 50, after=rule(name, "deny"))
    results = play.run(
        [
            (name, arguments),
            ("call_tool", {"name": name, "arguments": arguments}),
            script('await tools.shop.listInvoice0({id: "i1"})'),
        ]
    )
    assert [result.is_error and "House rule" in result.text for result in results] == [True] * 3
    assert [call["decision"] for call in play.audit() if call["tool"] == name] == ["deny"] * 3


def test_call_tool_checks_the_inner_arguments(yoke):
    name = "mcp__shop__list_invoice_0"
    missing, as_text = shop(yoke, 50).run(
        ("call_tool", {"name": name}),
        ("call_tool", {"name": name, "arguments": '{"id": "i1"}'}),
    )
    assert missing.is_error and '"id" is a required property' in missing.text
    assert as_text == Result('["list_invoice_0", {"id": "i1"}]')


def test_a_question_about_call_tool_shows_the_inner_call(yoke):
    name = "mcp__shop__list_invoice_0"
    play = shop(yoke, 50, after=rule(name, "ask"))
    play.propose(("call_tool", {"name": name, "arguments": {"id": "i1"}}))
    assert play.attempt().returncode == 4
    [pending] = play.status()["pending"]
    assert (pending["tool"], pending["arguments"]) == (name, {"id": "i1"})
    yoke("approve", "--transcript", play.path)
    assert play.finish() == [Result('["list_invoice_0", {"id": "i1"}]')]


@pytest.mark.parametrize(
    "wrong", ["mcp__shop__create_tiket_1", "create_ticket_1", "create_tiket_1"]
)
def test_an_unknown_tool_gets_the_nearest_names(yoke, wrong):
    direct, wrapped = shop(yoke, 50).run([(wrong, {}), ("call_tool", {"name": wrong})])
    assert direct == wrapped and direct.is_error
    assert "Did you mean mcp__shop__create_ticket_1" in direct.text
    assert len(direct.text) < 400


def test_a_tool_of_the_users_keeps_its_name(yoke):
    play = Play(yoke, "code_mode = true\n" + program("execute", "echo mine"))
    assert play.run(script("1 + 1"))[0].text.strip() == "mine"


def test_pull_request_finds_the_pull_request_tools_of_the_github_server(yoke):
    server = ["node", str(PACKAGES / "@modelcontextprotocol/server-github/dist/index.js")]
    play = Play(yoke, f'defer_tools = "always"\n[mcp.github]\ncommand = {json.dumps(server)}')
    [search] = play.run(("tool_search", {"query": "pull request"}))
    assert ["pull_request" in tool["name"] for tool in found(search)] == [True] * 5
    tools = json.loads(yoke("tools", "list", "--json"))
    wanted = {tool["name"] for tool in tools if "pull_request" in tool["name"]}
    best = json.loads(yoke("tools", "search", "--json", "-k", len(wanted), "pull request"))
    assert {tool["name"] for tool in best} == wanted
