"""When the binary, the host or the way between them fails."""

import gc
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yoke
from harness import ROOT
from scripted import eventually
from shop import PATIENCE, Shop, refund, results
from yoke import _connection

HELLO = """echo '{"id":1,"result":{"protocol":%d,"transcripts":"."}}'"""
JOB = f"sleep 600.{os.getpid()}"
PAYING_HOST = f"""
import os, time, yoke

@yoke.tool
def pay():
    print(agent._client._connection._process.pid)
    time.sleep(60)

script = yoke.Script(yoke.call("bash", command="{JOB}", background=True), yoke.call(pay), "Done.")
agent = yoke.Agent(script, tools=[pay], builtin_tools=["bash"], settings=dict(autonomy="alone"))
"""


def pid_of(agent):
    return agent._client._connection._process.pid


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, check=False)
    return state.stdout.strip()[:1] not in (b"", b"Z")


def has_job():
    return f"{JOB}\n" in subprocess.check_output(["ps", "-eo", "args"], text=True)


@pytest.mark.parametrize(
    ("script", "error", "complaint"),
    [
        (None, yoke.ProcessError, "cannot start"),
        ("exit 2", yoke.ProcessError, "status 2"),
        ("exec sleep 60", yoke.ProcessError, "did not answer"),
        ("echo hello; exec sleep 60", yoke.ProtocolError, "hello"),
        ("echo '[]'; exec sleep 60", yoke.ProtocolError, "breaks the protocol"),
        ("exec cat", yoke.ProtocolError, "breaks the protocol"),
        (f"read a; {HELLO % 2}; exec sleep 60", yoke.ProtocolError, "does not speak"),
        (f"read a; {HELLO % 1}; read b; echo '{{'; exec sleep 60", yoke.ProtocolError, "breaks"),
    ],
)
def test_a_wrong_binary_gives_a_typed_error(script, error, complaint, work, monkeypatch):
    if complaint == "did not answer":
        monkeypatch.setattr(_connection, "START_SECONDS", 0.2)
    if script:
        (work / "fake").write_text(f"#!/bin/sh\n{script}\n")
        (work / "fake").chmod(0o755)
    with pytest.raises(error, match=complaint):
        yoke.Agent(binary=work / "fake").conversation().run("Go.")


def test_the_binary_refuses_a_client_of_another_version(monkeypatch):
    monkeypatch.setattr(_connection, "PROTOCOL", 2)
    with pytest.raises(yoke.ProtocolError, match="speaks protocol 1, and not 2"):
        yoke.Agent()


def test_a_killed_binary_fails_its_request_and_is_replaced():
    shop = Shop()
    agent = shop.agent(refund(5), yoke.call("stall"), "Done.")
    chat = agent.conversation()
    with ThreadPoolExecutor() as pool:
        run = pool.submit(chat.run, "Go.")
        assert shop.entered.wait(PATIENCE)
        os.kill(pid_of(agent), signal.SIGKILL)
        with pytest.raises(yoke.ProcessError, match="signal 9"):
            run.result(PATIENCE)
    shop.released.set()
    assert (chat.run().answer, shop.refunds) == ("Done.", [("A1", 5)])


def test_a_killed_host_leaves_nothing_running_and_its_call_in_doubt(host):
    # The child outlives the host, and would hold the binary's input open.
    forking = "if not os.fork(): time.sleep(40); os._exit(0)\n"
    process = host(f"{PAYING_HOST}{forking}agent.conversation('t.jsonl').run('Go.')")
    binary = int(process.stdout.readline())
    children = subprocess.check_output(["pgrep", "-P", str(process.pid)], text=True)
    [child] = {int(pid) for pid in children.split()} - {binary}
    eventually(has_job)
    process.kill()
    eventually(lambda: not is_running(binary) and not has_job())
    os.kill(child, signal.SIGKILL)
    paid = []
    pay = yoke.tool(lambda: paid.append(1), name="pay")
    chat = yoke.Agent(yoke.Script("", "", "Done."), tools=[pay]).conversation("t.jsonl")
    assert chat.running
    assert (chat.run().answer, paid) == ("Done.", [])
    assert "may have taken effect" in results(chat)[-1]


def test_ctrl_c_stops_the_run_and_a_hanging_tool_does_not_keep_the_program(host):
    ending = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
chat = agent.conversation()
try:
    chat.run("Go.")
except KeyboardInterrupt:
    print(chat.state().stop.reason)
"""
    process = host(PAYING_HOST + ending)
    binary = int(process.stdout.readline())
    process.send_signal(signal.SIGINT)
    assert process.stdout.readline() == "interrupted\n"
    assert process.wait(PATIENCE) == 0
    eventually(lambda: not is_running(binary) and not has_job())


def test_a_forked_child_gets_a_binary_of_its_own(host):
    source = """
import os, yoke
agent = yoke.Agent(yoke.Script("Hello."))
if child := os.fork():
    os.waitpid(child, 0)
print(agent.run("Go.").answer)
"""
    assert host(source).stdout.read() == "Hello.\nHello.\n"


def test_the_binary_ends_with_its_agent():
    closed, forgotten = yoke.Agent(), yoke.Agent()
    pids = [pid_of(closed), pid_of(forgotten)]
    closed.close()
    del forgotten
    gc.collect()
    eventually(lambda: not any(map(is_running, pids)))
    with pytest.raises(yoke.UsageError, match="closed"):
        closed.conversation().state()


@pytest.mark.parametrize(
    ("device", "transcript", "prompt", "complaint"),
    [
        ("anthropic/claude-sonnet-5-5", "t.jsonl", "Go.", "ANTHROPIC_API_KEY"),
        ("nobody/a", "t.jsonl", "Go.", "nobody"),
        (yoke.Script(), "t.jsonl", None, "conversation is empty"),
        (yoke.Script(), "t.jsonl", " ", "prompt is empty"),
        (yoke.Script(), "no/t.jsonl", "Go.", "cannot open"),
        (yoke.Script(), ".", "Go.", "not a regular file"),
    ],
)
def test_a_run_that_cannot_start_writes_nothing(device, transcript, prompt, complaint, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    with pytest.raises(yoke.UsageError, match=complaint):
        yoke.Agent(device).conversation(transcript).run(prompt)
    assert list(Path().iterdir()) == []


def test_random_kills_repeat_no_effect():
    command = [sys.executable, ROOT / "bench/sdk/kills.py", "--kills", "30"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"^30 kills.*'in doubt': [1-9]", done.stdout)
