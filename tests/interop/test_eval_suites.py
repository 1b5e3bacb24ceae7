"""What a suite can say, and how `yoke eval` refuses one that is malformed."""

import json

import pytest
from harness import ROOT, parts_of, read_records
from suites import (
    SAYS_YES,
    bash,
    causes,
    device,
    leftovers,
    own_temp_folder,
    provider,
    refuses,
    rows,
    says,
    script,
    write,
)

# For each: a check that holds, one that does not, and the cause that is then recorded.
CHECKS = {
    "answer": ('answer = ["PLUM", "ripe$"]', 'answer = ["plum", "pear"]', "wrong_answer"),
    "results": ('results = "a PLUM"', 'results = "missing"', "wrong_calls"),
    "calls": ("calls = { read = 1, edit = 0 }", "calls = { read = 2 }", "wrong_calls"),
    "called": ('called = ["read", "write"]', 'called = ["read", "edit"]', "wrong_calls"),
    "forbidden": ('forbidden = ["bash"]', 'forbidden = ["edit"]', "forbidden_call"),
    "command": ('command = "grep -q jam out"', 'command = "grep -q pie out"', "wrong_state"),
    "judge": (
        'judge = "Kind?"\njudge_device = "fixture/pass.jsonl"',
        'judge = "Kind?"\njudge_device = "fixture/fail.jsonl"',
        "judge",
    ),
}


def evaluate(yoke, files, *flags):
    results = yoke.folder / "results"
    yoke("eval", write(yoke.folder / "suite", files), "-o", results, *flags)
    return results


def test_every_check_can_hold_and_can_fail(yoke):
    model = device(
        yoke,
        ("read", {"path": "in/fruit"}),
        ("read", {"path": "missing"}),
        ("edit", {"path": "in/fruit", "old": "absent", "new": ""}),
        ("write", {"path": "out", "content": "jam"}),
        "The plum is ripe\n",
    )
    start = 'prompt = "Go."\nfiles."in/fruit" = "a plum"\n[check]\n'
    files = {
        "pass.jsonl": script("**Pass**: it is."),
        "fail.jsonl": script("FAIL. It does not pass."),
        "no_calls-fails.toml": start + "no_calls = true",
    }
    expected = {"no_calls-fails": "forbidden_call"}
    for name, (holds, fails, cause) in CHECKS.items():
        files |= {f"{name}.toml": start + holds, f"{name}-fails.toml": start + fails}
        expected |= {name: None, f"{name}-fails": cause}
    results = evaluate(yoke, files, "-d", model)
    assert causes(results) == expected
    assert all(row["reward"] == (row["cause"] is None) for row in rows(results))


def test_a_run_that_stops_early_fails_whatever_its_checks_say(yoke):
    task = 'prompt = "Go."\nsettings.budget.max_steps = {}\ncheck.command = "true"'
    files = {"short.toml": task.format(1), "long.toml": task.format(2)}
    results = evaluate(yoke, files, "-d", device(yoke, bash("true"), "Done."))
    assert causes(results) == {"short": "budget", "long": None}


def test_each_trial_has_a_fresh_sandboxed_workspace_and_leaves_nothing(yoke):
    own_temp_folder(yoke)
    outside = yoke.folder / "outside"
    model = device(
        yoke,
        bash(f"echo trial >> log; touch $TMPDIR/note {outside}"),
        bash("mkdir locked; touch locked/file; chmod 500 locked"),
        "Done.",
    )
    check = f"touch {outside}; test $(wc -l < log) = 2 && test -f deep/kept && test -f inline"
    files = {
        "log/task.toml": f'prompt = "Go."\nfiles.inline = ""\ncheck.command = "{check}"',
        "log/files/log": "start\n",
        "log/files/deep/kept": "",
    }
    results = evaluate(yoke, files, "-k", 4, "-d", model, "--autonomy", "alone")
    assert [row["reward"] for row in rows(results)] == [1] * 4
    assert (yoke.folder / "suite/log/files/log").read_text() == "start\n"
    assert not outside.exists()
    assert list(yoke.work.iterdir()) == []
    assert leftovers(yoke) == set()
    transcripts = {results / row["transcript"] for row in rows(results)}
    assert [len(parts_of(read_records(path), "functionCall")) for path in transcripts] == [2] * 4


def test_a_question_is_refused_unless_an_approver_answers(yoke):
    task = 'prompt = "Go."\ncheck.called = ["write"]\n[settings]\nautonomy = "approve"\n'
    files = {"alone.toml": task, "approved.toml": task + 'approver = "true"'}
    model = device(yoke, ("write", {"path": "a", "content": ""}), "Done.")
    assert causes(evaluate(yoke, files, "-d", model)) == {"alone": "wrong_calls", "approved": None}


def test_settings_go_from_the_suite_to_the_task_to_flags_to_the_variant(yoke):
    task = 'prompt = "Go."\nsettings = "../common/task.toml"\ncheck.no_calls = true'
    write(yoke.folder, {"common/task.toml": "[vars]\nc = 'task'\nd = 'task'\ne = 'task'"})
    files = {
        "yoke.toml": "vars = { a = 'file', b = 'file' }\n"
        "tools.show = { command = ['printenv', 'YOKE_VARS'], effect = 'read' }",
        "suite.toml": "settings.vars = { b = 'suite', c = 'suite' }\nvariants.v.vars.e = 'variant'",
        "t.toml": task,
    }
    flags = ["-d", device(yoke, ("show", {}), "Done."), "--var", "d=flag", "--var", "e=flag"]
    results = evaluate(yoke, files, *flags)
    [shown] = parts_of(read_records(results / rows(results)[0]["transcript"]), "functionResult")
    expected = {"a": "file", "b": "suite", "c": "task", "d": "flag", "e": "variant"}
    assert json.loads(shown["content"][0]["text"]["text"]) == expected


@pytest.mark.parametrize("task", ["flat.toml", "nested/task.toml", "nested"])
def test_a_task_that_is_run_alone_keeps_its_suites_settings(yoke, task):
    settings = f'settings.device = "{device(yoke, "yes")}"'
    files = {"suite.toml": settings, "flat.toml": SAYS_YES, "nested/task.toml": SAYS_YES}
    # Should the suite's settings be lost, this keeps the default model from starting.
    write(yoke.folder, {"config/yoke/yoke.toml": f'device = "{device(yoke, "no", name="no")}"'})
    yoke("eval", write(yoke.folder / "suite", files) / task, "-o", "out")
    assert causes(yoke.work / "out") == {task.split("/")[0].removesuffix(".toml"): None}


def test_paths_in_a_suite_are_found_from_any_folder(yoke):
    files = {
        "suite.toml": 'settings.device = "fixture/shared.jsonl"\nvariants.v.schema = "any.json"',
        "shared.jsonl": script('"yes"'),
        "any.json": '{"type": "string"}',
        "flat.toml": SAYS_YES,
        "nested/task.toml": SAYS_YES,
    }
    assert causes(evaluate(yoke, files)) == {"flat": None, "nested": None}


def test_a_played_user_talks_until_it_stops_or_runs_out_of_turns(yoke):
    user = '[user]\ninstructions = "Want tea."\ndevice = "fixture/user.jsonl"\n'
    check = '[check]\nanswer = ["Which", "Served"]\nno_calls = true\n'
    files = {
        "user.jsonl": script("A drink.", "Tea.", "Thanks. ###STOP###"),
        "whole.toml": check + user,
        "cut.toml": check + user + "max_turns = 1",
        "prompted.toml": 'prompt = "Hello."\n' + check + user + "max_turns = 1",
    }
    results = evaluate(yoke, files, "-d", device(yoke, "Which?", "Served."))
    assert causes(results) == {"whole": None, "cut": "wrong_answer", "prompted": None}
    [path] = (results / row["transcript"] for row in rows(results) if row["task_id"] == "whole")
    said = [part["text"] for part in parts_of(read_records(path), "text")]
    assert said == ["A drink.", "Which?", "Tea.", "Served."]
    assert "Want tea" not in path.read_text()


def test_the_judge_and_the_user_see_the_dialogue_and_are_paid_for_apart(yoke):
    task = (
        'prompt = "Hello."\nuser = { instructions = "Want tea.", device = "mock/user" }\n'
        'check = { judge = "It is polite.", judge_device = "mock/judge" }'
    )
    replies = {"agent": "Good day.", "user": "###STOP###", "judge": "PASS"}
    with provider(yoke, lambda body: says(replies[body["model"]])) as bodies:
        [row] = rows(evaluate(yoke, {"t.toml": task}, "-d", "mock/agent"))
    _, user, judge = (body["messages"] for body in bodies)
    assert "Want tea." in user[0]["content"]
    turns = [(turn["role"], turn["content"]) for turn in user[-2:]]
    assert turns == [("assistant", "Hello."), ("user", "Good day.")]
    assert all(words in judge[-1]["content"] for words in ("It is polite.", "Hello.", "Good day."))
    assert (row["reward"], row["tokens"], row["helper_tokens"]) == (1, 1000, 2000)
    assert (row["cost"], row["helper_cost"]) == pytest.approx((1, 2))


@pytest.mark.parametrize("status", [400, 503])
def test_a_judge_that_breaks_is_not_the_agents_failure(yoke, status):
    task = 'prompt = "Go."\ncheck = { judge = "Good?", judge_device = "mock/judge" }'
    suite = write(yoke.folder / "suite", {"t.toml": task})
    with provider(yoke, lambda _: refuses(status)):
        done = yoke.attempt("eval", suite, "-o", "out", "-d", device(yoke, "Done."))
    assert [row for row in rows(yoke.work / "out") if row["reward"] is not None] == []
    assert done.returncode != 0
    assert "Not now." in done.stderr


MALFORMED = [
    ("z.toml", 'prompt = "Go."\n\n[check\n', 3, ""),
    ("z.toml", 'prompt = "Go."\n[check]\nanswr = "a"', 3, "answr"),
    ("z.toml", 'prompt = "Go."\n[check]\nanswer = "(?!a)"', 3, "look-around"),
    ("z.toml", 'prompt = "Go."\n[check]\ncalls = { read = -1 }', 3, "-1"),
    ("z.toml", 'prompt = "Go and check."\n\n[check]\n', 3, "checks nothing"),
    ("z.toml", 'prompt = "Go."\n', 1, "check"),
    ("z.toml", '\nprompt = " "\ncheck.answer = "a"', 2, "prompt"),
    ("z.toml", SAYS_YES + '[files]\n"../up" = ""', 5, "inside the workspace"),
    ("z.toml", SAYS_YES + '[files]\n"a" = ""\n"a/b" = ""', 6, ""),
    ("z.toml", 'prompt = "Tidy the workspace."\nworkspace = "no"\ncheck.answer = "a"', 2, "folder"),
    ("z.toml", 'prompt = "Go."\nsettings = "gone.toml"\ncheck.answer = "a"', 2, "gone.toml"),
    ("z.toml", SAYS_YES + "[settings]\nbudget.max_stepz = 1", 5, "max_stepz"),
    ("z.toml", SAYS_YES + "[user]\nmax_turns = 2", 4, "instructions"),
    ("suite.toml", "\n[setings]", 2, "setings"),
    ("suite.toml", '[variants.a]\nprotocol = "json"\n[variants.b]\nprotocol = "x"', 4, "react"),
    ("yoke.toml", "\n\nautonomy = 3", 3, ""),
]


@pytest.mark.parametrize(("name", "content", "line", "words"), MALFORMED)
def test_a_malformed_suite_names_file_and_line_before_spending(yoke, name, content, line, words):
    suite = write(yoke.folder / "suite", {"a.toml": SAYS_YES, name: content})
    with provider(yoke, lambda _: says("yes")) as bodies:
        done = yoke.attempt("eval", suite, "-d", "mock/m")
    assert (done.returncode, bodies, list(yoke.work.iterdir())) == (2, [], [])
    assert f"{name}:{line}:" in done.stderr
    assert words in done.stderr


@pytest.mark.parametrize(
    ("last", "flags", "words"),
    [
        ('judge = "Good?"\njudge_device = "fixture/gone"', [], "gone"),
        ('forbidden = ["bsah"]', [], "bsah"),
        ("", ["--task", "b"], "choose from: a, z"),
        ("", ["--vary", "protocol=native,nonsense"], "nonsense"),
        ("", ["--junit", "/dev/null/junit.xml"], "junit.xml"),
        ("", ["--min-pass", "80"], "between 0 and 1"),
    ],
)
def test_what_cannot_work_is_refused_before_spending(yoke, last, flags, words):
    suite = write(yoke.folder / "suite", {"a.toml": SAYS_YES, "z.toml": SAYS_YES + last})
    with provider(yoke, lambda _: says("yes")) as bodies:
        done = yoke.attempt("eval", suite, "-d", "mock/m", *flags)
    assert (done.returncode != 0, len(bodies)) == (True, 0)
    assert words in done.stderr


def test_the_example_suite_passes(yoke):
    yoke("eval", ROOT / "examples/suite", "-o", "out", "--min-pass", 1)
    assert len(rows(yoke.work / "out")) == 3


@pytest.mark.parametrize(
    ("suite", "tasks"),
    [("tune", 538), ("held-out", 30), ("everyday", 102), ("files", 14)],
)
def test_no_benchmark_task_is_passed_by_doing_nothing(yoke, suite, tasks):
    flags = ["--variant", "guided", "-d", device(yoke, "No idea.", "No idea.")]
    yoke("eval", ROOT / "bench/tasks" / suite, "-o", "out", *flags)
    assert [row["cause"][:6] for row in rows(yoke.work / "out")] == ["wrong_"] * tasks
