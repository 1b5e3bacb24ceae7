"""Workers that die or fall silent, and runs that are long."""

import json
import subprocess
import sys

import pytest
from cluster import SETTINGS, end, script, until
from harness import ROOT, Reply, call, jsonl, message, serving, sse, text


def test_an_irreversible_call_of_a_lost_worker_is_possibly_done_and_never_repeated(fleet):
    (fleet.folder / "hold").touch()
    lost = fleet.worker()
    write = ("write", {"path": "a", "content": "kept"})
    run = fleet.submit(script(write, ("pay", {"n": 1}), ("bash", {"command": "cat a"})))
    until(fleet.ledger)
    end(lost)
    (fleet.folder / "hold").unlink()
    fleet.worker()
    fleet.reach(run, "done")
    assert len(fleet.ledger()) == 1
    assert "may have taken effect" in fleet.results(run)[1]
    assert fleet.results(run)[2] == "kept"


def test_a_declared_tool_with_the_name_of_a_built_in_one_is_not_repeated(fleet):
    declared = SETTINGS.replace("tools.pay", "tools.write")
    fleet.settings.write_text(f'builtin_tools = []{declared}effect = "reversible"\n')
    (fleet.folder / "hold").touch()
    lost = fleet.worker()
    run = fleet.submit(script(("write", {"n": 1})))
    until(fleet.ledger)
    end(lost)
    (fleet.folder / "hold").unlink()
    fleet.worker()
    fleet.reach(run, "done")
    assert len(fleet.ledger()) == 1


def test_a_command_whose_work_was_lost_with_its_workspace_runs_again(fleet):
    lost = fleet.worker()
    run = fleet.submit(script(("bash", {"command": "echo x >> a; sleep 2; cat a"})))
    until(lambda: list(fleet.folder.glob("worker-0/tmp/*/a")))
    end(lost)
    fleet.worker()
    fleet.reach(run, "done")
    assert fleet.results(run) == ["x\n"]


@pytest.mark.parametrize("in_script", [False, True])
def test_the_result_of_an_effect_outlasts_a_worker_lost_in_the_next_call(fleet, in_script):
    slow = {"command": "touch a; sleep 2"}
    code = f"const paid = await tools.pay({{n: 1}}); await tools.bash({slow}); return paid"
    calls = [call("a", "pay", {"n": 1}), call("b", "bash", slow)]
    calls = [call("a", "execute", {"code": code})] if in_script else calls
    lost = fleet.worker("-c", "code_mode=true")
    run = fleet.submit(jsonl([message("assistant", *calls), message("assistant", text("Done."))]))
    until(lambda: list(fleet.folder.glob("worker-0/tmp/*/a")))
    end(lost)
    fleet.worker("-c", "code_mode=true")
    fleet.reach(run, "done")
    assert (fleet.results(run)[0].strip('"'), len(fleet.ledger())) == ("paid", 1)


def test_a_worker_whose_run_was_taken_over_starts_no_call(fleet):
    approver = f"cd {fleet.folder}; touch asked; while [ ! -e answer ]; do sleep 0.05; done"
    late = fleet.worker("--autonomy", "limit", "-c", f"approver={json.dumps(approver)}")
    run = fleet.submit(script(("pay", {"n": 1})))
    until((fleet.folder / "asked").exists)
    segment = fleet.store / f"runs/{run}/segments/00000002.jsonl"
    segment.write_text(other := '{"version": 1, "state": "cancelled"}\n')
    (fleet.folder / "answer").touch()
    until(lambda: "another worker has taken this run over" in fleet.log(late))
    assert (fleet.ledger(), segment.read_text()) == ([], other)


def test_a_review_on_another_worker_rolls_the_files_back(fleet):
    flags = ["--autonomy", "limit", "-c", "review.every=2", "-c", "review.command=test ! -e bad"]
    first = fleet.worker(*flags)
    bad, good = (("write", {"path": name, "content": ""}) for name in ("bad", "good"))
    run = fleet.submit(script(bad, ("pay", {"n": 1}), good))
    fleet.reach(run, "waiting")
    end(first)
    fleet.worker(*flags)
    fleet("deny", run)
    until(lambda: fleet.status(run)["state"] == "done")
    fleet("fetch", run, "--files", "got")
    assert [path.name for path in (fleet.client.work / "got").iterdir()] == ["good"]


def test_a_workspace_that_cannot_be_saved_is_not_tried_for_ever(fleet):
    fleet.worker("-c", "review.command=truncate -s 5G sparse")
    done = fleet.client.attempt("submit", "--wait", "-d", fleet.device(script()), "Go.")
    assert done.returncode == 1 and "4 GiB" in done.stderr


def test_a_model_turn_is_retried_through_an_outage(fleet):
    hello = sse([{"choices": [{"delta": {"content": "Up."}, "finish_reason": "stop"}]}])
    replies = [hello, *[Reply(b"{}", status=503)] * 2]
    with serving(lambda _: replies.pop()) as url:
        fleet.worker("-d", "openai/m", "-c", f"base_url={url}", "-c", "retries=0")
        assert fleet("submit", "--wait", "--id", "run", "Go.") == "Up.\n"
    assert replies == []
    assert "stop" not in [record.get("event") for record in fleet.records("run")]


def test_status_says_why_a_stage_is_tried_again(fleet):
    with serving(lambda _: Reply(b'{"error": {"message": "bad key"}}', status=401)) as url:
        fleet.worker("-d", "openai/m", "-c", f"base_url={url}")
        run = fleet("submit", "Go.").strip()
        until(lambda: "bad key" in fleet("status", run), 30)


def test_a_long_run_continues_as_new(fleet, server):
    fleet.worker("--max-steps", 300)
    lines = script(*[("read", {"path": f"{n}.txt"}) for n in range(199)], ("read", {"path": "."}))
    fleet("submit", "--wait", "--id", "long", "-d", fleet.device(lines), "Go.")
    assert fleet.status("long")["steps"] == 201
    last = server.ask("workflow", "show", "-o", "json", "-w", f"{fleet.queue}/long").stdout
    assert "continuedExecutionRunId" in last
    assert len(json.loads(last)["events"]) < 50


def test_random_kills_and_a_restart_of_the_server_repeat_no_effect(fleet, yoke):
    binaries = ["--yoke", yoke.binary, "--fleet", fleet.client.binary]
    command = [sys.executable, ROOT / "bench/fleet.py", *binaries, "kills", "--runs", "40"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=400, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    figures = json.loads(done.stdout)
    assert figures["same_messages"] + figures["possibly_done"] == 40
    assert figures["kills"] > 0 and figures["server_restarts"] == 1
