"""`yoke score`: its statistics against plain definitions, and the files that it reads."""

import json
import random
from itertools import combinations, product
from statistics import NormalDist, fmean

import pytest
from harness import ROOT, jsonl

SAMPLE = ROOT / "tests/interop/samples/results-version-1"


def trials(**tasks):
    """Each task's rewards, as a string such as "110"."""
    return [{"task_id": task, "reward": int(mark)} for task in tasks for mark in tasks[task]]


def results(yoke, rows, name="results"):
    return yoke.file(f"{name}.jsonl", jsonl(rows))


def score(yoke, *args, stdin=None):
    [only] = json.loads(yoke("score", *args, "--json", stdin=stdin))["scores"]
    return only


def values(curve):
    return [estimate["value"] for estimate in curve]


def test_results_shaped_like_tau_benchs_give_its_published_figures(yoke):
    # How many of the 50 airline tasks GPT-4o solved 0, 1, 2, 3 and 4 times out of 4.
    solved = [times for times, tasks in enumerate([14, 12, 10, 4, 10]) for _ in range(tasks)]
    rows = [
        {"task_id": task, "reward": float(trial < times), "info": {}, "traj": [], "trial": trial}
        for trial in range(4)
        for task, times in enumerate(solved)
    ]
    lines = yoke("score", yoke.file("airline.json", json.dumps(rows, indent=2))).splitlines()
    assert lines[0] == "50 tasks, 200 trials, 84 successes"
    assert [line.split()[1] for line in lines[2:6]] == ["0.420", "0.273", "0.220", "0.200"]


def test_the_curves_are_the_means_over_every_choice_of_k_trials(yoke):
    rng = random.Random(1)
    tasks = {f"t{n}": "".join(rng.choices("01", k=rng.randint(4, 8))) for n in range(12)}
    found = score(yoke, results(yoke, trials(**tasks)))

    def chance(holds, k):
        choices = (combinations(map(int, marks), k) for marks in tasks.values())
        return fmean(fmean(map(holds, picks)) for picks in choices)

    assert values(found["pass_hat"]) == pytest.approx([chance(all, k) for k in range(1, 5)])
    assert values(found["pass_at"]) == pytest.approx([chance(any, k) for k in range(1, 5)])


@pytest.mark.parametrize(("passed", "tasks"), [(15, 20), (0, 10), (10, 10), (1, 1)])
def test_single_trials_get_agresti_and_coulls_interval(yoke, passed, tasks):
    rows = [{"task_id": task, "reward": task < passed} for task in range(tasks)]
    [first] = score(yoke, results(yoke, rows))["pass_hat"]
    z = NormalDist().inv_cdf(0.975)
    centre = (passed + z * z / 2) / (tasks + z * z)
    margin = z * (centre * (1 - centre) / (tasks + z * z)) ** 0.5
    expected = (max(centre - margin, 0), min(centre + margin, 1))
    assert (first["low"], first["high"]) == pytest.approx(expected, abs=1e-6)


def test_repeating_the_same_tasks_does_not_narrow_the_interval(yoke):
    once, often = (
        score(yoke, results(yoke, trials(a="1" * times, b="0" * times, c="1" * times)))
        for times in (1, 50)
    )
    assert once["pass_hat"][0] == often["pass_hat"][0]


def test_files_are_compared_task_by_task_with_a_permutation_test(yoke):
    before = dict(zip("abcdefgh", ["00", "00", "01", "01", "11", "00", "00", "11"], strict=True))
    after = dict(zip("abcdefgh", ["11", "01", "11", "00", "11", "11", "01", "11"], strict=True))
    files = [results(yoke, trials(**before, lone="00"), "z"), results(yoke, trials(**after), "a")]
    [pair] = json.loads(yoke("score", *files, "--json"))["comparisons"]
    gaps = [(after[task].count("1") - before[task].count("1")) / 2 for task in before]
    sums = (abs(sum(signed)) for signed in product(*((gap, -gap) for gap in gaps)))
    assert (pair["first"], pair["tasks"], pair["difference"]) == (str(files[0]), 8, fmean(gaps))
    assert pair["p_value"] == fmean(total >= sum(gaps) for total in sums)
    assert pair["low"] < 0 < pair["difference"] < pair["high"]
    assert "could be only noise" in yoke("score", *files)


def test_a_small_gain_on_every_task_is_not_noise(yoke):
    def gaining(gain):
        return trials(**{f"t{n}": ("1" * (n % 10 + gain)).ljust(10, "0") for n in range(30)})

    files = [results(yoke, gaining(gain), str(gain)) for gain in (0, 1)]
    printed = yoke("score", *files)
    assert "+0.100 in pass^1" in printed
    assert "more than chance explains" in printed


def test_files_with_no_task_in_common_say_that_they_cannot_be_compared(yoke):
    files = [results(yoke, trials(**{name: "1"}), name) for name in "ab"]
    assert "no task in common" in yoke("score", *files)


def test_uneven_counts_weigh_each_task_once_and_limit_k(yoke):
    file = results(yoke, trials(many="11111111", few="00"))
    assert values(score(yoke, file)["pass_hat"]) == [0.5, 0.5]
    assert "tasks have 2 to 8 trials" in yoke("score", file)
    done = yoke.attempt("score", file, "-k", 3)
    assert (done.returncode, done.stdout) == (2, "")
    assert "`few` has 2" in done.stderr


def test_failed_attempts_are_paid_for_by_the_completed_ones(yoke):
    spent = {"yoke_results": 1, "task_id": "a", "steps": 2, "tokens": 10, "seconds": 3, "cost": 0.5}
    failures = [spent | {"reward": 0, "cause": cause} for cause in ("budget", "budget", "judge")]
    outage = spent | {"reward": None, "cause": "outage"}
    found = score(yoke, results(yoke, [*failures, outage, spent | {"reward": 1}]))
    assert found["per_attempt"] == {"steps": 2, "tokens": 10, "seconds": 3, "cost": 0.5}
    assert found["per_completed"] == {"steps": 8, "tokens": 40, "seconds": 12, "cost": 2}
    assert (found["failures"], found["outages"]) == ({"budget": 2, "judge": 1}, 1)
    hopeless = results(yoke, failures)
    assert score(yoke, hopeless)["per_completed"] is None
    assert "undefined, as no trial succeeded" in yoke("score", hopeless)


def test_min_pass_is_a_gate_that_results_without_a_reward_do_not_pass(yoke):
    file = results(yoke, trials(a="1110"))
    codes = [yoke.attempt("score", file, "--min-pass", least).returncode for least in (0.75, 0.76)]
    assert codes == [0, 1]
    unscored = results(yoke, [{"task_id": "a", "reward": None}])
    assert yoke.attempt("score", unscored, "--min-pass", 0.1).returncode == 1


ROWS = [
    {"task_id": 1, "reward": True},
    {"task_id": "1", "reward": 0.5},
    {"task_id": "é", "reward": 1.0},
    {"task_id": "é", "reward": 0.9999999},
]
FORMS = {
    "array": json.dumps(ROWS).encode(),
    "wrapped": json.dumps({"model": "m", "results": ROWS}, indent=1).encode(),
    "spread": "\n".join(json.dumps(row, indent=1) for row in ROWS).encode(),
    "windows": jsonl(ROWS).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "utf-16": jsonl(ROWS).encode("utf-16"),
    "unended": jsonl(ROWS).rstrip().encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_usual_form_of_json_is_read(yoke, form):
    (yoke.work / "rows").write_bytes(FORMS[form])
    assert values(score(yoke, "rows")["pass_hat"]) == [0.75, 0.5]


def test_results_may_come_through_a_pipe(yoke):
    assert score(yoke, "-", stdin=jsonl(ROWS))["trials"] == 4


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "holds no result"),
        ("[]", "holds no result"),
        ('{"task_id":1,"reward":1}\n{"task_id":2}', "bad:2: its `reward`"),
        ('{"task_id":1,"reward":1}\n\n{"reward":1}', "bad:3: it has no `task_id`"),
        ('{"task_id":1,"reward":1}\n{"task_id":2,"rew', "bad:2: it is not JSON"),
        ('[{"task_id":1,"reward":1},{"task_id":2,"reward":"yes"}]', "result 2: its `reward`"),
        ('{"yoke_results":1,"task_id":1,"reward":1}', "bad:1:"),
        ("task_id,reward\n1,1", "line 1"),
    ],
)
def test_a_bad_file_is_refused_with_the_place(yoke, content, words):
    done = yoke.attempt("score", yoke.file("bad", content))
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def test_results_of_version_1_are_still_scored_and_reported(yoke):
    printed = json.loads(yoke("score", SAMPLE, "--json"))
    first, second = printed["scores"]
    assert (first["variant"], values(first["pass_hat"])) == ("careful", [1, 1])
    assert (second["variant"], values(second["pass_hat"])) == ("hasty", [0.5, 0])
    assert (second["outages"], second["failures"]) == (1, {"wrong_answer": 1})
    assert (second["per_completed"]["tokens"], second["per_completed"]["cost"]) == (2000, 2)
    assert (second["kinds"], second["cache_hit_rate"]) == ({"facts": [1, 2]}, pytest.approx(1 / 3))
    page = yoke("report", SAMPLE)
    data = json.loads(page.split('id="data">')[1].split("</script>")[0])
    assert data["scores"] == printed["scores"]
    answers = [trial["trace"][-1]["text"] for trial in data["trials"]]
    assert answers == ["Paris.", "Paris.", "Lyon.", "Paris."]
