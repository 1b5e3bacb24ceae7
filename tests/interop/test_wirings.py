"""The scripts in examples/wirings, and the agents in examples/lookup and examples/pipe."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest
from harness import ROOT, read_records
from scripted import eventually, fixture, on_path, program, prompts, results, started, use

EXAMPLES = ROOT / "examples"


@pytest.fixture(autouse=True)
def installed(yoke):
    on_path(yoke)


@pytest.fixture
def transcript(yoke):
    return yoke.work / "transcript.jsonl"


def wiring(yoke, name, device, *args, stdin="", code=0):
    done = subprocess.run(
        [EXAMPLES / "wirings" / name, *args],
        input=stdin,
        cwd=yoke.work,
        env=yoke.env | {"YOKE_DEVICE": device},
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        check=False,
    )
    assert done.returncode == code, done.stderr
    return done


def write(path, content="x"):
    return use("write", path=path, content=content)


def test_retrieval_puts_only_the_matching_lines_before_the_turn(yoke):
    (yoke.work / "notes").mkdir()
    (yoke.work / "notes/home.txt").write_text("Bins go out on Monday.\nThe boiler code is 4711.\n")
    heard = wiring(yoke, "retrieve.sh", program(yoke, "heard"), "Code of the Boiler?", "notes")
    assert "notes/home.txt:2:The boiler code is 4711." in heard.stdout
    assert "Monday" not in heard.stdout


def test_each_step_of_a_plan_is_a_turn(yoke, transcript):
    device = fixture(yoke, "Plan:\n1. Make a\n2) Make b", write("a"), "One.", write("b"), "Two.")
    assert wiring(yoke, "plan.sh", device, "Make two files.").stdout == "One.\nTwo.\n"
    assert prompts(transcript)[1:] == [f"Do only this step now: Make {name}" for name in "ab"]
    assert (yoke.work / "a").exists() and (yoke.work / "b").exists()


def test_a_plan_ends_at_the_first_step_that_fails(yoke, transcript):
    wiring(yoke, "plan.sh", fixture(yoke, "1. Make a\n2. Make b"), "Make two files.", code=1)
    assert "Make b" not in "".join(prompts(transcript))


def test_a_summary_takes_the_place_of_old_steps(yoke, transcript):
    yoke.env["EVERY"] = "2"
    reply = f"""(
        "GIST" if "Summarise this record" in heard
        else heard if "GIST" in heard
        else {write("second")} if "first" in heard
        else {write("first")})"""
    heard = wiring(yoke, "summarise.sh", program(yoke, reply), "Make two files.").stdout
    assert "GIST" in heard and "Make two files." in heard and "second" in heard
    assert "first" not in heard and "first" in results(transcript)[0]


def test_a_human_gate_allows_one_call_and_refuses_another(yoke, transcript):
    device = fixture(yoke, write("a"), write("b"), "Done.")
    done = wiring(yoke, "human-gate.sh", device, "Make two files.", stdin="y\nOne is enough.\n")
    assert done.stdout == "Done.\n" and 'waiting 1.0 write {"path": "a"' in done.stderr
    assert (yoke.work / "a").exists() and not (yoke.work / "b").exists()
    assert "One is enough." in results(transcript)[1]


def test_a_human_gate_with_no_human_leaves_the_call_waiting(yoke):
    wiring(yoke, "human-gate.sh", fixture(yoke, write("a")), "Make a file.", code=4)
    assert not (yoke.work / "a").exists()


def test_a_second_model_sends_work_back_until_the_diff_is_right(yoke, transcript):
    device = fixture(yoke, write("sum", "5\n"), "It is 5.", write("sum", "4\n"), "It is 4.")
    reviewer = program(yoke, '"ACCEPT" if "+4" in heard else "Count again."')
    assert wiring(yoke, "second-model.sh", device, "Add 2 and 2.", reviewer).stdout == "It is 4.\n"
    assert prompts(transcript) == ["Add 2 and 2.", "A reviewer says: Count again."]


def test_a_second_model_that_is_never_content_fails_the_script(yoke):
    device, reviewer = fixture(yoke, "5", "6", "7"), fixture(yoke, "No.", name="reviewer")
    assert wiring(yoke, "second-model.sh", device, "Add 2 and 2.", reviewer, code=1).stdout == ""


@contextmanager
def actor(yoke, device):
    """Kills the script and its children at the end, as a crash would."""
    yoke.env["YOKE_DEVICE"] = device
    command = (EXAMPLES / "wirings/actor.sh", "transcript.jsonl", "--mailbox", "inbox")
    with (
        (yoke.folder / "answers").open("a") as answers,
        started(yoke, *command, stdout=answers, process_group=0) as process,
    ):
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def test_an_actor_loses_no_mail_while_it_is_busy_or_down(yoke, transcript):
    inbox, answers = yoke.work / "inbox", yoke.folder / "answers"
    device = fixture(yoke, use("bash", command="touch busy; sleep 90"), "One.", "Two.", "Three.")
    with actor(yoke, device):
        eventually(inbox.exists)
        (inbox / "1").write_text("while waiting")
        eventually((yoke.work / "busy").exists)
        (inbox / "2").write_text("while busy")
    (inbox / "3").write_text("while down")
    with actor(yoke, device):
        eventually(lambda: answers.read_text() == "One.\nTwo.\nThree.\n", answers.read_text)
    letters = [json.loads(prompt.splitlines()[-1])["content"] for prompt in prompts(transcript)]
    assert letters == ["while waiting", "while busy", "while down"]
    assert os.listdir(inbox) == []


def test_the_loop_in_python_leaves_the_messages_that_run_does(yoke, transcript):
    device = fixture(yoke, use("bash", command="echo hi"), use("nonesuch"), "Done.")
    assert wiring(yoke, "loop.py", device, "Go.").stdout == "Done.\n"
    yoke("run", "-d", device, "--transcript", "run.jsonl", "Go.")
    own, stock = (
        [record for record in read_records(path) if "role" in record]
        for path in (transcript, yoke.work / "run.jsonl")
    )
    assert own == stock and len(own) == 6


def test_the_loop_in_python_exits_as_run_does(yoke):
    yoke.env["YOKE_MAX_STEPS"] = "1"
    done = wiring(yoke, "loop.py", fixture(yoke, write("a"), "Done."), "Go.", code=3)
    assert done.stdout == ""


def test_the_lookup_agent_recovers_from_a_miss_and_works_out_the_share(yoke, transcript):
    example = EXAMPLES / "lookup"
    flags = ("--config", example / "yoke.toml", "-d", f"fixture/{example}/script.jsonl")
    answer = yoke("run", *flags, "--transcript", transcript, "What share live in the capital?")
    capital, miss, population, share = map(str.strip, results(transcript))
    assert (capital, population) == ("Paris", "2.1 million") and "Nothing found" in miss
    assert f"{float(share):.2f}%" == "3.09%" and "3.09%" in answer


@pytest.mark.parametrize("expression", ["len('abc')", "1 / 0", "2 +"])
def test_the_calculator_does_only_arithmetic(yoke, expression):
    config = EXAMPLES / "lookup/yoke.toml"
    done = yoke.attempt(
        "tools", "call", "--config", config, "calculator", f"expression={expression}"
    )
    assert done.returncode == 1 and "Cannot work that out" in done.stdout + done.stderr


def test_a_pipe_through_jq_keeps_the_listing_out_of_the_transcript(yoke, transcript):
    shutil.copytree(EXAMPLES / "pipe", yoke.work, dirs_exist_ok=True)
    answer = yoke("run", "-d", "fixture/script.jsonl", "--transcript", transcript, "Which are big?")
    listing = ("pr", "list", "--state", "open", "--json", "title,additions,deletions")
    pulls = json.loads(subprocess.check_output([yoke.work / "gh.sh", *listing]))
    large = [pull["title"] for pull in pulls if pull["additions"] + pull["deletions"] > 500]
    assert results(transcript) == ["".join(f"{title}\n" for title in large)]
    assert 0 < len(large) < len(pulls) == 48 and ", ".join(large) in answer
