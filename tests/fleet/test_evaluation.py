"""`yoke-fleet eval` gives what `yoke eval` gives."""

import json
import shutil
import subprocess

from cluster import end, free_port, until
from harness import ROOT, read_records


def rows(folder):
    found = read_records(folder / "results.jsonl")
    keys = ("variant", "task_id", "trial", "reward", "cause", "steps", "transcript", "fingerprint")
    return sorted(tuple(row[key] for key in keys) for row in found)


def test_score_and_report_read_the_results_and_they_equal_those_of_yoke_eval(fleet, yoke):
    suite, ours, theirs = (fleet.folder / name for name in ("suite", "ours", "theirs"))
    shutil.copytree(ROOT / "examples/suite", suite)
    fleet.worker()
    fleet.worker()
    flags = ["-k", 2, "--vary", "autonomy=limit,suggest"]
    assert "autonomy=limit 6 of 6 trials" in fleet("eval", suite, *flags, "-o", ours)
    yoke("eval", suite, *flags, "-o", theirs)
    assert rows(ours) == rows(theirs)
    scores = json.loads(yoke("score", ours, "--json"))["scores"]
    assert [score["successes"] for score in scores] == [6, 2]
    yoke("report", ours, "-o", "report.html")
    assert "green tea" in (yoke.work / "report.html").read_text()
    fleet("eval", suite, *flags, "-o", ours)
    assert len(fleet("status").splitlines()) == len(rows(ours)) == 12


def test_trials_under_way_are_collected_though_the_results_are_in_the_folder_that_is_sent(fleet):
    shutil.copytree(ROOT / "examples/suite", fleet.client.work / "suite")
    command = ["eval", "suite", "--root", "."]
    first = subprocess.Popen([fleet.client.binary, *command], cwd=fleet.client.work, env=fleet.env)
    until(lambda: len(fleet("status").splitlines()) == 3)
    end(first)
    fleet.worker()
    assert fleet(*command) == "3 of 3 trials succeeded\n"
    assert len(fleet("status").splitlines()) == 3


def test_a_suite_cannot_raise_the_ceiling_and_goes_on_once_it_may(fleet):
    shutil.copytree(ROOT / "examples/suite", suite := fleet.folder / "suite")
    strict = fleet.worker()
    command = ["eval", suite, "-c", "sandbox.network=true", "-o", "results"]
    done = fleet.client.attempt(*command)
    assert done.returncode == 1
    assert "does not let a suite set: sandbox" in done.stderr and "--allow-key" in done.stderr
    strict.terminate()
    strict.wait(60)
    fleet.worker("--allow-key", "sandbox")
    assert fleet(*command) == "3 of 3 trials succeeded\n"


def test_a_misspelt_tool_or_an_unknown_price_stops_an_evaluation(fleet):
    (suite := fleet.folder / "suite").mkdir()
    fleet.worker("-d", "openai/m", "-c", f"base_url=http://127.0.0.1:{free_port()}")
    (suite / "task.toml").write_text('prompt = "Go."\n[check]\nforbidden = ["pay", "bsh"]\n')
    assert "there is no tool `bsh`" in fleet.client.attempt("eval", suite).stderr
    (suite / "task.toml").write_text('prompt = "Go."\n[check]\nforbidden = ["pay"]\n')
    done = fleet.client.attempt("eval", suite, "--total-cost", 1)
    assert "needs the price of openai/m" in done.stderr


def test_a_suite_that_reaches_outside_its_folder_needs_root(fleet):
    done = fleet.client.attempt("eval", ROOT / "bench/tasks/tune")
    assert done.returncode == 2
    assert "--root" in done.stderr
    assert not (fleet.store / "runs").exists()
