"""`yoke replay`: a recorded run against today's settings and today's tools."""

import json
import shutil

import pytest
from harness import ROOT, call, jsonl, message, result, text
from suites import bash, device, leftovers, own_temp_folder, rows, write

NO_WRITING = 'rules=[{ tool = "write", then = "deny", reason = "Not today." }]'
READ, WRITE = ("read", {"path": "note"}), ("write", {"path": "out", "content": "jam"})


def record(yoke, *turns, flags=()):
    """Runs a script, and then takes the model away."""
    path = yoke.folder / "run.jsonl"
    yoke("run", "-d", device(yoke, *turns, "Done."), "--transcript", path, *flags, "Go.")
    (yoke.folder / "script.jsonl").unlink()
    return path


def replay(yoke, *args):
    done = yoke.attempt("replay", *args, "--json")
    assert done.stdout, done.stderr
    found = json.loads(done.stdout)
    assert done.returncode == (found["difference"] is not None)
    return found


def place(found):
    return found["difference"]["kind"], found["difference"]["step"]


def shop(yoke, price=5, words="bought", more=""):
    """Settings with a tool that notes each of its runs in the file `ledger`."""
    command = json.dumps(["sh", "-c", f"echo x >> ledger; echo {words}"])
    settings = f"{more}\nlimits.spend = 12\n[tools.buy]\ncommand = {command}\ncost = {price}\n"
    return write(yoke.folder / "shop", {"yoke.toml": settings}) / "yoke.toml"


def test_an_unchanged_run_is_the_same_and_nothing_is_touched(yoke):
    write(yoke.work, {"note": "plum"})
    path = record(yoke, READ, WRITE, ("nonesuch", {}))
    (yoke.work / "out").unlink()
    before = path.read_bytes()
    assert yoke("replay", path) == "the same: 3 decisions\n"
    assert yoke("replay", stdin=path.read_text()) == "the same: 3 decisions\n"
    assert (path.read_bytes(), (yoke.work / "out").exists()) == (before, False)


def test_a_new_rule_shows_at_the_first_call_that_it_changes(yoke):
    path = record(yoke, READ, WRITE, ("write", {"path": "other", "content": ""}))
    done = yoke.attempt("replay", path, "-c", NO_WRITING)
    heading, recorded, now = done.stdout.splitlines()
    assert done.returncode == 1
    assert "first decision that differs is at step 2" in heading
    assert (recorded.split()[1], now.split()[1]) == ("allow", "deny")
    assert "Not today." in now


def test_a_rule_that_was_dropped_from_the_file_is_a_difference(yoke):
    settings = yoke.file("yoke.toml", NO_WRITING)
    path = record(yoke, WRITE, flags=["--config", settings])
    assert replay(yoke, path)["decisions"] == 1
    settings.write_text("")
    assert replay(yoke, path)["difference"]["now"].startswith("allow")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--max-steps", 2], ("stop", 3)),
        (["--autonomy", "approve"], ("decision", 2)),
        (["-c", 'builtin_tools=["write"]'], ("decision", 1)),
    ],
)
def test_budgets_autonomy_and_the_tools_offered_all_count(yoke, flags, expected):
    assert place(replay(yoke, record(yoke, READ, WRITE), *flags)) == expected


def test_spending_adds_up_as_it_did_and_a_new_price_differs(yoke):
    path = record(yoke, ("buy", {}), READ, ("buy", {}), flags=["--config", shop(yoke)])
    assert replay(yoke, path)["decisions"] == 3
    assert place(replay(yoke, path, "-c", "limits.spend=9")) == ("decision", 3)
    shop(yoke, price=4)
    assert place(replay(yoke, path)) == ("decision", 1)
    assert (yoke.folder / "shop/ledger").read_text() == "x\nx\n"


@pytest.mark.parametrize("answer", ["true", "false"])
def test_a_question_is_the_same_whatever_the_answer_and_its_call_never_runs(yoke, answer):
    settings = shop(yoke, price=50, more=f'approver = "echo >> asked; {answer}"')
    path = record(yoke, ("buy", {}), flags=["--config", settings])
    before = {file: file.read_text() for file in settings.parent.iterdir()}
    assert replay(yoke, path, "--live-tools")["difference"] is None
    assert {file: file.read_text() for file in settings.parent.iterdir()} == before


def test_a_transcript_with_no_events_is_replayed_too(yoke):
    messages = [
        message("user", text("Go.")),
        message("assistant", call("a", *WRITE)),
        message("user", result("a", "written")),
    ]
    path = yoke.file("plain.jsonl", jsonl(messages))
    assert replay(yoke, path)["decisions"] == 1
    assert place(replay(yoke, path, "-c", NO_WRITING)) == ("decision", 1)


def test_live_tools_start_from_the_files_as_they_were_in_a_copy(yoke):
    own_temp_folder(yoke)
    write(yoke.work, {"note": "plum\n"})
    edit = ("edit", {"path": "note", "old": "plum", "new": "pear"})
    path = record(yoke, READ, edit, bash("echo more >> note; cat note; pwd"))
    before = leftovers(yoke)
    assert yoke("replay", path, "--live-tools") == "the same: 3 decisions and 3 results\n"
    assert (yoke.work / "note").read_text() == "pear\nmore\n"
    assert leftovers(yoke) == before


def test_live_tools_find_the_first_result_that_differs(yoke):
    own_temp_folder(yoke)
    path = record(yoke, bash("echo hi"), ("buy", {}), flags=["--config", shop(yoke)])
    shop(yoke, words="sold out")
    before = leftovers(yoke)
    assert replay(yoke, path)["difference"] is None
    found = replay(yoke, path, "--live-tools")
    assert (place(found), found["results"]) == (("result", 2), 1)
    texts = [found["difference"][when].strip() for when in ("recorded", "now")]
    assert texts == ["bought", "sold out"]
    assert leftovers(yoke) == before


def test_absolute_paths_into_the_workspace_reach_the_copy(yoke):
    note = write(yoke.work, {"note": "plum\n"}) / "note"
    edit = ("edit", {"path": str(note), "old": "plum", "new": "pear"})
    path = record(yoke, edit, bash(f"echo more >> {note}; cat {note}"))
    found = replay(yoke, path, "--live-tools")
    assert (found["difference"], found["results"], found["notes"]) == (None, 2, [])
    assert note.read_text() == "pear\nmore\n"


def test_a_run_from_another_checkout_uses_the_files_of_this_one(yoke):
    write(yoke.work, {"note": "plum"})
    path = record(yoke, READ, ("read", {"path": str(yoke.work / "note")}), WRITE)
    yoke.work = yoke.work.rename(yoke.folder / "moved")
    (yoke.work / "out").unlink()
    shutil.rmtree(yoke.folder / "state")
    assert replay(yoke, path, "--live-tools")["results"] == 3
    write(yoke.work, {"note": "pear"})
    assert place(replay(yoke, path, "--live-tools")) == ("result", 1)


def test_the_trial_of_an_evaluation_is_replayed_in_its_starting_files(yoke):
    task = ROOT / "examples/suite/fix-port"
    yoke("eval", task / "task.toml", "-d", "fixture/agent.jsonl", "-o", "out")
    [row] = rows(yoke.work / "out")
    path = yoke.work / "out" / row["transcript"]
    printed = yoke("replay", path, "--live-tools", cwd=task / "files")
    assert printed == "the same: 1 decision and 1 result\n"


@pytest.mark.parametrize("content", ["", "Dear diary\n", jsonl([message("user", text("Go."))])])
def test_a_file_with_nothing_to_replay_is_refused(yoke, content):
    done = yoke.attempt("replay", yoke.file("bad.jsonl", content))
    assert (done.returncode, done.stdout) == (2, "")
