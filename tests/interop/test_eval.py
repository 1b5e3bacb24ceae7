"""Running trials: side by side, under a budget, through outages and interruptions, and in CI."""

import json
import os
import signal
import subprocess
import threading
from contextlib import suppress
from xml.etree import ElementTree

import pytest
from suites import (
    SAYS_YES,
    device,
    leftovers,
    own_temp_folder,
    provider,
    refuses,
    rows,
    says,
    write,
)

PATIENCE = 60


@pytest.fixture
def suite(yoke):
    return write(yoke.folder / "suite", {"a.toml": SAYS_YES, "b.toml": SAYS_YES})


@pytest.fixture
def results(yoke):
    """The default folder of the suite's first evaluation."""
    return yoke.work / "eval-results/suite-1"


def scored(folder):
    finished = (row for row in rows(folder) if row["reward"] is not None)
    return sorted((row["task_id"], row["trial"]) for row in finished)


def every_trial(k):
    return [(task, trial) for task in "ab" for trial in range(k)]


def test_trials_run_at_once_each_with_its_own_seed(yoke, suite, results):
    together = threading.Barrier(3, timeout=PATIENCE)

    def answer(_):
        together.wait()
        return says("yes")

    with provider(yoke, answer) as bodies:
        printed = yoke("eval", suite, "-d", "mock/m", "-k", 3, "-j", 3, "--seed", 7, "--json")
    assert scored(results) == every_trial(3)
    assert sorted(body["seed"] for body in bodies) == [7, 7, 8, 8, 9, 9]
    [score] = json.loads(printed)["scores"]
    assert (score["per_attempt"]["tokens"], score["per_attempt"]["cost"]) == (1000, 1)
    assert score["cache_hit_rate"] == pytest.approx(1 / 3)


@pytest.mark.parametrize(("flag", "unit"), [("--total-tokens", 1000), ("--total-cost", 1)])
def test_the_overall_budget_holds_across_runs_until_it_is_raised(yoke, suite, results, flag, unit):
    command = ["eval", suite, "-d", "mock/m", "-k", 3, "-j", 1, flag]
    with provider(yoke, lambda _: says("yes")) as bodies:
        for _ in range(2):
            done = yoke.attempt(*command, 3 * unit)
            assert (done.returncode, len(bodies)) == (3, 3)
            assert "budget is spent" in done.stderr
        yoke(*command, 100 * unit)
    assert scored(results) == every_trial(3)


def test_a_budget_that_just_covers_the_trials_completes_them(yoke, suite, results):
    with provider(yoke, lambda _: says("yes")):
        yoke("eval", suite, "-d", "mock/m", "-j", 1, "--total-tokens", 2000)
    assert scored(results) == every_trial(1)


def test_a_budget_of_dollars_needs_a_price(yoke, suite):
    with provider(yoke, lambda _: says("yes")) as bodies:
        settings = yoke.folder / "config/yoke/yoke.toml"
        settings.write_text(settings.read_text().split("[prices]")[0])
        done = yoke.attempt("eval", suite, "-d", "mock/m", "--total-cost", 5)
    assert (done.returncode, bodies) == (2, [])
    assert "needs the price of mock/m" in done.stderr


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_evaluation_goes_on_and_repeats_no_finished_trial(
    yoke, suite, results, stop, code
):
    own_temp_folder(yoke)
    stuck, released = threading.Event(), threading.Event()

    def answer(_):
        if len(bodies) == 4:
            stuck.set()
            released.wait(PATIENCE)
        return says("yes")

    command = ["eval", str(suite), "-d", "mock/m", "-k", "3", "-j", "1"]
    with provider(yoke, answer) as bodies:
        with subprocess.Popen([yoke.binary, *command], cwd=yoke.work, env=yoke.env) as process:
            assert stuck.wait(PATIENCE)
            rival = yoke.attempt(*command)
            process.send_signal(stop)
        released.set()
        assert "another evaluation is writing" in rival.stderr
        assert (process.returncode, len(scored(results))) == (code, 3)
        done = yoke.attempt(*command, "--json")
    assert "has 3 of 6 trials" in done.stderr
    assert (done.returncode, len(bodies), scored(results)) == (0, 7, every_trial(3))
    [score] = json.loads(done.stdout)["scores"]
    assert (score["successes"], score["outages"], score["failures"]) == (6, 0, {})
    assert stop == signal.SIGKILL or leftovers(yoke) == set()


def test_a_torn_row_is_run_again_and_a_higher_k_adds_trials(yoke, suite, results):
    command = ["eval", suite, "-d", device(yoke, "yes"), "-o", results]
    yoke(*command)
    file = results / "results.jsonl"
    file.write_bytes(file.read_bytes()[:-40])
    [score] = json.loads(yoke(*command, "-k", 2, "--json"))["scores"]
    assert (score["trials"], score["trials_per_task"]) == (4, [2, 2])


def test_a_finished_evaluation_is_followed_by_a_new_folder(yoke, suite):
    command = ["eval", suite, "-d", device(yoke, "yes"), "--json"]
    folders = [json.loads(yoke(*command))["results"] for _ in range(2)]
    assert folders == ["eval-results/suite-1", "eval-results/suite-2"]


@pytest.mark.parametrize(
    ("change", "flags"),
    [
        ({"c/task.toml": SAYS_YES.replace("Well", "And")}, []),
        ({"c/files/note": "new"}, []),
        ({"suite.toml": "settings.system = 'Be brief.'"}, []),
        ({}, ["--temperature", 1]),
    ],
)
def test_results_of_a_changed_task_are_never_mixed_in(yoke, suite, results, change, flags):
    write(suite, {"c/task.toml": SAYS_YES, "c/files/note": "old"})
    command = ["eval", suite, "-d", device(yoke, "yes"), "-o", results]
    yoke(*command)
    write(suite, change)
    done = yoke.attempt(*command, "-k", 2, *flags)
    assert (done.returncode, len(rows(results))) == (2, 3)
    assert "name a new folder" in done.stderr


def test_an_outage_is_no_failure_and_is_tried_again(yoke, suite, results):
    replies = [says("yes"), refuses(503), says("no"), refuses(429), says("yes"), says("yes")]
    command = ["eval", suite, "-d", "mock/m", "-k", 2, "-j", 1, "--json", "--junit", "out.xml"]

    def run():
        done = yoke.attempt(*command)
        [score] = json.loads(done.stdout)["scores"]
        errors = ElementTree.parse(yoke.work / "out.xml").findall(".//testcase/error")
        return done.returncode, score["trials"], score["outages"], score["failures"], len(errors)

    with provider(yoke, lambda _: replies.pop(0)):
        assert run() == (1, 2, 2, {"wrong_answer": 1}, 2)
        assert run() == (0, 4, 2, {"wrong_answer": 1}, 0)
    assert scored(results) == every_trial(2)


@pytest.mark.parametrize("status", [401, 404, 503])
def test_a_provider_that_serves_nothing_ends_the_evaluation_unscored(yoke, suite, results, status):
    with provider(yoke, lambda _: refuses(status)) as bodies:
        done = yoke.attempt("eval", suite, "-d", "mock/m", "-k", 100, "-j", 1)
    assert (done.returncode != 0, scored(results)) == (True, [])
    assert "Not now." in done.stderr
    assert len(bodies) < 20


def test_settings_may_be_mended_while_no_trial_has_a_reward(yoke, suite, results):
    command = ["eval", suite, "-o", results, "-d"]
    with provider(yoke, lambda body: says("yes") if body["model"] == "up" else refuses(503)):
        assert yoke.attempt(*command, "mock/down").returncode == 1
        yoke(*command, "mock/up")
    assert scored(results) == every_trial(1)


def test_variants_multiply_and_are_compared_with_the_first(yoke, suite):
    good, bad = device(yoke, "yes", name="good"), device(yoke, "no", name="bad")
    write(suite, {f"{name}.toml": SAYS_YES for name in "cdef"})
    flags = ["-d", bad, "-d", good, "--vary", "system=One,Two", "--json"]
    printed = json.loads(yoke("eval", suite, *flags))
    names = [f"device={name} system={system}" for name in (bad, good) for system in ("One", "Two")]
    successes = [(score["variant"], score["successes"]) for score in printed["scores"]]
    assert successes == list(zip(names, [0, 0, 6, 6], strict=True))
    pairs = [(pair["first"], pair["p_value"], pair["is_noise"]) for pair in printed["comparisons"]]
    assert pairs == [(names[0], 1, True), (names[0], 2 / 64, False), (names[0], 2 / 64, False)]


def test_protocols_run_side_by_side(yoke, suite):
    def answer(body):
        return says("yes" if "tools" in body else "Final Answer: yes")

    with provider(yoke, answer) as bodies:
        flags = ["-d", "mock/m", "--vary", "protocol=native,react-input", "--min-pass", 1]
        assert "+0.000 in pass^1" in yoke("eval", suite, *flags)
    assert sorted("tools" in body for body in bodies) == [False, False, True, True]


def test_a_terminal_shows_a_progress_bar(yoke, suite):
    screen, terminal = os.openpty()
    command = [yoke.binary, "eval", suite, "-d", device(yoke, "yes"), "-k", "2"]
    environment = yoke.env | {"TERM": "xterm"}
    with open(terminal, "wb") as stderr:
        subprocess.run(command, cwd=yoke.work, env=environment, stderr=stderr, check=True)
    shown = b""
    # A closed terminal ends with an error.
    with open(screen, "rb", buffering=0) as output, suppress(OSError):
        while chunk := output.read(4096):
            shown += chunk
    assert b"0/4 trials" in shown


def test_a_doubtful_setting_is_warned_of_once(yoke, suite):
    write(suite, {"suite.toml": "settings.rules = [{ tool = 'bsah', then = 'deny' }]"})
    done = yoke.attempt("eval", suite, "-d", device(yoke, "yes"), "-k", 2)
    assert (done.returncode, done.stderr.count("unknown tool `bsah`")) == (0, 1)


def test_results_inside_a_tasks_workspace_neither_change_it_nor_reach_the_agent(yoke, suite):
    check = "test -f code && test ! -e runs/first"
    task = f'prompt = "Go."\nworkspace = "../work"\ncheck.command = "{check}"'
    write(yoke.folder, {"suite/a.toml": task, "work/code": ""})
    for k in (1, 2):
        flags = ["-o", "runs/first", "-k", k, "--min-pass", 1]
        yoke("eval", suite, "-d", device(yoke, "yes"), *flags)
    assert scored(yoke.work / "runs/first") == every_trial(2)


def test_the_baseline_is_the_first_variant_even_if_it_finishes_last(yoke, suite, results):
    write(suite, {"suite.toml": "variants.z.device = 'mock/z'\nvariants.a.device = 'mock/a'"})
    overtaken = threading.Event()

    def answer(body):
        if len(bodies) == 3:
            overtaken.set()
        if body["model"] == "z":
            overtaken.wait(PATIENCE)
        return says("yes")

    with provider(yoke, answer) as bodies:
        at_once = json.loads(yoke("eval", suite, "-j", 2, "--json"))
    later = json.loads(yoke("score", results, "--json"))
    assert [printed["comparisons"][0]["first"] for printed in (at_once, later)] == ["z", "z"]


def test_the_gate_judges_only_the_chosen_tasks_and_variants(yoke, suite, results):
    good, bad = device(yoke, "yes", name="good"), device(yoke, "no", name="bad")
    variants = f"variants.good.device = '{good}'\nvariants.bad.device = '{bad}'"
    write(suite, {"suite.toml": variants, "c.toml": SAYS_YES.replace("yes", "never")})
    command = ["eval", suite, "-o", results, "--min-pass", 1, "--json"]
    assert yoke.attempt(*command).returncode == 1
    printed = json.loads(yoke(*command, "--variant", "good", "--task", "a"))
    assert [(score["variant"], score["tasks"]) for score in printed["scores"]] == [("good", 1)]


def test_min_pass_sets_the_exit_code_and_junit_survives_any_text(yoke, suite):
    noisy = "prompt = 'Go.'\ncheck.command = '''printf '<a & \"b\">\\1é'; false'''"
    write(suite, {"b.toml": noisy}).joinpath("b.toml").rename(suite / "<b&>.toml")
    command = ["eval", suite, "-d", device(yoke, "yes"), "-k", 2, "--junit", "out.xml"]
    codes = [yoke.attempt(*command, "--min-pass", least).returncode for least in (0.5, 0.51)]
    assert codes == [0, 1]
    [report] = ElementTree.parse(yoke.work / "out.xml").getroot()
    assert [report.get(key) for key in ("tests", "failures", "errors")] == ["4", "2", "0"]
    kinds = {case.get("name"): [fault.get("type") for fault in case] for case in report}
    assert kinds == {"a #0": [], "a #1": [], "<b&> #0": ["wrong_state"], "<b&> #1": ["wrong_state"]}
    assert 'failed: <a & "b">' in report.find(".//failure").get("message")
