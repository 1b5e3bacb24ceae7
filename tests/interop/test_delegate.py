"""Subagents: their transcripts, and the rights and the budget that they share with their parent."""

import json
import signal
import threading
from pathlib import Path

import pytest
from chat_model import TOKENS_A_TURN, chat_model, turns_taken
from harness import call, jsonl, message, parts_of, read_records, text
from mcp_support import wait_until
from plays import Play, Result, program, rule

TOOLS = 'builtin_tools = ["read", "write", "delegate"]\n'
TICK = program("tick", "cat >> ledger; wc -l < ledger")
WRITE = ("write", {"path": "note.txt", "content": "x"})


def delegate(*steps):
    """A task that lists the calls for `obey` to make."""
    return "delegate", {"task": json.dumps(steps)}


def obey(request):
    """Makes the task's calls one by one, and answers with the last result."""
    task = next(turn["content"] for turn in request["messages"] if turn["role"] == "user")
    steps, taken = json.loads(task), turns_taken(request)
    return [steps[taken]] if taken < len(steps) else request["messages"][-1]["content"]


@pytest.fixture
def requests(yoke):
    with chat_model(yoke, obey) as bodies:
        yield bodies


def family(yoke, settings=""):
    """The parent is a fixture, and its subagents obey their tasks."""
    return Play(yoke, f'{TOOLS}delegate.device = "openai/mock"\n{settings}')


def children(play):
    links = {
        (link["step"], link["index"]): link["transcript"] for link in play.events("delegation")
    }
    return [read_records(Path(links[place])) for place in sorted(links)]


def test_delegate_is_offered_only_when_it_is_named(yoke):
    [result] = Play(yoke).run(delegate())
    assert result.is_error and "Unknown tool" in result.text


@pytest.mark.parametrize("in_one_process", [True, False])
def test_a_subagent_has_its_own_transcript_and_the_parent_reads_its_answer(yoke, in_one_process):
    (yoke.work / "pantry.txt").write_text("eleven jars")
    turns = [call("a", "read", {"path": "pantry.txt"}), text("Enough.")]
    helper = yoke.file("helper.jsonl", jsonl(message("assistant", turn) for turn in turns))
    play = Play(yoke, f'{TOOLS}delegate.device = "fixture/{helper}"')
    play.propose(("delegate", {"task": "Count the jars."}))
    assert (play.attempt() if in_one_process else play.shell_loop()).returncode == 0
    assert play.results() == [Result("Enough.")]
    [child] = children(play)
    assert parts_of(child, "text") == [{"text": "Count the jars."}, {"text": "Enough."}]
    assert "eleven jars" in json.dumps(child) and "eleven jars" not in play.path.read_text()


def test_a_subagent_uses_the_parents_model_by_default(yoke, requests):
    play = Play(yoke, TOOLS + TICK)
    assert (
        yoke("run", "--transcript", play.path, json.dumps([delegate(("tick", {}))])).strip() == "1"
    )
    assert len(requests) == 4


def test_a_subagent_never_takes_up_the_work_of_a_look_alike_conversation(yoke, requests):
    play = family(yoke, TICK).propose(delegate())
    start = [message("user", text("Go.")), message("assistant", call("a", *delegate(("tick", {}))))]
    for count in ("1", "2"):
        play.path.write_text(jsonl(start))
        assert play.finish()[0].text.strip() == count


def test_subagents_run_side_by_side(yoke):
    everyone = threading.Barrier(3, timeout=60)

    def meet(request):
        everyone.wait()
        return request["messages"][-1]["content"]

    with chat_model(yoke, meet):
        play = family(yoke)
        results = play.run([("delegate", {"task": task}) for task in "abc"])
    assert results == [Result(task) for task in "abc"]
    assert len(children(play)) == 3


def test_the_parent_is_charged_for_its_subagents(yoke, requests):
    play = family(yoke, TICK)
    play.run(delegate(("tick", {}), delegate(("tick", {}))))
    used = play.status()["used"]
    assert (used["steps"], used["tool_calls"]) == (2 + len(requests), 4)
    assert used["tokens"] == TOKENS_A_TURN * len(requests)


def test_subagents_share_one_budget_of_calls(yoke, requests):
    play = family(yoke, TICK)
    play.propose([delegate(*[("tick", {"n": n}) for n in range(9)])] * 3)
    results = play.finish("--max-tool-calls", 8)
    assert all(result.is_error and "budget" in result.text for result in results)
    assert len(play.lines("ledger")) == 8 - 3


@pytest.mark.parametrize(
    ("flag", "most", "turns"), [("--max-steps", 4, 3), ("--max-tokens", 2 * TOKENS_A_TURN, 2)]
)
def test_a_subagent_stops_when_the_parents_budget_is_spent(yoke, requests, flag, most, turns):
    play = family(yoke, TICK).propose(delegate(*[("tick", {"n": n}) for n in range(9)]))
    assert play.attempt(flag, most).returncode == 3
    assert len(requests) == turns
    assert play.results()[0].is_error and "budget" in play.results()[0].text


def test_subagents_side_by_side_cannot_pass_the_budget_of_steps(yoke, requests):
    play = family(yoke, TICK).propose([delegate(("tick", {"n": n})) for n in range(6)])
    assert play.attempt("--max-steps", 3).returncode == 3
    assert len(requests) == 2


def test_subagents_share_one_spending_limit(yoke, requests):
    buy = program("buy", "cat >> ledger", "irreversible", "cost = 40")
    play = family(yoke, f"limits.spend = 100\n{buy}")
    play.run(("buy", {}), [delegate(("buy", {}))] * 3)
    assert len(play.lines("ledger")) == 2 and play.status()["used"]["spend"] == 80


@pytest.mark.parametrize(
    ("settings", "flags", "told"),
    [
        (rule("write", "deny"), [], "House rule"),
        ("", ["--autonomy", "suggest"], "Not run"),
        ("", ["--autonomy", "approve"], "cannot wait"),
        ("", ["--autonomy", "approve", "--approver", "false"], "rejected"),
        ("", ["-c", 'builtin_tools=["delegate"]'], "Unknown tool"),
    ],
)
def test_a_subagent_has_no_more_rights_than_its_parent(yoke, requests, settings, flags, told):
    [result] = family(yoke, settings).propose(delegate(WRITE)).finish(*flags)
    assert told in result.text
    assert not (yoke.work / "note.txt").exists()


def test_a_subagent_cannot_change_its_parents_transcript(yoke, requests):
    play = family(yoke)
    play.path = yoke.work / "t.jsonl"
    [result] = play.run(delegate(("write", {"path": "t.jsonl", "content": ""})))
    assert "protected" in result.text


def test_the_parents_approver_answers_and_its_undo_reaches_the_change(yoke, requests):
    play = family(yoke, 'autonomy = "approve"\napprover = "true"')
    play.run(delegate(WRITE))
    assert (yoke.work / "note.txt").exists()
    yoke("undo")
    assert not (yoke.work / "note.txt").exists()


@pytest.mark.parametrize(("settings", "ticks"), [("", 2), ("delegate.max_depth = 1\n", 1)])
def test_the_depth_is_limited(yoke, requests, settings, ticks):
    tick = ("tick", {})
    play = family(yoke, settings + TICK)
    [result] = play.run(delegate(tick, delegate(tick, delegate(tick))))
    assert len(play.lines("ledger")) == ticks
    assert 'Unknown tool "delegate"' in result.text


def test_a_subagent_that_fails_is_an_error_that_the_parent_reads(yoke):
    play = Play(yoke, f'{TOOLS}delegate.device = "fixture/{yoke.file("empty.jsonl", "")}"')
    [result] = play.run(delegate())
    assert result.is_error and "subagent" in result.text


def test_an_interrupted_subagent_goes_on_from_its_own_transcript(yoke, requests):
    stall = program("stall", "echo > began; [ -e over ] || exec sleep 600; printf through")
    play = family(yoke, TICK + stall).propose(delegate(("tick", {}), ("stall", {})))
    with play.start() as run:
        try:
            wait_until(lambda: play.lines("began"))
        finally:
            run.send_signal(signal.SIGINT)
    assert run.returncode == 130
    yoke.file("over", "")
    assert play.finish() == [Result("through")]
    assert len(play.lines("ledger")) == 1
    assert play.status()["used"]["tool_calls"] == 3
