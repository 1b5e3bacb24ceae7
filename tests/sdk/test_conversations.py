import asyncio
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pydantic
import pytest
import yoke
from harness import jsonl, message, read_records, text
from shop import PATIENCE, Shop, refund, results


@pytest.fixture
def shop():
    shop = Shop()
    yield shop
    shop.released.set()


def test_a_call_within_the_limit_runs_and_one_over_it_waits(shop):
    result = shop.agent(refund(60), refund(60, "B2"), "Done.").conversation("t.jsonl").run("Go.")
    assert (result.status, result.answer, result.used.spend) == ("waiting", None, 60)
    [pending] = result.pending
    assert (pending.id, pending.tool, pending.cost) == ("2.0", "refund", 60)
    assert shop.refunds == [("A1", 60)]


def test_another_agent_approves_and_the_first_sees_it(shop):
    first, second = (shop.agent(refund(250), "Done.").conversation("t.jsonl") for _ in range(2))
    first.run("Go.")
    assert second.approve(by="desk").next == "act"
    while first.running:
        first.llm()
        first.gate()
        first.act()
    assert (first.answer, second.answer, shop.refunds) == ("Done.", "Done.", [("A1", 250)])


def test_the_commands_read_and_answer_the_transcript(shop, command):
    chat = shop.agent(refund(250), "Done.").conversation("t.jsonl")
    chat.run("Go.")
    assert json.loads(command("status", "--json").stdout)["status"] == "waiting"
    assert "the program that has `refund`" in command("approve").stderr
    before = chat.transcript.read_bytes()
    refused = command("run", "--transcript", "t.jsonl")
    assert (refused.returncode, chat.transcript.read_bytes()) == (2, before)
    assert "no such tool here" in refused.stderr
    assert (chat.run().answer, shop.refunds) == ("Done.", [("A1", 250)])
    assert "Refunded A1." in command("show").stdout
    assert command("status", "--answer").stdout == "Done.\n"


def test_each_of_several_questions_must_be_named(shop):
    chat = shop.agent([refund(200), refund(300, "B2")], "Done.").conversation()
    first, second = chat.run("Go.").pending
    for call, complaint in [([], "several calls"), (["9.9"], "not waiting"), ([None], "neither")]:
        with pytest.raises(yoke.UsageError, match=complaint):
            chat.approve(*call)
    chat.deny(first, reason="too old")
    chat.approve(second.id)
    assert (chat.run().status, shop.refunds) == ("done", [("B2", 300)])
    assert "too old" in results(chat)[0]


def test_no_approval_lifts_the_hard_cap(shop):
    settings = {"limits": {"hard_cap": 50}}
    agent = shop.agent(refund(60), "Done.", settings=settings, approver=lambda _: True)
    assert (agent.run("Go.").status, shop.refunds) == ("done", [])


@pytest.mark.parametrize(
    ("answer", "status", "refunds"),
    [
        (True, "done", 1),
        (False, "done", 0),
        (yoke.Deny("no"), "done", 0),
        (None, "waiting", 0),
        ("no", "waiting", 0),
        (1, "waiting", 0),
    ],
)
def test_only_true_approves(shop, answer, status, refunds):
    async def approver(_):
        return answer

    result = shop.agent(refund(250), "Done.", approver=approver).run("Go.")
    assert (result.status, len(shop.refunds)) == (status, refunds)


def test_rules_hooks_and_the_approver_see_the_vars(shop):
    seen = []

    def note(told):
        seen.append((told.vars, told.transcript.name))

    rule = {"tool": "refund", "when": "args.order != vars.order", "then": "deny"}
    hooks = [yoke.Hook("UserPromptSubmit", note)]
    replies = [refund(1), refund(2, "B2")]
    agent = shop.agent(replies, settings={"rules": [rule]}, hooks=hooks, approver=note)
    [pending] = agent.conversation("t", vars={"order": "B2"}).run("Go.").pending
    note(pending)
    assert pending.arguments["order"] == "B2"
    assert seen == [({"order": "B2"}, "t")] * 3


def test_vars_come_from_the_host_and_an_approval_keeps_to_its_own(shop):
    agent = shop.agent(refund(250), "Done.")
    chat = agent.conversation("t", vars={"customer": "1"})
    chat.run("Go.")
    chat.approve()
    for given, complaint in [({}, "not given"), ({"customer": "2"}, "has changed")]:
        with pytest.raises(yoke.UsageError, match=complaint):
            agent.conversation("t", vars=given).run()
    assert (chat.run().status, shop.refunds) == ("done", [("A1", 250)])
    chat.transcript.unlink()
    assert agent.conversation("t").run("Go.").pending[0].vars == {}


def test_nothing_is_read_or_offered_unasked(shop, work, monkeypatch):
    Path("AGENTS.md").write_text("Always shout.")
    Path("yoke.toml").write_text("not even TOML")
    Path(".agents/skills/a").mkdir(parents=True)
    Path(".agents/skills/a/SKILL.md").write_text("---\nname: a\ndescription: b\n---\n")
    monkeypatch.setenv("YOKE_AUTONOMY", "alone")
    result = shop.agent(refund(250)).run("Go.")
    [context] = [r for r in read_records(result.transcript) if r.get("event") == "context"]
    assert [tool["name"] for tool in context["tools"]] == ["refund", "stall"]
    assert (context["system"], result.status) == ("", "waiting")


def test_a_stream_has_the_events_of_the_history_and_then_the_result(shop):
    chat = shop.agent(["One moment.", refund(5)], "Done.").conversation()
    *events, result = chat.stream("Go.")
    assert events == chat.history()
    assert events == [
        yoke.Prompt("Go."),
        yoke.Text("One moment."),
        yoke.ToolCall("1.0", "refund", {"order": "A1", "amount": 5}),
        yoke.ToolResult("1.0", "refund", "Refunded A1.", False),
        yoke.Text("Done."),
    ]
    assert result.answer == "Done."


def test_leaving_a_stream_cancels_the_run(shop):
    chat = shop.agent(yoke.call("stall"), "Done.").conversation()
    for event in chat.stream("Go."):
        if event.kind == "call":
            break
    assert chat.state().stop.reason == "interrupted"
    shop.released.set()
    assert chat.run().answer == "Done."


def test_a_run_can_be_steered_and_has_one_writer(shop):
    replies = (yoke.call("stall"), "Done.")
    chat = shop.agent(*replies).conversation("t.jsonl")
    with ThreadPoolExecutor() as pool:
        run = pool.submit(chat.run, "Go.")
        assert shop.entered.wait(PATIENCE)
        chat.steer("In French.")
        assert (chat.state().status, chat.state().unread) == ("running", ["In French."])
        for writer in (chat, shop.agent(*replies).conversation("t.jsonl")):
            with pytest.raises(yoke.LockedError):
                writer.run("Me too.")
        shop.released.set()
        assert (run.result().answer, run.result().unread) == ("Done.", [])
    assert chat.history()[-2:] == [yoke.Prompt("In French."), yoke.Text("Done.")]


def test_steering_outlasts_a_wait(shop):
    chat = shop.agent(refund(250), "Done.").conversation()
    chat.run("Go.")
    chat.steer("Be brief.")
    assert chat.approve().unread == ["Be brief."]
    chat.run()
    assert (shop.refunds, chat.history()[-2]) == ([("A1", 250)], yoke.Prompt("Be brief."))


def test_unread_steering_goes_before_a_prompt_and_is_not_lost_at_the_close(shop):
    chat = shop.agent("One.", refund(250)).conversation()
    chat.steer("Older.")
    chat.run("Newer.")
    chat.steer("More.")
    assert chat.close() == []
    assert [event.text for event in chat.history()] == ["Older.\nNewer.", "One.", "More."]
    assert chat.run().status == "waiting"
    chat.steer("Too late.")
    assert (chat.close(), chat.state().unread) == (["Too late."], [])


def test_a_fork_goes_its_own_way(shop):
    chat = shop.agent("One.", "Two.").conversation()
    chat.run("First.")
    chat.run("Second.")
    fork = chat.fork("fork.jsonl", at=1)
    assert (fork.answer, chat.answer) == ("One.", "Two.")
    with pytest.raises(yoke.UsageError, match="exists already"):
        chat.fork("fork.jsonl")


def test_undo_covers_a_reversible_tool_only_in_a_named_workspace(work):
    @yoke.tool(effect="reversible")
    def jot() -> None:
        (work / "note").write_text("new")

    script = yoke.Script(yoke.call(jot), "Done.")
    chat = yoke.Agent(script, tools=[jot], workspace=work).conversation()
    chat.run("Go.")
    undone = chat.undo()
    assert (undone.restored, undone.complete, (work / "note").exists()) == (["note"], True, False)
    chat = yoke.Agent(script, tools=[jot]).conversation()
    chat.run("Go.")
    with pytest.raises(yoke.UsageError, match="no checkpoint"):
        chat.undo()


def test_an_answer_that_breaks_its_type_goes_back_to_the_model():
    @dataclass
    class Count:
        value: int

    script = yoke.Script('{"value": "many"}', '```json\n{"value": 3}\n```')
    result = yoke.Agent(script, answer_type=Count).run("Count.")
    assert (result.answer, result.used.steps) == (Count(3), 2)


def test_an_answer_that_only_a_validator_refuses_goes_back_too():
    class Even(pydantic.BaseModel):
        value: int

        @pydantic.model_validator(mode="after")
        def check(self):
            assert self.value % 2 == 0, "it is odd"
            return self

    result = yoke.Agent(yoke.Script('{"value": 3}', '{"value": 4}'), answer_type=Even).run("Count.")
    assert (result.answer.value, "it is odd" in result.transcript.read_text()) == (4, True)


def test_an_answer_that_was_cut_off_says_so():
    reply = message("assistant", text("Hel")) | {"meta": {"stop_reason": "length"}}
    Path("script").write_text(jsonl([reply]))
    assert yoke.Agent("fixture/script").run("Go.").cut_short


def test_hooks_rewrite_redact_and_block_when_they_fail(shop):
    seen = []

    @yoke.hook("PreToolUse", tools=["refund"])
    def halve(call):
        return yoke.HookOutput(arguments={"order": "A1", "amount": 10 / call.arguments["amount"]})

    hooks = [
        halve,
        yoke.Hook("PostToolUse", lambda call: yoke.HookOutput(result=call.result.upper())),
        yoke.Hook("SessionEnd", lambda end: seen.append(end.event)),
    ]
    with shop.agent(refund(2), refund(0), "Done.", hooks=hooks).conversation() as chat:
        chat.run("Go.")
    first, second = results(chat)
    assert (shop.refunds, first, seen) == ([("A1", 5)], "REFUNDED A1.", ["SessionEnd"])
    assert "`halve` failed: ZeroDivisionError" in second


def test_a_script_calls_the_tools_under_the_same_limit(shop):
    code = "for (const order of ['A1', 'B2']) console.log(await tools.refund({order, amount: 60}))"
    replies = (yoke.call("execute", code=code), "Done.")
    waiting = shop.agent(*replies, code_mode=True).conversation("t.jsonl").run("Go.")
    assert [call.arguments["order"] for call in waiting.pending] == ["B2"]
    chat = shop.agent(*replies, code_mode=True).conversation("t.jsonl")
    chat.approve()
    assert (chat.run().answer, shop.refunds) == ("Done.", [("A1", 60), ("B2", 60)])
    assert results(chat)[-1].split("\n")[:2] == ["Refunded A1.", "Refunded B2."]


def test_a_subagent_has_the_tools(shop):
    helper = yoke.Script(refund(5), "I refunded it.")
    chat = shop.agent(
        yoke.call("delegate", task="Refund."), "Done.", subagents=helper
    ).conversation()
    chat.run("Go.")
    assert (shop.refunds, results(chat)) == ([("A1", 5)], ["I refunded it."])


def test_an_mcp_server_adds_its_tools():
    server = {"command": [str(Path(sys.executable).with_name("mcp-server-time"))]}
    script = yoke.Script(yoke.call("mcp__time__get_current_time", timezone="Asia/Tokyo"), "Done.")
    with yoke.Agent(script, mcp={"time": server}, approver=lambda _: True) as agent:
        chat = agent.conversation()
        chat.run("Go.")
        assert "+09:00" in results(chat)[0]


def test_more_conversations_at_once_than_are_kept_idle():
    count = 300

    async def main():
        everyone = asyncio.Barrier(count)

        @yoke.tool(effect="read")
        async def meet(context: yoke.Context) -> str:
            await everyone.wait()
            return context.vars["name"]

        agent = yoke.Agent(yoke.Script(yoke.call(meet), "One.", "Two."), tools=[meet])
        chats = [agent.async_conversation(vars={"name": str(n)}) for n in range(count)]
        await asyncio.gather(*(chat.run("Go.") for chat in chats))
        await agent.async_conversation().state()
        for n, chat in enumerate(chats):
            assert (await chat.run("Again.")).answer == "Two."
            assert (await chat.history())[2].text == str(n)

    asyncio.run(main())


def test_leaving_an_async_stream_frees_the_conversation(shop):
    async def main():
        chat = shop.agent(yoke.call("stall"), "Done.").async_conversation()
        async for event in chat.stream("Go."):
            if event.kind == "call":
                break
        assert (await chat.state()).stop.reason == "interrupted"

    asyncio.run(main())
    shop.released.set()


def test_cancelling_a_task_cancels_its_run_and_its_tool():
    async def main():
        entered, cancelled = asyncio.Event(), asyncio.Event()

        @yoke.tool(effect="reversible")
        async def stall() -> None:
            entered.set()
            try:
                await asyncio.Future()
            finally:
                cancelled.set()

        chat = yoke.Agent(
            yoke.Script(yoke.call(stall), "Done."), tools=[stall]
        ).async_conversation()
        task = asyncio.create_task(chat.run("Go."))
        await entered.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        await cancelled.wait()
        assert (await chat.run()).answer == "Done."
        assert "may have taken effect" in (await chat.history())[2].text

    asyncio.run(asyncio.wait_for(main(), PATIENCE))
