"""`yoke tools` and `yoke exec`: the tools with no model."""

import json

import catalogue
import pytest
from plays import Play, program, rule

COUNTED = {"properties": {"count": {"type": "integer", "description": "How many."}, "note": {}}}
TOOLS = [
    {"name": "order_tea", "description": "Orders tea.", "inputSchema": COUNTED},
    {"name": "mystery", "inputSchema": {}},
]


@pytest.fixture
def play(yoke):
    shop = catalogue.settings(yoke.folder, TOOLS) + 'effects = { order_tea = "read" }\n'
    tools = program("fail", "echo broken >&2; exit 3") + rule("bash", "deny")
    return Play(yoke, f"code.check_types = false\n{shop}{tools}")


def test_list_shows_each_cost_and_flags_missing_descriptions(yoke, play):
    tools = {tool["name"]: tool for tool in json.loads(yoke("tools", "list", "--json"))}
    tea, mystery = tools["mcp__shop__order_tea"], tools["mcp__shop__mystery"]
    assert (tea["missing_description"], mystery["missing_description"]) == (False, True)
    assert tea["undescribed_parameters"] == ["note"]
    assert 0 < mystery["tokens"] < tea["tokens"]
    rows = {line.split()[0]: line.split()[1:] for line in yoke("tools", "list").splitlines()}
    assert rows["mcp__shop__order_tea"] == [str(tea["tokens"]), "yes", "Orders", "tea."]
    assert "MISSING:" in rows["mcp__shop__mystery"]


def test_search_ranks_the_tools(yoke, play):
    assert (
        yoke("tools", "search", "order", "tea").splitlines()[1].startswith("mcp__shop__order_tea")
    )
    assert json.loads(yoke("tools", "search", "--json", "zebra")) == []


@pytest.mark.parametrize(
    "words",
    [
        ["mcp__shop__order_tea", '{"count": 2}'],
        ["shop.order_tea", "count=2"],
        ["order_tea", "-"],
    ],
)
def test_call_prints_only_the_result(yoke, play, words):
    printed = yoke("tools", "call", *words, stdin='{"count": 2}')
    assert json.loads(printed) == ["order_tea", {"count": 2}]


def test_call_with_json_gives_text_and_data(yoke, play):
    outcome = json.loads(yoke("tools", "call", "--json", "order_tea"))
    assert outcome["isError"] is False
    assert outcome["data"] == json.loads(outcome["text"]) == ["order_tea", {}]


@pytest.mark.parametrize(
    ("words", "code", "told"),
    [
        (["fail"], 1, "broken"),
        (["bash", "command=true"], 1, "House rule"),
        (["order_tea", "count=many"], 2, "count"),
        (["order_tea", "{count"], 2, "not a JSON object"),
        (["raed", "path=x"], 2, "Did you mean read?"),
        (["mystery"], 4, "needs approval"),
    ],
)
def test_a_call_that_fails_says_why_and_keeps_the_pipe_clean(yoke, play, words, code, told):
    done = yoke.attempt("tools", "call", *words)
    assert (done.returncode, done.stdout) == (code, "")
    assert told in done.stderr


def test_a_waiting_call_goes_on_after_approval(yoke, play):
    assert yoke.attempt("tools", "call", "--transcript", play.path, "mystery").returncode == 4
    assert f"yoke exec --transcript {play.path}" in yoke.attempt("approve").stderr
    assert json.loads(yoke("exec", "--transcript", play.path)) == ["mystery", {}]


def test_a_pipe_gets_a_result_too_long_for_a_model(yoke):
    Play(yoke, program("numbers", "seq 100000"))
    assert yoke("tools", "call", "numbers").split() == [str(n) for n in range(1, 100_001)]


def test_types_come_from_the_schemas(yoke, play):
    types = yoke("tools", "types", "shop.order_tea")
    assert "/** Orders tea. */" in types and "mystery" not in types
    assert "orderTea(input?: {/** How many. */ count?: number; note?: any}): Promise<any>;" in types
    assert "mystery(" in json.loads(yoke("tools", "types", "--json"))["types"]
    assert yoke.attempt("tools", "types", "nothing").returncode == 2


def test_exec_runs_a_file_or_stdin_with_no_model(yoke, play):
    code = "const [, given] = await tools.shop.orderTea({count: 2});\r\ngiven.count * 21\r\n"
    assert yoke("exec", yoke.file("tea.ts", "\ufeff" + code)) == "42\n"
    assert yoke("exec", "-", stdin="#!/usr/bin/env -S yoke exec\n" + code) == "42\n"
    assert json.loads(yoke("exec", "--json", "-", stdin="({a: [1]})"))["data"] == {"a": [1]}


def test_exec_reports_failures_by_its_exit_code(yoke, play):
    thrown = yoke.attempt("exec", "-", stdin="1;\nthrow new Error('no tea')")
    assert (thrown.returncode, thrown.stdout) == (1, "")
    assert "line 2: Error: no tea" in thrown.stderr
    missing = yoke.attempt("exec", "missing.ts")
    assert missing.returncode == 2 and "missing.ts" in missing.stderr


def test_what_exec_changes_can_be_undone(yoke, play):
    yoke("exec", "-", stdin="await tools.write({path: 'note.txt', content: 'x'})")
    assert (yoke.work / "note.txt").read_text() == "x"
    yoke("undo")
    assert not (yoke.work / "note.txt").exists()
