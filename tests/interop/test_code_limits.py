"""A script that passes a limit really stops, and the next one runs."""

import signal

import pytest
from mcp_support import is_alive, wait_until
from plays import Play, Result, program, script

CODE = "code_mode = true\ncode.check_types = false\ncode.memory_mb = 100\n"
HANG = program("hang", "echo $$ > pid; exec sleep 600")
RECURSE = "function down() { return down() + 1 }\n"
GROW = "const all = []; for (;;) all.push(new Array(100000).fill(0))"


@pytest.mark.parametrize(
    ("code", "limit"),
    [
        ("for (;;) {}", "time limit"),
        ("for (;;) { try { for (;;) {} } catch (e) {} }", "time limit"),
        ("for (;;) await null", "time limit"),
        ("/(a+)+$/.test('a'.repeat(60) + 'b')", "time limit"),
        ("await new Promise(done => setTimeout(done, 1e6))", "time limit"),
        ("await new Promise(() => {})", "nothing can settle"),
        (RECURSE + "down()", "stack limit"),
        (RECURSE + "try { down() } catch { 'outlived' }", "stack limit"),
        (GROW, "memory limit"),
        (f"try {{ {GROW} }} catch {{ 'outlived' }}", "memory limit"),
        ("try { console.log('x'.repeat(17e6)) } catch { 'outlived' }", "output limit"),
    ],
)
def test_a_limit_ends_the_script_and_only_its_own_variables(yoke, code, limit):
    # Only the faulty script runs under the short time limit, so that load cannot fail the others.
    play = Play(yoke, CODE).propose(
        script("const kept = 2"),
        script(f"const lost = 1; kept = 0; console.log('begin');\n{code}"),
        script("[kept + 3, typeof lost]"),
    )
    play.attempt("--max-steps", 1)
    play.attempt("--max-steps", 2, "-c", f"code.timeout={1 if limit == 'time limit' else 100}")
    _, killed, after = play.finish("--max-steps", 10)
    assert killed.is_error and killed.text.startswith("begin\n") and limit in killed.text
    assert len(killed.text) < 30_000
    assert after == Result('[5,"undefined"]')


def test_computing_has_its_own_limit_and_the_same_process_goes_on(yoke):
    play = Play(yoke, CODE + "code.busy_timeout = 1")
    killed, after = play.run(script("for (;;) {}"), script("2 + 3"))
    assert "time limit of 1 s for computing" in killed.text
    assert after == Result("5")


def test_a_call_that_never_answers_is_cancelled_at_the_limit(yoke):
    play = Play(yoke, f"{CODE}code.timeout = 2\n{HANG}")
    [killed] = play.run(script("try { await tools.hang() } catch { 'outlived' }"))
    assert killed.is_error and "time limit" in killed.text
    assert not is_alive(int(play.lines("pid")[0]))


@pytest.mark.parametrize("code", ["await tools.hang()", "await tools.mark(); for (;;) {}"])
def test_ctrl_c_stops_a_script(yoke, code):
    play = Play(yoke, CODE + HANG + program("mark", "echo $$ > pid"))
    with play.propose(script(code), script("2 + 3")).start() as run:
        try:
            wait_until(lambda: play.lines("pid"))
        finally:
            run.send_signal(signal.SIGINT)
    assert run.returncode == 130
    assert not is_alive(int(play.lines("pid")[0]))
    stopped, after = play.finish()
    assert stopped.is_error and "interrupted" in stopped.text
    assert after == Result("5")


def test_a_long_result_is_cut_for_the_model(yoke):
    [result] = Play(yoke, CODE).run(script("'FIRST' + '€'.repeat(100000) + 'LAST'"))
    assert result.text.startswith("FIRST") and "LAST" in result.text
    assert len(result.text.encode()) < 25_000
