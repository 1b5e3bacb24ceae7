"""`yoke parse` against calls as real chat templates write them, in formats that no profile has."""

import json

import pytest
from harness import parts_of
from test_templates import OSLO, TOOL, Family, Model, as_messages, as_transcript, outcome

# Each template, the start of its call, and the token at which its model stops.
FORMATS = {
    "openai-gpt-oss-120b": (" to=functions.weather", "<|call|>"),
    "google-gemma-4-31B-it": ("<|tool_call>call:weather", "<|tool_response>"),
    "GLM-4.7-Flash": ("<tool_call>weather", "<|observation|>"),
    "Qwen3-Coder": ("<tool_call>\n<function=weather", "<|im_end|>"),
    "MiniMax-M2": ('<minimax:tool_call>\n<invoke name="weather', "[e~["),
    "moonshotai-Kimi-K2": ("<|tool_calls_section_begin|>", "<|im_end|>"),
    "upstage-Solar-Open-100B": ("<|tool_calls|><|tool_call:begin|>call0", "<|calls|>"),
    "unsloth-Apriel-1.5": ('<tool_calls>[{"name": "weather', "<|end|>"),
}
CHAT = [("user", "How warm is Oslo?"), [OSLO]]


def model_of(yoke, template):
    return Model(yoke, template, Family("generic", template, ""))


def parse(model, reply):
    tools = model.yoke.file("tools.json", json.dumps([TOOL]))
    device = f"local/{model.folder}"
    return json.loads(model.yoke("parse", "-d", device, "--tools", tools, stdin=reply))


def calls_in(message):
    calls = parts_of([message], "functionCall")
    return [(call["name"], json.loads(call["argumentsJson"])) for call in calls]


def written_call(model, template):
    start, end = FORMATS[template]
    whole = model.reference(as_messages(CHAT))
    return start + whole.rpartition(start)[2].partition(end)[0]


@pytest.mark.parametrize("template", FORMATS)
def test_a_call_is_read_back_and_its_result_is_shown(yoke, template):
    model = model_of(yoke, template)
    message = parse(model, written_call(model, template))
    assert calls_in(message) == [("weather", OSLO)]
    assert not "".join(part["text"] for part in parts_of([message], "text")).strip()
    prompt = model.prompt(as_transcript(CHAT))["text"]
    assert 0 <= prompt.rfind(FORMATS[template][0]) < prompt.find(outcome(OSLO))


@pytest.mark.parametrize("template", FORMATS)
def test_a_call_that_is_cut_short_is_neither_run_nor_an_answer(yoke, template):
    model = model_of(yoke, template)
    whole = written_call(model, template)
    message = parse(model, whole[: whole.index("Oslo") + 2])
    if calls := parts_of([message], "functionCall"):
        # The gate tells the model about arguments that are not JSON.
        with pytest.raises(json.JSONDecodeError):
            json.loads(calls[0]["argumentsJson"])
    else:
        assert "tool call" in message["meta"]["fault"]


@pytest.mark.parametrize("template", ["Qwen3-Coder", "upstage-Solar-Open-100B"])
def test_an_unknown_tool_is_no_answer(yoke, template):
    model = model_of(yoke, template)
    message = parse(model, written_call(model, template).replace("weather", "whether"))
    assert calls_in(message) == [("whether", OSLO)] or "tool call" in message["meta"]["fault"]


def test_reasoning_is_kept_apart_and_a_call_in_it_is_not_made(yoke):
    model = model_of(yoke, "openai-gpt-oss-120b")
    thought = 'I could send weather {"city": "Oslo"}.'
    reply = (
        f"<|channel|>analysis<|message|>{thought}<|end|>"
        "<|start|>assistant<|channel|>final<|message|>It is mild."
    )
    message = parse(model, reply)
    assert message["content"] == [{"text": {"text": "It is mild."}}]
    assert message["reasoning"] == [{"text": thought}]
