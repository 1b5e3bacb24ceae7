"""Plan mode, the to-do list and rewinding, through the commands and the filters."""

import json
from pathlib import Path

import pytest
from chat_model import chat_model, turns_taken
from mcp_support import Scripted
from scripted import fixture, prompts, results, use

TODOS = [{"text": "Dig", "status": "completed"}, {"text": "Sow", "status": "in_progress"}]


def status(yoke):
    return json.loads(yoke("status", "--json"))


@pytest.mark.parametrize(
    "change",
    [
        ("write", {"path": "made", "content": "x"}),
        ("bash", {"command": "touch made"}),
        ("bash", {"command": "python3 -c \"open('made', 'w')\""}),
        ("bash", {"command": "touch made", "access": "outside"}),
        ("bash", {"command": "touch made", "background": True}),
        ("execute", {"code": "await tools.write({path: 'made', content: 'x'})"}),
        ("delegate", {"task": "Make it."}),
        ("mcp__cafe__echo", {}),
    ],
)
def test_nothing_changes_in_plan_mode_at_any_autonomy(yoke, change):
    cafe = Scripted(yoke).add()

    def decide(request):
        is_subagent = request["messages"][1]["content"] == "Make it."
        first = ("bash", {"command": "touch made"}) if is_subagent else change
        return [[first], "The plan."][turns_taken(request)]

    tools = 'builtin_tools=["write", "bash", "delegate"]'
    flags = ("--autonomy", "alone", "--code-mode", "-c", tools, "--until", "touch made")
    with chat_model(yoke, decide):
        assert yoke("run", "--plan", *flags, "Go.") == "The plan.\n"
    assert not list(yoke.work.iterdir()) and not cafe.called()


def test_a_plan_is_turned_down_accepted_and_carried_out(yoke):
    write = use("write", path="made", content="x")
    device = fixture(yoke, use("bash", command="ls"), "Plan A.", write, "Plan B.", write, "Done.")
    proposed = yoke.attempt("run", "-d", device, "--transcript", "../t", "/plan Make it.")
    assert proposed.stdout == "Plan A.\n" and "`yoke approve` accepts" in proposed.stderr
    yoke("deny", "--reason", "Too long.")
    assert yoke("run", "--continue") == "Plan B.\n"
    assert status(yoke)["planning"] and "plan mode is on" in results(yoke.folder / "t")[1]
    yoke("approve")
    assert yoke("run", "--continue") == "Done.\n"
    assert (yoke.work / "made").exists() and not status(yoke)["planning"]


def test_the_filters_keep_to_plan_mode(yoke):
    transcript = yoke.file("t", yoke("codec", "message", "--plan", "--user", "Go."))
    device = fixture(yoke, use("write", path="made", content="x"))
    events = yoke("llm", "-d", device, "--output-format", "typed", stdin=transcript.read_text())
    records = transcript.read_text() + yoke("codec", "fold", stdin=events)
    assert '"rule":"plan mode"' in yoke("act", "--autonomy", "alone", stdin=records)
    assert not (yoke.work / "made").exists()


def test_the_to_do_list_outlives_compaction(yoke):
    (yoke.work / "long").write_text("word " * 4000)
    script = [[("todo", {"todos": TODOS})], *[[("read", {"path": "long"})]] * 2, "Done."]

    def decide(request):
        return script.pop(0) if script else "A summary."

    with chat_model(yoke, decide) as bodies:
        yoke("chat", stdin="Go.\nAnd?\nAnd then?\n/compact\nGo on.\n")
    last = json.loads(bodies[-1])["messages"]
    assert not any(
        call["function"]["name"] == "todo" for said in last for call in said.get("tool_calls", [])
    )
    assert "[x] Dig\\n[>] Sow" in json.dumps(last)
    assert status(yoke)["todos"] == TODOS


@pytest.mark.parametrize(
    ("scope", "kept_prompts", "kept_files"),
    [
        ("both", ["One."], ["a", "mine"]),
        ("conversation", ["One."], ["a", "b", "c", "mine"]),
        ("files", None, ["a", "mine"]),
    ],
)
def test_rewinding_takes_back_what_was_asked_and_loses_nothing(
    yoke, scope, kept_prompts, kept_files
):
    turns = [step for name in "abc" for step in (use("write", path=name, content=name), "Done.")]
    for prompt in ("One.", "Two.", "Three."):
        yoke("run", "-d", fixture(yoke, *turns), "--transcript", "../t", prompt)
    (yoke.work / "mine").write_text("by hand")
    assert yoke("rewind") == "  1  One.\n  2  Two.\n  3  Three.\n"
    copy = yoke("rewind", 2, "--only", scope).strip()
    assert (prompts(Path(copy)) if copy else None) == kept_prompts
    assert sorted(path.name for path in yoke.work.iterdir()) == kept_files
    assert prompts(yoke.folder / "t") == ["One.", "Two.", "Three."]
    assert status(yoke)["goal"] == ("One." if copy else "Three.")


def test_after_a_rewind_the_chat_goes_on_and_can_rewind_further(yoke):
    turns = [step for name in "ab" for step in (use("write", path=name, content=name), "Done.")]
    lines = "One.\nTwo.\n/rewind 2\nOther.\n/rewind 1\n/rewind 9\n"
    screen = yoke("chat", "-d", fixture(yoke, *turns), stdin=lines)
    assert screen.count("removed  b") == 2 and "removed  a" in screen
    assert not list(yoke.work.iterdir())
