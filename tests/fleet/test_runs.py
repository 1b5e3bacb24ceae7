"""Tasks, batches, approvals and the worker's ceiling."""

import json
import signal

import pytest
from cluster import SETTINGS, messages, script, until
from harness import call, jsonl, message, read_records, text

WORK = script(
    ("read", {"path": "in.txt"}),
    ("write", {"path": "out/a.txt", "content": "one\n"}),
    ("bash", {"command": "echo two >> out/a.txt; cat out/a.txt"}),
    ("pay", {"n": 1}),
)
PAY = script(("pay", {"n": 1}))


def test_a_run_leaves_the_messages_and_files_of_yoke_run(fleet, yoke):
    (yoke.work / "in.txt").write_text("hello\n")
    fleet.worker("--serve", "models")
    fleet.worker("--serve", "tools")
    run = fleet.submit(WORK, "--files", yoke.work)
    assert fleet.reach(run, "done")["answer"] == "Done."
    alone = yoke.folder / "alone.jsonl"
    settings = yoke.file("settings.toml", SETTINGS)
    yoke("run", "--config", settings, "-d", fleet.device(WORK), "--transcript", alone, "Go.")
    assert messages(fleet.records(run)) == messages(read_records(alone))
    fleet.settings.unlink()
    read = yoke.attempt("status", "--answer", stdin=fleet("fetch", run, "--files", "got"))
    assert (read.stdout, read.stderr) == ("Done.\n", "")
    assert (fleet.client.work / "got/out/a.txt").read_text() == "one\ntwo\n"
    assert "not empty" in fleet.client.attempt("fetch", run, "--files", "got").stderr
    assert fleet("status").split() == [run, "done", "5", "steps"]


def test_only_references_pass_through_temporal(fleet, server):
    fleet.worker()
    run = fleet.submit(script(("bash", {"command": "seq 1 4000"}), answer="A private answer."))
    fleet.reach(run, "done")
    shown = server.ask("workflow", "show", "--detailed", "-w", f"{fleet.queue}/{run}").stdout
    assert "gate-and-act" in shown and f"{fleet.queue}-models" in shown
    assert "private" not in shown and "Go." not in shown and "seq 1" not in shown


def test_wait_prints_the_answer_and_exits_as_run_would(fleet):
    fleet.worker()
    assert fleet("submit", "--wait", "-d", fleet.device(PAY), "Go.") == "Done.\n"
    done = fleet.client.attempt("submit", "--wait", "--max-steps", 1, "-d", fleet.device(PAY), "Go")
    assert (done.returncode, done.stdout) == (3, "")
    assert "budget of 1 steps" in done.stderr


def test_the_workspace_keeps_its_path_over_a_wait(fleet):
    fleet.worker("--autonomy", "limit")
    where = ("bash", {"command": "pwd"})
    run = fleet.submit(script(where, ("pay", {"n": 1}), where))
    fleet.reach(run, "waiting")
    fleet("approve", run)
    until(lambda: fleet.status(run)["state"] == "done")
    assert fleet.results(run)[::2] == [f"{fleet.folder}/worker-0/tmp/yoke-run-{run}\n"] * 2


def test_secrets_and_ignored_files_stay_with_the_submitter(fleet):
    for name, content in {".env": "KEY=1", ".gitignore": "big\n", "big": "", "kept": ""}.items():
        (fleet.client.work / name).write_text(content)
    fleet("fetch", fleet.submit(PAY, "--files", "."), "--files", fleet.folder / "got")
    assert sorted(path.name for path in (fleet.folder / "got").iterdir()) == [".gitignore", "kept"]


def test_an_approval_waits_without_a_worker_and_any_worker_goes_on(fleet):
    first = fleet.worker("--autonomy", "limit")
    build = ("bash", {"command": "echo built > .gitignore; echo kept > built; ln -s built link"})
    run = fleet.submit(script(build, ("pay", {"n": 1}), ("bash", {"command": "cat link"})))
    pending = fleet.reach(run, "waiting")["pending"]
    assert [(each["call"], each["arguments"]) for each in pending] == [("2.0", {"n": 1})]
    first.send_signal(signal.SIGTERM)
    assert first.wait(60) == 0
    assert list((fleet.folder / "worker-0/tmp").iterdir()) == []
    assert fleet.client.attempt("approve", run, "9.9").returncode == 2
    fleet("approve", run, "--by", "ops", "--reason", "checked")
    assert "ops has already approved" in fleet.client.attempt("deny", run).stderr
    assert fleet.ledger() == []
    fleet.worker("--autonomy", "limit")
    until(lambda: fleet.status(run)["state"] == "done")
    assert len(fleet.ledger()) == 1
    assert fleet.results(run)[1:] == ["paid", "kept\n"]
    signed = [record for record in fleet.records(run) if record.get("mac")]
    assert [(each["by"], each["reason"]) for each in signed] == [("ops", "checked")]
    assert "no call is waiting" in fleet.client.attempt("approve", run).stderr


def test_a_lost_run_that_is_taken_up_finds_the_word_that_was_given_meanwhile(fleet, server):
    fleet.worker("--autonomy", "limit")
    run = fleet.submit(PAY)
    fleet.reach(run, "waiting")
    server.ask("workflow", "terminate", "-w", f"{fleet.queue}/{run}")
    assert f"--id {run}" in fleet.client.attempt("approve", run).stderr
    fleet.submit(PAY, "--id", run)
    until(lambda: fleet.status(run)["state"] == "done", 30)
    assert len(fleet.ledger()) == 1


def test_a_refusal_reaches_the_model_and_each_call_needs_its_own_word(fleet):
    fleet.worker("--autonomy", "limit")
    both = message("assistant", call("a", "pay", {"n": 1}), call("b", "pay", {"n": 2}))
    run = fleet.submit(jsonl([both, message("assistant", text("Done."))]))
    fleet.reach(run, "waiting")
    assert "--all" in fleet.client.attempt("deny", run).stderr
    fleet("deny", run, "1.0", "--reason", "too dear")
    until(lambda: len(fleet.status(run)["pending"]) == 1)
    fleet("approve", run)
    until(lambda: fleet.status(run)["state"] == "done")
    assert fleet.results(run) == ["Refused: rejected by the person: too dear.", "paid"]


@pytest.mark.parametrize("autonomy", ["limit", "alone"])
def test_cancel_ends_a_run_that_waits_or_works(fleet, yoke, autonomy):
    (fleet.folder / "hold").touch()
    fleet.worker("--autonomy", autonomy)
    run = fleet.submit(PAY)
    until(lambda: fleet.ledger() or fleet.status(run)["state"] == "waiting")
    fleet("cancel", run)
    assert fleet.reach(run, "cancelled")["pending"] == []
    assert yoke.attempt("status", "--answer", stdin=fleet("fetch", run)).returncode == 130
    assert "already cancelled" in fleet.client.attempt("cancel", run).stderr


def test_a_lost_run_that_is_cancelled_is_not_taken_up(fleet, server):
    run = fleet.submit(PAY)
    server.ask("workflow", "terminate", "-w", f"{fleet.queue}/{run}")
    fleet("cancel", run)
    fleet.submit(PAY, "--id", run)
    assert fleet.status(run)["state"] == "cancelled"


def test_a_task_can_tighten_the_workers_settings_and_not_loosen_them(fleet):
    fleet.worker("--autonomy", "limit", "--max-steps", 2, "--allow-key", "vars")
    loose = ["--autonomy", "alone", "-c", 'rules=[{tool="pay", then="allow"}]', "-c", "vars.a=b"]
    loose += ["-c", "approver=true", "-c", "sandbox.enabled=false", "-c", "tools.pay.effect=read"]
    status = fleet.reach(fleet.submit(PAY, *loose), "waiting")
    assert set(status["refused"]) == {"autonomy", "part of rules", "approver", "sandbox", "tools"}
    looks = script(*[("bash", {"command": f"echo {n}"}) for n in range(3)])
    assert fleet.reach(fleet.submit(looks, "--max-steps", 9), "stopped")["steps"] == 2
    tight = fleet.submit(PAY, "--autonomy", "suggest")
    fleet.reach(tight, "done")
    assert fleet.results(tight)[0].startswith("Not run")
    assert fleet.ledger() == []


def test_a_task_can_set_a_spend_only_where_that_tightens(fleet):
    fleet.settings.write_text(SETTINGS + 'cost = "args.n"\n')
    fleet.worker()
    dear = script(("pay", {"n": 500}))
    assert fleet.reach(fleet.submit(dear, "-c", "limits.spend=10"), "waiting")["refused"] == []
    loose = fleet.submit(dear, "-c", "limits.spend=900", "--autonomy", "limit")
    assert fleet.reach(loose, "waiting")["refused"] == ["part of limits"]
    assert fleet.ledger() == []


def test_a_task_gets_only_the_devices_that_the_worker_offers(fleet):
    for name in ("offered", "other"):
        reply = json.dumps(message("assistant", text(name)))
        fleet.client.file(name, f"#!/bin/sh\ntouch \"$0.ran\"\necho '{reply}'\n").chmod(0o755)
    fleet.worker("--allow-device", f"program/{fleet.folder}/off*")
    assert fleet("submit", "--wait", "-d", f"program/{fleet.folder}/offered", "Go") == "offered\n"
    for path in ("other", "off/../other"):
        done = fleet.client.attempt(
            "submit", "--wait", "-d", f"program/{fleet.folder}/{path}", "Go"
        )
        assert done.returncode == 2
        assert "--allow-device" in done.stderr
    assert not (fleet.folder / "other.ran").exists()


@pytest.mark.parametrize(("key", "hint"), [("tolls", "`tools`"), ("budget.max_steps", "`budget`")])
def test_a_key_that_cannot_be_allowed_is_named(fleet, key, hint):
    done = fleet.client.attempt("worker", "--allow-key", key)
    assert done.returncode == 2 and hint in done.stderr


def test_tools_get_neither_the_store_nor_the_workers_keys(fleet):
    fleet.env["AWS_SECRET_ACCESS_KEY"] = "hush-hush"
    tool = '[tools.env]\ndescription = "Shows."\ncommand = ["env"]\neffect = "read"\n'
    fleet.settings.write_text(SETTINGS + tool)
    (fleet.store / "note").write_text("hush-hush")
    fleet.worker()
    note = str(fleet.store / "note")
    run = fleet.submit(
        script(("env", {}), ("read", {"path": note}), ("bash", {"command": f"cat {note}"}))
    )
    fleet.reach(run, "done")
    assert "PATH=" in fleet.results(run)[0]
    assert "hush-hush" not in fleet("fetch", run)


def test_the_same_batch_again_duplicates_nothing(fleet):
    fleet.client.file("pay.jsonl", PAY)
    line = {"task": "Go.", "device": "fixture/pay.jsonl"}
    tight = {**line, "id": "named", "settings": {"budget": {"max_steps": 5}}}
    batch = fleet.client.file("batch.jsonl", jsonl([line, line, tight]))
    ids = fleet("submit", "--batch", batch).split()
    assert len(set(ids)) == 3 and ids[2] == "named"
    assert fleet("submit", "--batch", batch).split() == ids
    assert fleet.status("named")["state"] == "queued"
    fleet.worker()
    fleet("submit", "--batch", batch, "--wait")
    batch.write_bytes(
        b"\xef\xbb\xbf" + jsonl([line, line, tight, line]).encode().replace(b"\n", b"\r\n")
    )
    again = fleet.client.attempt("submit", "--batch", batch, "--wait")
    assert "1 new, 3 submitted before" in again.stderr
    assert len(fleet.ledger()) == 4
    assert "another task" in fleet.client.attempt("submit", "--id", "named", "Other.").stderr


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("Go.", "expected value"),
        ('{"tsak": "Go."}', "unknown field `tsak`"),
        ('{"task": " "}', "there is no task"),
        ('{"task": "Go.", "id": "../up"}', "cannot be the id"),
        ('{"task": "Go.", "id": "first"}', "an earlier line"),
        ('{"task": "Go.", "files": "nowhere"}', "is not a folder"),
        ('{"task": "Go.", "device": "fixture/nowhere.jsonl"}', "nowhere.jsonl"),
        ('{"task": "Go.", "settings": {"autonomi": "alone"}}', "did you mean `autonomy`"),
        ('{"task": "Go.", "settings": {"budget": {"max_cost": -1}}}', "not negative"),
        ('{"task": "Go.", "settings": {"builtin_tools": ["bsh"]}}', "bsh"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_submitted(fleet, line, complaint):
    batch = fleet.client.file("batch.jsonl", f'{{"task": "Go.", "id": "first"}}\n\n{line}\n')
    done = fleet.client.attempt("submit", "--batch", batch)
    assert done.returncode == 2
    assert "batch.jsonl:3: " in done.stderr and complaint in done.stderr
    assert list(fleet.store.iterdir()) == []
