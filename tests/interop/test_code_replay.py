"""Variables and waiting scripts are rebuilt from the transcript, and no tool runs twice."""

import json

import pytest
from harness import call, jsonl, message, parts_of, text
from mcp_support import wait_until
from plays import Play, Result, program, rule, script

CODE = "code_mode = true\ncode.check_types = false\n"
TICK = program("tick", "cat >> ledger; wc -l < ledger")
PAY = program("pay", "cat >> paid; printf receipt", "irreversible")


def test_act_run_twice_sees_the_variables_of_a_transcript_written_by_hand(yoke):
    play = Play(yoke, CODE + TICK)
    transcript = jsonl([message("user", text("Go."))])
    for code in ("const n = await tools.tick(); const add = (m: number) => m + n", "add(41)"):
        transcript += jsonl([message("assistant", call("a", *script(code)))])
        transcript += yoke("act", stdin=transcript)
    [result] = parts_of([json.loads(transcript.splitlines()[-1])], "functionResult")
    assert result["content"] == [text("42")]
    assert len(play.lines("ledger")) == 1


def test_a_new_process_has_the_same_random_numbers_times_and_order(yoke):
    slow = program("slow", "until [ -e ledger ]; do sleep 0.02; done")
    quick = program("quick", "true")
    first = """const order = [], chance = Math.random(), began = new Date();
        await Promise.all([
            tools.slow().then(() => order.push("slow")),
            tools.quick().then(() => { order.push("quick"); return tools.tick() }),
        ]);
        await new Promise(done => setTimeout(done, 5));
        const took = Date.now() - began.getTime();"""
    look = "[order, chance, began, took]"
    play = Play(yoke, CODE + TICK + slow + quick).propose(script(first + look), script(look))
    assert play.shell_loop().returncode == 0
    before, after = play.results()
    assert before == after and json.loads(after.text)[0] == ["quick", "slow"]
    assert len(play.lines("ledger")) == 1


def test_the_shell_loop_and_run_leave_the_same_messages_and_decisions(yoke):
    steps = [
        script("const echoed = await tools.echo({n: 1}); let total = echoed.n; total"),
        [script("total += 1; throw new Error('midway')"), ("echo", {}), script("const = 1")],
        script("const echoed = await tools.bash({command: 'true'}).catch(e => e.message)"),
        [script("total = 100; await new Promise(() => {})"), script("[total, echoed]")],
    ]
    settings = CODE + program("echo", "cat") + rule("bash", "deny")
    play = Play(yoke, settings)
    assert play.run(*steps)[-1] == Result('[2,"Refused: House rule."]')
    expected = play.messages(), play.events("decision")
    play = Play(yoke, settings).propose(*steps)
    assert play.shell_loop().returncode == 0
    assert (play.messages(), play.events("decision")) == expected


@pytest.mark.parametrize(("answer", "receipt"), [("approve", "receipt"), ("deny", "ToolError")])
def test_a_script_waits_for_a_person_and_goes_on_where_it_was(yoke, answer, receipt):
    code = """console.log("begin"); const chance = Math.random(), before = await tools.tick();
        const receipt = await tools.pay({chance}).catch(error => error.name);
        [start, before, receipt, await tools.tick()]"""
    play = Play(yoke, CODE + TICK + PAY)
    play.propose(script("const start = 0"), script(code), script("({chance})"))
    assert [play.attempt().returncode, play.attempt().returncode] == [4, 4]
    [pending] = play.status()["pending"]
    assert pending["tool"] == "pay" and play.lines("paid") == []
    yoke(answer, "--transcript", play.path)
    _, result, chance = play.finish()
    assert result == Result(f'begin\n[0,1,"{receipt}",2]')
    assert json.loads(chance.text) == pending["arguments"]
    assert play.lines("paid") == ([chance.text] if answer == "approve" else [])


def test_calls_that_wait_together_are_answered_one_by_one(yoke):
    play = Play(yoke, CODE + PAY)
    code = "(await Promise.allSettled([1, 2].map(n => tools.pay({n})))).map(r => r.status)"
    assert play.propose(script(code)).attempt().returncode == 4
    assert [pending["call"] for pending in play.status()["pending"]] == ["1.1", "1.2"]
    yoke("approve", "1.2", "--transcript", play.path)
    assert play.attempt().returncode == 4
    yoke("deny", "1.1", "--transcript", play.path)
    assert play.finish() == [Result('["rejected","fulfilled"]')]
    assert play.lines("paid") == ['{"n":2}']


def test_a_new_prompt_abandons_a_waiting_script(yoke):
    play = Play(yoke, CODE + PAY)
    play.propose(script("const half = 1; await tools.pay()"), script("typeof half"))
    assert play.attempt().returncode == 4
    abandoned, after = play.finish("Never mind.")
    assert abandoned.is_error and after == Result("undefined")
    assert play.lines("paid") == []


def test_a_crash_in_a_script_repeats_no_effect(yoke):
    stall = "cat >> paid; while [ ! -e over ]; do sleep 0.05; done"
    pay = program("pay", stall, "irreversible")
    play = Play(yoke, f'autonomy = "alone"\n{CODE}{TICK}{pay}')
    with play.propose(script("await tools.tick(); await tools.pay()")).start() as run:
        try:
            wait_until(lambda: play.lines("paid"))
        finally:
            run.kill()
            run.wait()
            yoke.file("over", "")
    [result] = play.finish()
    assert result.is_error and "may have taken effect" in result.text
    assert (len(play.lines("ledger")), len(play.lines("paid"))) == (1, 1)


@pytest.mark.parametrize("in_one_process", [True, False])
def test_a_script_that_is_rolled_back_leaves_no_variables_or_files(yoke, in_one_process):
    play = Play(yoke, f'{CODE}[review]\nevery = 1\ncommand = "test ! -e bad.txt"').propose(
        script("let kept = 1"),
        script("kept = 2; const lost = 3; await tools.write({path: 'bad.txt', content: ''})"),
        script("[kept, typeof lost]"),
    )
    assert (play.attempt() if in_one_process else play.shell_loop()).returncode == 0
    assert play.results()[-1] == Result('[1,"undefined"]')
    assert not (yoke.work / "bad.txt").exists()


def test_variables_outlast_compaction(yoke):
    noise = [script(f"'{letter}'.repeat(3000)") for letter in "abcdef"]
    play = Play(yoke, f"{CODE}window = 4000\nbuiltin_tools = []")
    play.propose(script("const kept = 7"), *noise, script("kept"))
    assert play.shell_loop().returncode == 0
    assert play.events("cut") and play.results()[-1] == Result("7")


def test_a_replay_that_differs_resets_the_variables_and_says_so_once(yoke):
    play = Play(yoke, CODE + TICK)
    play.propose(
        script("const n = await tools.tick(); n + 1000"),
        script("const fresh = 5; typeof n"),
        script("fresh"),
    )
    play.attempt("--max-steps", 1)
    play.path.write_text(play.path.read_text().replace("n + 1000", "n + 2000"))
    play.attempt("--max-steps", 2)
    _, told, after = play.finish("--max-steps", 10)
    assert "were reset" in told.text and told.text.endswith("\nundefined")
    assert after == Result("5") and len(play.lines("ledger")) == 1
