"""The real `harbor run` installs yoke, runs it against a mock model, and reads the outcome."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from chat_model import TOKENS_A_TURN, chat_model, turns_taken
from harbor.models.trajectories import Trajectory
from harness import ROOT, Reply, read_records, serving

HERE = Path(__file__).resolve().parent
TASKS = HERE / "tasks"
KEY = "sk-for-the-mock"
# A dollar for each token, so that costs can be counted.
PRICES = '[prices]\n"openai/mock" = { input = 1000000, output = 1000000 }\n'


class Trial:
    def __init__(self, folder):
        self.logs = folder / "agent"
        self.result = json.loads((folder / "result.json").read_text())
        self.reward = (self.result["verifier_result"] or {}).get("rewards", {}).get("reward")
        self.error = (self.result["exception_info"] or {}).get("exception_type")

    def used(self):
        used = self.result["agent_result"]
        return used["n_input_tokens"], used["n_output_tokens"], used["cost_usd"]


def usage_of(turns):
    return turns * (TOKENS_A_TURN - 1), turns, pytest.approx(turns * TOKENS_A_TURN)


def harbor_run(yoke, path, *flags, settings="", prices=PRICES):
    """The trials, by the names of their tasks. Harbor finds yoke on PATH."""
    programs = yoke.folder / "bin"
    programs.mkdir()
    (programs / "yoke").symlink_to(yoke.binary)
    variables = yoke.env | {
        "PATH": f"{programs}:{yoke.env['PATH']}",
        "PYTHONPATH": f"{ROOT / 'integrations/harbor'}:{HERE}",
        "OPENAI_API_KEY": KEY,
        "ANTHROPIC_API_KEY": "sk-of-another-provider",
        "HARBOR_TELEMETRY": "off",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }
    jobs = yoke.folder / "jobs"
    command = [Path(sys.executable).with_name("harbor"), "run", "--path", path, "--jobs-dir", jobs]
    command += ["--agent", "yoke_agent:Yoke", "--env", "local_environment:LocalEnvironment"]
    command += [
        "--model",
        "openai/mock",
        "--ak",
        f"config={yoke.file('c.toml', settings + prices)}",
    ]
    subprocess.run([*command, *flags], cwd=yoke.work, env=variables, timeout=300, check=True)
    trials = [Trial(file.parent) for file in jobs.glob("*/*/result.json")]
    for trial in trials:
        print(trial.result["exception_info"], *map(Path.read_text, trial.logs.glob("yoke.txt")))
    return {trial.result["task_name"]: trial for trial in trials}


def changed_task(yoke, files):
    """A copy of the task `change-port` in which these files have other content."""
    task = shutil.copytree(TASKS / "change-port", yoke.folder / "change-port")
    for name, content in files.items():
        (task / name).write_text(content)
    return task


def in_turn(*turns):
    return lambda request: turns[turns_taken(request)]


def prompt_of(request):
    return next(one["content"] for one in request["messages"] if one["role"] == "user")


def observations(body):
    return [one["content"] for one in json.loads(body)["messages"] if one["role"] == "tool"]


def bash(command):
    return [("bash", {"command": command})]


FIX_PORT = bash("sed -i s/8080/9090/ server.ini")


def test_three_tasks_get_their_rewards_and_costs(yoke):
    def model(request):
        prompt = prompt_of(request)
        if "server.ini" in prompt:
            turns = [[("read", {"path": "server.ini"})], FIX_PORT]
        elif "line.txt" in prompt:
            line = prompt.splitlines()[1] + "\n"
            turns = [[("write", {"path": "/srv/line.txt", "content": line})]]
        else:
            turns = [bash("echo 59 > sum.txt")]
        return in_turn(*turns, "Done.")(request)

    with chat_model(yoke, model) as bodies:
        trials = harbor_run(yoke, TASKS)
    assert {name: (trial.error, trial.reward, trial.used()) for name, trial in trials.items()} == {
        "change-port": (None, 1, usage_of(3)),
        "copy-text": (None, 1, usage_of(2)),
        "add-numbers": (None, 0, usage_of(2)),
    }
    instructions = {file.read_text().strip() for file in TASKS.glob("*/instruction.md")}
    assert {prompt_of(json.loads(body)).strip() for body in bodies} == instructions
    for trial in trials.values():
        trajectory = Trajectory.model_validate_json((trial.logs / "trajectory.json").read_text())
        assert trajectory.steps[-1].message == "Done."
        assert trial.result["agent_info"]["version"] == trajectory.agent.version
        assert "Done." in yoke("show", trial.logs / "transcript.jsonl")


def test_a_long_instruction_arrives_whole_and_subagents_are_counted(yoke):
    instruction = "Change the port to 9090. " * 1000 + "That is all."

    def model(request):
        if prompt_of(request) == instruction:
            return in_turn([("delegate", {"task": "Fix the port."})], "Done.")(request)
        return in_turn(FIX_PORT, "Fixed.")(request)

    task = changed_task(yoke, {"instruction.md": instruction})
    with chat_model(yoke, model):
        [trial] = harbor_run(yoke, task, settings='builtin_tools = ["bash", "delegate"]\n').values()
    assert (trial.reward, trial.used()) == (1, usage_of(4))


def test_a_timeout_ends_yoke_and_keeps_what_it_used(yoke):
    task = changed_task(yoke, {"task.toml": "[agent]\ntimeout_sec = 10\n"})
    with chat_model(yoke, in_turn(FIX_PORT, bash("sleep 100"))):
        [trial] = harbor_run(yoke, task).values()
    assert (trial.error, trial.reward, trial.used()) == ("AgentTimeoutError", 1, usage_of(2))
    assert read_records(trial.logs / "transcript.jsonl")[-1]["reason"] == "interrupted"


def test_a_failed_run_is_still_graded_and_keeps_what_it_used(yoke):
    with chat_model(yoke, in_turn(FIX_PORT)):
        [trial] = harbor_run(
            yoke, TASKS / "change-port", settings="budget.max_steps = 1\n"
        ).values()
    assert (trial.error, trial.reward) == ("NonZeroAgentExitCodeError", 1)
    assert trial.used() == usage_of(1)


def test_a_model_without_a_price_has_tokens_and_no_cost(yoke):
    with chat_model(yoke, in_turn("Done.")):
        [trial] = harbor_run(yoke, TASKS / "change-port", prices="").values()
    assert trial.used() == (TOKENS_A_TURN - 1, 1, None)


def test_a_refused_key_is_not_graded(yoke):
    keys = []

    def refuse(request):
        keys.append(request.headers["authorization"])
        return Reply(b'{"error": {"message": "No."}}', status=401)

    with serving(refuse) as url:
        [trial] = harbor_run(yoke, TASKS / "change-port", "--base-url", url).values()
    assert (trial.error, trial.reward) == ("AgentAuthenticationError", None)
    assert keys == [f"Bearer {KEY}"]


def test_commands_get_no_key_and_a_daemon_lives_until_the_tests(yoke):
    # The daemon ends by itself: once it has answered the task's test, or after a minute.
    daemon = "timeout 60 sh -c 'until [ -e ping ]; do sleep 0.1; done; touch pong'"
    check = "touch ping; sleep 3; [ -e pong ]; echo $((1 - $?)) > /logs/verifier/reward.txt"
    task = changed_task(yoke, {"tests/test.sh": f"#!/bin/sh\n{check}\n"})
    start = bash(f"env; setsid -f {daemon} < /dev/null > log 2>&1")
    with chat_model(yoke, in_turn(start, "Done.")) as bodies:
        [trial] = harbor_run(yoke, task).values()
    assert trial.reward == 1
    assert b"setsid -f" in bodies[0]
    [printed] = observations(bodies[-1])
    assert "HOME=/root" in printed and "sk-" not in printed


def test_the_tasks_mcp_servers_are_offered(yoke):
    def tickets(request):
        asked = json.loads(request.body)
        answers = {
            "initialize": {
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "tickets", "version": "1"},
            },
            "tools/list": {"tools": [{"name": "token", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": request.headers["x-token"]}]},
        }
        if "id" not in asked:
            return Reply(b"", status=202)
        reply = {"jsonrpc": "2.0", "id": asked["id"]}
        if asked["method"] in answers:
            reply["result"] = answers[asked["method"]]
        else:
            reply["error"] = {"code": -32601, "message": "No such method."}
        return Reply(json.dumps(reply).encode())

    calls = [("mcp__files__read", {"path": "server.ini"}), ("mcp__tickets__token", {})]
    yoke.env["TICKETS_TOKEN"] = "sesame"
    with serving(tickets) as url, chat_model(yoke, in_turn(calls, "Done.")) as bodies:
        servers = f"""
            [[environment.mcp_servers]]
            name = "files"
            transport = "stdio"
            command = "/installed-agent/yoke"
            args = ["mcp", "serve"]

            [[environment.mcp_servers]]
            name = "tickets"
            transport = "streamable-http"
            url = "{url}/mcp"
            headers = {{ x-token = "${{TICKETS_TOKEN}}" }}
        """
        # Harbor asks before it gives a task one of the host's variables.
        harbor_run(yoke, changed_task(yoke, {"task.toml": servers}), "--yes")
    assert [text.strip() for text in observations(bodies[-1])] == ["port = 8080", "sesame"]
