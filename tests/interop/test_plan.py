"""`yoke plan`: the figures of a worked example, the simulation, and estimates from trials."""

import json
import re

import pytest
from harness import jsonl

EXAMPLE = ["--p", 0.95, "--steps", 20, "--catch", 0.9, "--base", 2000, "--growth", 800]


def plan(yoke, *flags):
    return json.loads(yoke("plan", *flags, "--json"))


def table(printed):
    """The rows by their first cell, without the simulated figures in brackets."""
    lines = re.sub(r" \([\d.,%]+\)", "", printed).splitlines()
    return {first: rest for first, *rest in (re.split(r"\s{2,}", line.strip()) for line in lines)}


def test_the_worked_example_comes_out_as_published(yoke):
    printed = yoke("plan", *EXAMPLE)
    rows = table(printed)
    successes = {steps: rows[str(steps)][0] for steps in (2, 10, 14, 20, 40)}
    assert successes == {2: "0.90", 10: "0.60", 14: "0.49", 20: "0.36", 40: "0.13"}
    assert "halves every 13.5 steps" in printed
    assert rows["10"][2:4] == ["56,000", "94,000"]
    assert rows["20"][2:4] == ["192,000", "536,000"]
    assert rows["40"][2:4] == ["704,000", "5.5 million"]
    assert rows["never"][0] == "35.8%"
    assert rows["every 1"][0] == "90.0%"
    assert rows["every 5"][:3] == ["89.1%", "5.0", "25.1"]
    assert rows["every 10"][:3] == ["87.8%", "3.1", "31.3"]
    assert rows["every 20"][:3] == ["84.8%", "2.4", "47.3"]
    assert [name for name, cells in rows.items() if "← best" in cells] == ["every 4"]


def test_dearer_reviews_move_the_best_interval_out(yoke):
    def best(review_cost):
        reviews = plan(yoke, *EXAMPLE, "--review-cost", review_cost)["reviews"]
        [marked] = (row for row in reviews if row["best"])
        assert marked["work_per_completed"] == min(row["work_per_completed"] for row in reviews)
        return marked["every"]

    assert [best(cost) for cost in (0, 3, 1000)] == [1, 7, None]


def test_the_simulation_agrees_with_the_formulas_and_follows_its_seed(yoke):
    flags = ["--p", 0.8, "--steps", 5, "--catch", 0.7]
    first, again, other = (plan(yoke, *flags, "--seed", seed) for seed in (1, 1, 2))
    assert first == again
    assert first["reviews"] != other["reviews"]
    for row in first["reviews"]:
        expected = {key: row[key] for key in ("success", "reviews", "steps")}
        assert row["simulated"] == pytest.approx(expected, rel=0.04)
    for chain in first["chains"]:
        assert chain["simulated"] == pytest.approx(0.8 ** chain["steps"], abs=0.015)


def test_a_cache_makes_all_but_the_new_tokens_cheap(yoke):
    flags = ["--p", 0.5, "--steps", 3, "--base", 100, "--growth", 10, "--cached-share", 0.25]
    [chain] = (row for row in plan(yoke, *flags, "--price", 2)["chains"] if row["steps"] == 3)
    plain, cached = 100 + 110 + 120, 100 + (100 / 4 + 10) + (110 / 4 + 10)
    assert (chain["tokens"], chain["cached_tokens_per_completed"]) == (plain, cached * 8)
    assert chain["cost_per_completed"] == pytest.approx([plain * 16e-6, cached * 16e-6])


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--p", 1, "--steps", 3], "never halves"),
        (["--p", 0, "--steps", 3, "--catch", 1], "endless"),
        (["--p", 1, "--steps", 1, "--base", 999_900], "1.0 million"),
    ],
)
def test_the_extremes_are_put_in_words(yoke, flags, words):
    printed = yoke("plan", *flags)
    assert words in printed
    assert not re.search(r"\b(NaN|inf)\b", printed)


@pytest.mark.parametrize(
    "flags", [["--p", 95], ["--p", "nan"], ["--p", 1, "--steps", 0], ["--p", 1, "--growth", -1]]
)
def test_an_impossible_input_is_named(yoke, flags):
    done = yoke.attempt("plan", *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"{flags[-2]} must be" in done.stderr


def measured(variant):
    """Four tasks of two steps, one of which always succeeds."""
    spent = {"steps": 2, "first_tokens": 500, "input_tokens": 1100}
    return [
        {"yoke_results": 1, "variant": variant, "task_id": task, "reward": int(task == "a")} | spent
        for task in "abcd" * 2
    ]


def test_trials_give_the_inputs_and_show_where_the_prediction_fails(yoke):
    file = yoke.file("results.jsonl", jsonl(measured("")))
    found = plan(yoke, "--from", file)
    inputs = [found["inputs"][key] for key in ("p", "steps", "base", "growth")]
    assert inputs == pytest.approx([0.5, 2, 500, 100])
    rows = table(yoke("plan", "--from", file))
    assert (rows["pass^1"], rows["pass^2"][0]) == (["0.250", "0.250"], "0.250")
    assert float(rows["pass^2"][1]) == pytest.approx(1 / 16, abs=0.001)
    assert rows["tokens read per completed task"] == ["4,400", "4,400"]
    assert plan(yoke, "--from", file, "--steps", 3)["success"] == pytest.approx(1 / 8)


def test_results_that_cannot_give_the_inputs_say_why(yoke):
    def refusal(rows, *flags):
        done = yoke.attempt("plan", "--from", yoke.file("results.jsonl", jsonl(rows)), *flags)
        assert done.returncode == 2
        return done.stderr

    both = measured("one") + measured("two")
    assert "count of steps" in refusal([{"task_id": "a", "reward": 1}])
    assert "several variants" in refusal(both)
    assert "`one`, `two`" in refusal(both, "--variant", "three")
    assert plan(yoke, "--from", yoke.folder / "results.jsonl", "--variant", "two")["measured"]
