"""`yoke eval` on a data set, with any agent, and against a baseline."""

import json
import sys

import pytest
from chat_model import chat_model, turns_taken
from harness import ROOT, jsonl, read_records
from scripted import fixture, on_path, program, use

CAPITALS = "Question;ANSWER\r\nFrance?;Paris\r\n;\r\nPeru?;Lima\r\n"


def evaluate(yoke, data, *flags, name="data.csv", output="out"):
    (yoke.work / name).write_text(data, encoding="utf-8-sig")
    return yoke.attempt("eval", name, "-o", output, *flags)


def trials(yoke, output="out"):
    return sorted(
        read_records(yoke.work / output / "results.jsonl"), key=lambda row: row["task_id"]
    )


def rewards(yoke, output="out"):
    return [trial["reward"] for trial in trials(yoke, output)]


@pytest.mark.parametrize(
    ("flags", "reply", "right", "wrong"),
    [
        ((), "It is Paris.", "paris", "Par"),
        (("--scorer", "exact"), "Paris.", "paris", "Par"),
        (("--scorer", "number"), "9 * 2 = $18.00", "So 9 and 9. #### 18", "9"),
        (("--scorer", "pattern"), "Order A-17", r"a-\d+$", r"^A"),
        (("--scorer", "json"), '```json\n{"a": 1.0}\n```', {"a": 1}, {"a": 2}),
        (("--check", 'test "$YOKE_ANSWER" = "$YOKE_TARGET"'), "it's $(x)", "it's $(x)", "it"),
    ],
)
def test_each_scorer_can_pass_and_fail(yoke, flags, reply, right, wrong):
    rows = [
        {"id": "a", "prompt": "?", "target": right},
        {"id": "b", "prompt": "?", "target": wrong},
    ]
    evaluate(yoke, jsonl(rows), "-d", fixture(yoke, reply), *flags, name="data.jsonl")
    assert rewards(yoke) == [1, 0]


def test_calls_are_scored_with_their_arguments(yoke):
    device = fixture(yoke, use("write", path="a", content="x"), "Done.")
    targets = [
        "write",
        [{"name": "write", "arguments": {"path": "a"}}],
        [{"name": "write", "arguments": {"path": "b"}}],
        "",
    ]
    rows = ({"id": place, "prompt": "?", "answer": target} for place, target in enumerate(targets))
    evaluate(yoke, jsonl(rows), "-d", device, "--scorer", "calls", name="data.jsonl")
    assert rewards(yoke) == [1, 1, 0, 0]


@pytest.mark.parametrize(("verdict", "reward"), [("PASS", 1), ("FAIL: no", 0), ("Hmm.", None)])
def test_a_judge_that_fails_is_no_failure_of_the_agent(yoke, verdict, reward):
    judge = fixture(yoke, verdict, name="judge")
    evaluate(yoke, CAPITALS, "-d", fixture(yoke, "Somewhere."), "--judge-device", judge)
    assert rewards(yoke) == [reward, reward]


def test_a_second_device_plays_the_user(yoke):
    user = fixture(yoke, "The capital.", "###STOP###", name="user")
    evaluate(yoke, CAPITALS, "-d", fixture(yoke, "What of it?", "Paris."), "--user-device", user)
    assert rewards(yoke) == [1, 0]


def test_a_missing_column_is_named_before_any_request(yoke):
    with chat_model(yoke, lambda _: "Paris") as bodies:
        refused = evaluate(yoke, "country,capital\nFrance,Paris\n")
        assert refused.returncode == 2 and "it has: country, capital" in refused.stderr
        assert not bodies
        flags = ("--prompt-column", "Country", "--answer-column", "capital")
        assert evaluate(yoke, "country,capital\nFrance,Paris\n", *flags).returncode == 0
    assert rewards(yoke) == [1]


def test_a_program_is_an_agent_with_its_keys_and_its_own_failures(yoke):
    source = """import os, sys
asked = sys.stdin.read()
assert asked == os.environ["YOKE_PROMPT"] and os.environ["OPENAI_API_KEY"] == "k"
print("Paris") if "France" in asked else sys.exit({"Peru?": 1, "Mali?": 75}[asked])
"""
    (yoke.work / "agent.py").write_text(source)
    yoke.env["OPENAI_API_KEY"] = "k"
    evaluate(yoke, CAPITALS + "Mali?;Bamako", "--agent", f"{sys.executable} agent.py")
    assert [(trial["reward"], trial["cause"]) for trial in trials(yoke)] == [
        (1, None),
        (None, "outage"),
        (0, "error"),
    ]
    assert evaluate(yoke, CAPITALS, "--agent", "no-such-agent", output="other").returncode == 2


def test_the_shell_loop_as_an_agent_gets_the_scores_of_the_stock_loop(yoke):
    on_path(yoke)
    loop = (
        (ROOT / "README.md")
        .read_text()
        .partition("```sh\nyoke codec message")[2]
        .partition("```")[0]
    )
    (yoke.work / "loop.sh").write_text(
        "yoke codec message" + loop.replace("t.jsonl", '"$YOKE_TRANSCRIPT"')
    )
    script = [[("bash", {"command": "echo Paris > made"})], "Paris"]
    data = "prompt,answer\nFrance?,bash\nPeru?,edit\n"
    with chat_model(yoke, lambda request: script[turns_taken(request)]):
        evaluate(yoke, data, "--scorer", "calls", "--agent", 'sh loop.sh "$YOKE_PROMPT"')
        evaluate(yoke, data, "--scorer", "calls", output="stock")
    measured = [
        [(t["reward"], t["steps"], t["tokens"]) for t in trials(yoke, out)]
        for out in ("out", "stock")
    ]
    assert measured[0] == measured[1] == [(1, 2, 200), (0, 2, 200)]


def test_a_baseline_shows_what_broke_and_can_fail_ci(yoke):
    evaluate(yoke, CAPITALS, "-d", fixture(yoke, "Paris"), output="before")
    reordered = "prompt,answer\nPeru?,Lima\nFrance?,Paris\n"
    flags = ("-d", program(yoke, "'Lima'"), "--baseline", "before")
    done = evaluate(yoke, reordered, *flags)
    assert done.returncode == 0 and "paired over 2 tasks: +0.000" in done.stdout
    assert "broke 1: france-" in done.stdout and "fixed 1: peru-" in done.stdout
    for measure, status in (("broken", 1), ("lower", 0)):
        assert evaluate(yoke, reordered, *flags, "--fail-on", measure).returncode == status
        assert (
            yoke.attempt("score", "out", "--baseline", "before", "--fail-on", measure).returncode
            == status
        )
    assert '"broke":["france-' in yoke("report", "out")
    assert evaluate(yoke, "prompt,answer\nMali?,Bamako", *flags, output="other").returncode == 2


def test_a_baseline_whose_ids_mean_other_tasks_is_pointed_out(yoke):
    evaluate(yoke, "id,prompt,answer\n1,a,a\n2,b,b", "--agent", "cat", output="before")
    done = evaluate(
        yoke, "id,prompt,answer\n1,a,a\n2,c,c", "--agent", "cat", "--baseline", "before"
    )
    assert "another prompt in the baseline: 2\n" in done.stderr


def test_partial_rewards_and_ids_that_differ_in_case_are_pointed_out(yoke):
    rows = yoke.file("rows", jsonl({"task_id": name, "reward": 0.9} for name in ("a", "A")))
    scored = yoke.attempt("score", rows)
    assert "mean reward         0.900" in scored.stdout and "differ only in case" in scored.stderr


def test_a_varied_value_can_hold_a_comma(yoke):
    vary = ("--vary", "system=Think, then answer.,Be brief.")
    done = evaluate(yoke, CAPITALS, "-d", fixture(yoke, "Paris"), *vary, "--json")
    names = [score["variant"] for score in json.loads(done.stdout)["scores"]]
    assert names == ["system=Think, then answer.", "system=Be brief."]


def test_a_key_of_another_table_is_not_suggested(yoke):
    refused = yoke.attempt("run", "-c", "mcp.git.tool_calls=3", "Go.")
    assert refused.returncode == 2 and "budget" not in refused.stderr


def test_earlier_results_do_not_give_the_answers_away(yoke):
    evaluate(yoke, CAPITALS, "--agent", "true", output="before")
    yoke("eval", "data.csv", "--agent", "true")
    evaluate(yoke, CAPITALS, "--agent", f"grep -rhs . {yoke.work}; true")
    assert rewards(yoke) == [0, 0]


def test_a_check_is_about_the_trials_files_and_its_script_is_ours(yoke):
    (yoke.work / "notes.md").write_text("ours")
    (yoke.work / "check.py").write_text("import sys; open(sys.argv[1])")
    check = ("--check", "python3 check.py notes.md")
    evaluate(yoke, CAPITALS, "--agent", "grep -q Peru && touch made notes'.'md; true", *check)
    assert rewards(yoke) == [0, 1]
