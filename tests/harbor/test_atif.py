"""Harbor's own models and validator read what `yoke codec export --to atif` writes."""

import base64

import pytest
from chat_model import TOKENS_A_TURN, chat_model, turns_taken
from harbor.models.trajectories import Trajectory
from harbor.utils.trajectory_utils import compute_model_usage
from harbor.utils.trajectory_validator import TrajectoryValidator
from harness import jsonl

ONE_PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ"
    "AAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
# A dollar for each token, so that costs can be counted.
SETTINGS = """
autonomy = "alone"
prices."openai/mock" = { input = 1000000, output = 1000000 }
"""


@pytest.fixture
def transcript(yoke):
    yoke.env["YOKE_CONFIG"] = str(yoke.file("settings.toml", SETTINGS))
    for name in ("a", "b"):
        (yoke.work / name).write_text(f"This is {name}.")
    return yoke.folder / "transcript.jsonl"


def run(yoke, transcript, turns, *flags):
    with chat_model(yoke, lambda request: turns[turns_taken(request)]):
        yoke("run", "--transcript", transcript, *flags, "Look around.")


def export(yoke, transcript):
    path = yoke.file("trajectory.json", yoke("codec", "export", "--to", "atif", transcript))
    validator = TrajectoryValidator()
    assert validator.validate(path), validator.get_errors()
    trajectory = Trajectory.model_validate_json(path.read_text())
    assert trajectory.schema_version == "ATIF-v1.8"
    return trajectory


def steps_of(trajectory, source):
    return [step for step in trajectory.steps if step.source == source]


def results_by_call(step):
    """Each call's tool, with the result that names it."""
    results = {result.source_call_id: result for result in step.observation.results}
    ids = [call.tool_call_id for call in step.tool_calls]
    assert len(set(ids)) == len(ids)
    return [(call.function_name, results[call.tool_call_id]) for call in step.tool_calls]


def assert_totals(trajectory, turns, summaries=0):
    totals = trajectory.final_metrics
    requests = turns + summaries
    assert totals.total_prompt_tokens == requests * (TOKENS_A_TURN - 1)
    assert totals.total_completion_tokens == requests
    assert totals.total_cost_usd == pytest.approx(requests * TOKENS_A_TURN)
    assert totals.total_steps == len(trajectory.steps)
    # Harbor adds up the steps for its figures by model. A summary is a system step, which ATIF
    # allows no metrics, so those figures leave it out.
    [usage] = compute_model_usage(trajectory).values()
    assert usage.cost_usd == pytest.approx(turns * TOKENS_A_TURN)


def read(path):
    return ("read", {"path": path})


def test_a_plain_run(yoke, transcript):
    run(yoke, transcript, [[read("a")], "Done."])
    trajectory = export(yoke, transcript)
    assert [step.source for step in trajectory.steps] == ["system", "user", "agent", "agent"]
    _, prompt, call, answer = trajectory.steps
    assert (prompt.message, answer.message) == ("Look around.", "Done.")
    assert call.tool_calls[0].arguments == {"path": "a"}
    assert "This is a." in results_by_call(call)[0][1].content
    assert (trajectory.agent.name, trajectory.agent.model_name) == ("yoke", "openai/mock")
    assert "read" in [tool["function"]["name"] for tool in trajectory.agent.tool_definitions]
    assert_totals(trajectory, turns=2)


def test_parallel_calls_and_a_script(yoke, transcript):
    script = 'const text = await tools.read({path: "b"}); console.log(text.toUpperCase())'
    turns = [[read("a"), read("b")], [("execute", {"code": script})], "Done."]
    run(yoke, transcript, turns, "--code-mode")
    trajectory = export(yoke, transcript)
    parallel, scripted = steps_of(trajectory, "agent")[:2]
    assert [result.content.strip() for _, result in results_by_call(parallel)] == [
        "This is a.",
        "This is b.",
    ]
    assert "THIS IS B." in dict(results_by_call(scripted))["execute"].content
    assert_totals(trajectory, turns=3)


def test_subagents(yoke, transcript):
    def model(request):
        task = next(one["content"] for one in request["messages"] if one["role"] == "user")
        if task == "Look around.":
            turns = [[("delegate", {"task": "a"}), ("delegate", {"task": "b"})], "Done."]
        else:
            turns = [[read(task)], f"I have read {task}."]
        return turns[turns_taken(request)]

    with chat_model(yoke, model):
        tools = 'builtin_tools=["read", "delegate"]'
        yoke("run", "--transcript", transcript, "-c", tools, "Look around.")
    trajectory = export(yoke, transcript)
    embedded = {child.trajectory_id: child for child in trajectory.subagent_trajectories}
    answers = []
    for _, result in results_by_call(steps_of(trajectory, "agent")[0]):
        [reference] = result.subagent_trajectory_ref
        answers.append(embedded[reference.trajectory_id].steps[-1].message)
    assert answers == ["I have read a.", "I have read b."]
    assert_totals(trajectory, turns=6)


def test_compaction(yoke, transcript):
    for number in range(8):
        (yoke.work / str(number)).write_text(f"Line {number}.\n" * 200)
    run(yoke, transcript, [*([read(str(number))] for number in range(8)), "Done."])
    with chat_model(yoke, lambda _: "I read eight files.") as bodies:
        cut = yoke("compact", "--force", stdin=transcript.read_text())
        transcript.write_text(transcript.read_text() + cut)
        yoke("run", "--transcript", transcript, "What did you do?")
    trajectory = export(yoke, transcript)
    [compaction] = [step for step in steps_of(trajectory, "system") if step.step_id > 1]
    assert "I read eight files." in compaction.model_dump_json()
    assert compaction.extra["context_management"]["type"] == "compaction"
    assert_totals(trajectory, turns=10, summaries=len(bodies) - 1)


def test_images_in_a_prompt_and_in_a_result(yoke, transcript):
    picture = yoke.work / "pixel.png"
    picture.write_bytes(base64.b64decode(ONE_PIXEL))
    run(yoke, transcript, [[read("pixel.png")], "It is red."], "--image", picture)
    trajectory = export(yoke, transcript)
    [prompt] = steps_of(trajectory, "user")
    [(_, result)] = results_by_call(steps_of(trajectory, "agent")[0])
    # ATIF holds only the path of a picture. An export to stdout has none, so it leaves a note.
    assert prompt.message == "Look around.\n[a picture, image/png]"
    assert result.content.endswith("[a picture, image/png]")


def test_an_imported_log(yoke):
    call = {"type": "toolCall", "id": "c", "name": "bash", "arguments": {"command": "ls"}}
    messages = [
        {"role": "user", "content": "What is here?"},
        {"role": "assistant", "content": [call]},
        {"role": "toolResult", "toolCallId": "c", "content": [{"type": "text", "text": "a"}]},
        {"role": "assistant", "content": [{"type": "text", "text": "One file."}]},
    ]
    log = [{"type": "session", "version": 3, "id": "s", "cwd": "/shed"}]
    for number, message in enumerate(messages):
        parent = f"e{number - 1}" if number else None
        log.append({"type": "message", "id": f"e{number}", "parentId": parent, "message": message})
    trajectory = export(yoke, yoke.file("t.jsonl", yoke("codec", "import", stdin=jsonl(log))))
    listing, answer = steps_of(trajectory, "agent")
    assert [(tool, result.content) for tool, result in results_by_call(listing)] == [("bash", "a")]
    assert answer.message == "One file."
