"""τ³'s own runner drives yoke, and τ³'s own evaluator gives the rewards."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from chat_model import TOKENS_A_TURN, chat_model, turns_taken
from harness import ROOT, Reply, serving
from scripted import fixture, results, use

AIRPLANE_MODE = "[service_issue]airplane_mode_on[PERSONA:None]"
SOLO = ["--domain=telecom", "--task-split-name=small", "--agent=yoke_solo", "--user=dummy_user"]
# A dollar for each token, so that costs can be counted.
PRICES = {"prices": {"openai/mock": {"input": 1e6, "output": 1e6}}}


def simulate(yoke, device, *flags, settings=None):
    command = [sys.executable, ROOT / "integrations/tau/run.py", "run", *flags]
    command += [f"--agent-llm={device}", f"--agent-llm-args={json.dumps(settings or {})}"]
    command += ["--save-to=test", "--max-retries=0"]
    done = subprocess.run(
        command, cwd=yoke.work, env=yoke.env, capture_output=True, text=True, check=False
    )
    saved = Path(yoke.env["TAU2_DATA_DIR"]) / "simulations/test/results.json"
    assert saved.exists(), done.stdout + done.stderr
    print(done.stdout, done.stderr)
    [simulation] = json.loads(saved.read_text())["simulations"]
    return simulation


def solo(yoke, device, settings=None):
    return simulate(yoke, device, *SOLO, "--task-ids", AIRPLANE_MODE, settings=settings)


def outcome(simulation):
    return simulation["termination_reason"], simulation["reward_info"]["reward"]


def calls_run(simulation):
    messages = simulation["messages"]
    return [call["name"] for message in messages for call in message.get("tool_calls") or []]


def transcript_of(simulation):
    last = [message for message in simulation["messages"] if message["role"] == "assistant"][-1]
    return Path(last["raw_data"]["transcript"])


def test_solving_the_ticket_earns_1(yoke):
    steps = [use("check_status_bar"), use("toggle_airplane_mode"), use("done")]
    simulation = solo(yoke, fixture(yoke, *steps))
    assert outcome(simulation) == ("agent_stop", 1)
    transcript = transcript_of(simulation)
    assert "Airplane Mode" in results(transcript)[0]
    audit = json.loads(yoke("show", "--calls", "--json", transcript))
    assert [(call["tool"], call["effect"], call["outcome"]) for call in audit] == [
        ("check_status_bar", "read", "ok"),
        ("toggle_airplane_mode", "irreversible", "ok"),
        ("done", "irreversible", "ok"),
    ]


def test_the_wrong_fix_earns_0(yoke):
    simulation = solo(yoke, fixture(yoke, use("toggle_wifi"), "It is fixed."))
    assert outcome(simulation) == ("agent_stop", 0)
    assert calls_run(simulation) == ["toggle_wifi"]


def test_invalid_and_refused_calls_reach_the_model_and_not_the_benchmark(yoke):
    turns = [
        [("get_customer_by_id", {"id": "C1001"})],
        [("reboot_device", {}), ("get_customer_by_id", {"customer_id": "C0"}), ("levitate", {})],
        [("toggle_airplane_mode", {})],
        [("done", {})],
    ]
    rule = {"tool": "reboot_device", "then": "deny", "reason": "The user is on a call"}
    with chat_model(yoke, lambda request: turns[turns_taken(request)]) as bodies:
        simulation = solo(yoke, "openai/mock", {"rules": [rule], "temperature": 0.5, **PRICES})
    assert outcome(simulation) == ("agent_stop", 1)
    assert calls_run(simulation) == ["get_customer_by_id", "toggle_airplane_mode"]
    assert simulation["agent_cost"] == pytest.approx(len(turns) * TOKENS_A_TURN)
    request = json.loads(bodies[-1])
    assert request["temperature"] == 0.5
    assert "bash" not in [tool["function"]["name"] for tool in request["tools"]]
    observations = [one["content"] for one in request["messages"] if one["role"] == "tool"]
    expected = ["customer_id", "on a call", "C0 not found", "levitate", "Airplane Mode is now OFF"]
    for words, observation in zip(expected, observations, strict=True):
        assert words in observation


def test_a_model_that_a_guard_stops_earns_0(yoke):
    steps = [use("toggle_airplane_mode"), *[use("levitate")] * 3]
    assert outcome(solo(yoke, fixture(yoke, *steps))) == ("agent_error", 0)


def test_a_refused_key_is_not_scored(yoke):
    with serving(lambda _: Reply(b'{"error": {"message": "No."}}', status=401)) as url:
        simulation = solo(yoke, "openai/mock", {"base_url": url})
    assert simulation["termination_reason"] == "infrastructure_error"
    assert simulation["reward_info"] is None


def test_a_dialogue_with_the_simulated_user_earns_1(yoke):
    lines = iter(["I need a new task.", "Important Meeting, for user_1.", "###STOP###"])

    def play_user(_):
        choice = {"index": 0, "message": {"role": "assistant", "content": next(lines)}}
        return Reply(json.dumps({"model": "mock", "choices": [choice]}).encode())

    create = use("create_task", user_id="user_1", title="Important Meeting")
    device = fixture(yoke, "What is its title?", create, "I have created it.")
    with serving(play_user) as url:
        user = json.dumps({"api_base": url, "api_key": "none"})
        flags = ["--domain=mock", "--agent=yoke", "--user-llm=openai/mock"]
        flags.append(f"--user-llm-args={user}")
        simulation = simulate(yoke, device, *flags, "--task-ids", "create_task_1")
    assert outcome(simulation) == ("user_stop", 1)
    assert "Important Meeting, for user_1." in transcript_of(simulation).read_text()
