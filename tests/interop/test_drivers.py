"""Every driver and preset against a strict mock of its service."""

import base64
import json
import struct
import zlib
from itertools import pairwise, permutations

import pytest
from bedrock_service import Bedrock
from harness import QUESTION, WEATHER, call, jsonl, message, parts_of, read_records, result, text
from sdk_types import Rejected
from services import (
    CACHED,
    DRIVERS,
    INPUT,
    KEY,
    OUTPUT,
    PRESETS,
    Anthropic,
    Chat,
    Completions,
    DeepSeek,
    Gemini,
    Groq,
    Mistral,
    Ollama,
    OpenRouter,
    Responses,
    Turn,
    objects_in,
)

SEARCH = ("search", {"query": "weather in Banja Luka"})
CONVERT = ("convert", {"temperature": 59, "from": "fahrenheit", "to": "celsius"})
RESULTS = ["Cloudy, 59 degrees fahrenheit.", "59 fahrenheit is 15 celsius."]
ANSWER = Turn("It is 15 °C and cloudy.", thought="I know it now.")
SCRIPT = [Turn(calls=[SEARCH], thought="First search."), Turn(calls=[CONVERT]), ANSWER]

ALL = [*DRIVERS, *PRESETS, Bedrock]
# Raw completion has one call a turn, and no pictures.
NATIVE = [kind for kind in ALL if kind is not Completions]
SIGNING = [Responses, Anthropic, Gemini, OpenRouter, Bedrock]

SCHEMA = {
    "type": "object",
    "required": ["celsius"],
    "properties": {"celsius": {"type": "number"}},
    "additionalProperties": False,
}


def png():
    def chunk(kind, data):
        size, checksum = struct.pack(">I", len(data)), struct.pack(">I", zlib.crc32(kind + data))
        return size + kind + data + checksum

    head = chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0))
    return (
        b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", zlib.compress(b"\0\0")) + chunk(b"IEND", b"")
    )


def weather(yoke, service, *args):
    transcript = yoke.folder / "t.jsonl"
    return yoke.attempt(
        "run", "--config", WEATHER, "--transcript", transcript, *service.flags, *args
    )


def answer(yoke, service, *args):
    done = weather(yoke, service, *args)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def records(yoke):
    return read_records(yoke.folder / "t.jsonl")


def replies(yoke):
    return [record for record in records(yoke) if record.get("role") == "CHAT_ROLE_ASSISTANT"]


def last_sent(service):
    return json.dumps(service.bodies[-1], ensure_ascii=False)


def at(value, path):
    for key in path.split("."):
        value = value[int(key) if isinstance(value, list) else key]
    return value


def assert_each_extends_the_last(service):
    assert len(service.bodies) > 1
    for before, after in pairwise(service.bodies):
        earlier, later = before.pop(service.history), dict(after).pop(service.history)
        assert len(later) > len(earlier)
        assert later[: len(earlier)] == earlier
        assert {**before, service.history: later} == after


def assert_results_were_sent_in_order(service):
    sent = last_sent(service)
    assert 0 <= sent.find(RESULTS[0]) < sent.find(RESULTS[1])


@pytest.mark.parametrize("kind", ALL)
def test_the_weather_task(yoke, serve, kind):
    service = serve(kind, *SCRIPT)
    assert answer(yoke, service, "--system", "Be brief.", QUESTION) == ANSWER.text
    calls = parts_of(records(yoke), "functionCall")
    assert [(c["name"], json.loads(c["argumentsJson"])) for c in calls] == [SEARCH, CONVERT]
    assert "Be brief." in last_sent(service)
    assert_results_were_sent_in_order(service)
    assert_each_extends_the_last(service)
    assert KEY not in (yoke.folder / "t.jsonl").read_text()
    for reply, turn in zip(replies(yoke), SCRIPT, strict=True):
        usage = reply["meta"]["usage"]
        assert (usage["input_tokens"], usage["output_tokens"]) == (INPUT, OUTPUT)
        assert usage.get("cached_tokens") == (None if kind is Ollama else CACHED)
        thought = "".join(block.get("text", "") for block in reply.get("reasoning", []))
        assert thought == ("" if kind in (Chat, Mistral) else turn.thought)


@pytest.mark.parametrize("kind", NATIVE)
def test_parallel_calls(yoke, serve, kind):
    service = serve(kind, Turn("Both at once.", [SEARCH, CONVERT]), ANSWER)
    assert answer(yoke, service, QUESTION) == ANSWER.text
    assert len({c["id"] for c in parts_of(replies(yoke)[:1], "functionCall")}) == 2
    assert "Both at once." in last_sent(service)
    assert_results_were_sent_in_order(service)
    assert_each_extends_the_last(service)


@pytest.mark.parametrize("kind", NATIVE)
def test_a_picture_from_the_user_and_one_from_a_tool(yoke, serve, kind):
    (yoke.work / "dot.png").write_bytes(png())
    service = serve(kind, Turn(calls=[("read", {"path": "dot.png"})]), Turn("The same."))
    assert yoke("run", *service.flags, "--image", "dot.png", "Compare.") == "The same.\n"
    data = base64.b64encode(png())
    assert [request.body.count(data) for request in service.requests] == [1, 2]
    assert_each_extends_the_last(service)


@pytest.mark.parametrize("kind", ALL)
def test_an_answer_is_repaired_until_it_fits_its_schema(yoke, serve, kind):
    service = serve(kind, SCRIPT[0], Turn('{"celsius": "mild"}'), Turn('{"celsius": 15}'))
    schema = yoke.file("schema.json", json.dumps(SCHEMA))
    assert json.loads(answer(yoke, service, "--schema", schema, QUESTION)) == {"celsius": 15}
    assert_each_extends_the_last(service)


@pytest.mark.parametrize(
    ("kind", "path"),
    [
        (Chat, "response_format.json_schema.schema"),
        (Responses, "text.format.schema"),
        (Anthropic, "output_config.format.schema"),
        (Gemini, "generationConfig.responseJsonSchema"),
        (Ollama, "format"),
    ],
)
def test_the_server_gets_the_schema(yoke, serve, kind, path):
    service = serve(kind, Turn('{"celsius": 15}'))
    schema = yoke.file("schema.json", json.dumps(SCHEMA))
    printed = yoke("run", *service.flags, "-c", "builtin_tools=[]", "--schema", schema, QUESTION)
    assert json.loads(printed) == {"celsius": 15}
    assert at(service.bodies[0], path) == SCHEMA


@pytest.mark.parametrize(
    ("kind", "effort", "path", "sent"),
    [
        (Chat, "high", "reasoning_effort", "high"),
        (Chat, "none", "reasoning_effort", "none"),
        (Responses, "high", "reasoning.effort", "high"),
        (Responses, "none", "reasoning.effort", "none"),
        (Anthropic, "high", "output_config.effort", "high"),
        (Anthropic, "none", "thinking.type", "disabled"),
        (Gemini, "medium", "generationConfig.thinkingConfig.thinkingLevel", "MEDIUM"),
        (Gemini, "none", "generationConfig.thinkingConfig.thinkingBudget", 0),
        (Ollama, "high", "think", "high"),
        (Ollama, "none", "think", False),
        (DeepSeek, "none", "thinking.type", "disabled"),
    ],
)
def test_reasoning_effort(yoke, serve, kind, effort, path, sent):
    service = serve(kind, ANSWER)
    assert answer(yoke, service, "--reasoning-effort", effort, QUESTION) == ANSWER.text
    assert at(service.bodies[0], path) == sent


@pytest.mark.parametrize(
    ("kind", "table", "names"),
    [
        (Chat, None, "temperature top_p max_completion_tokens stop seed"),
        (Completions, None, "temperature top_p max_tokens stop seed"),
        (Mistral, None, "temperature top_p max_tokens stop random_seed"),
        (Responses, None, "temperature top_p max_output_tokens"),
        (Anthropic, None, "temperature top_p max_tokens stop_sequences"),
        (Gemini, "generationConfig", "temperature topP maxOutputTokens stopSequences seed"),
        (Ollama, "options", "temperature top_p num_predict stop seed"),
    ],
)
def test_sampling_flags(yoke, serve, kind, table, names):
    service = serve(kind, Turn("Hello."))
    flags = ["--temperature", 0.3, "--top-p", 0.9, "-n", 77, "--stop", "END", "--seed", 5]
    assert yoke("llm", *service.flags, *flags, "Hi").strip() == "Hello."
    sent = service.bodies[0][table] if table else service.bodies[0]
    values = [sent[name] for name in names.split()]
    assert values == [0.3, 0.9, 77, ["END"], 5][: len(values)]


@pytest.mark.parametrize("kind", SIGNING)
def test_signatures_survive_a_resume(yoke, serve, kind):
    service = serve(kind, *SCRIPT, Turn("You are welcome."))
    assert weather(yoke, service, "--max-steps", 1, QUESTION).returncode == 3
    assert answer(yoke, service, "--max-steps", 10) == ANSWER.text
    assert answer(yoke, service, "Thanks.") == "You are welcome."
    assert len(service.signatures) == 4
    assert [last_sent(service).count(signature) for signature in service.signatures[:3]] == [1] * 3
    assert_each_extends_the_last(service)


@pytest.mark.parametrize(
    ("first", "second"), [*permutations(DRIVERS, 2), *((Anthropic, kind) for kind in PRESETS)]
)
def test_a_conversation_continues_on_another_driver(yoke, serve, first, second):
    before, after = serve(first, SCRIPT[0]), serve(second, *SCRIPT[1:])
    assert weather(yoke, before, "--max-steps", 1, QUESTION).returncode == 3
    assert answer(yoke, after, "--max-steps", 10) == ANSWER.text
    assert_results_were_sent_in_order(after)
    assert not any(signature in last_sent(after) for signature in before.signatures)


@pytest.mark.parametrize("kind", ALL)
def test_awkward_names_ids_and_schemas(yoke, serve, kind):
    name, long_id = "9 files/" + "look.up" * 12, "id|with spaces/" * 5
    schema = {
        "type": "object",
        "$defs": {"Place": {"type": "object", "properties": {"tags": {"type": "array"}}}},
        "properties": {"place": {"$ref": "#/$defs/Place"}},
    }
    tools = yoke.file("tools.json", json.dumps([{"name": name, "input_schema": schema}]))
    history = [
        message("user", text("Look it up.")),
        message("assistant", text(" "), call(long_id, name, {}), call("same", name, {})),
        message("user", result("same", RESULTS[1]), result(long_id, RESULTS[0])),
        message("assistant", call("same", name, {})),
        message("user", result("same", ""), result("orphan", "Nobody asked.")),
        message("assistant", call("unanswered", name, {})),
        message("user", text("Never mind.")),
    ]
    service = serve(kind, ANSWER)
    flags = [*service.flags, "--tools", tools, "--input-format", "typed"]
    assert yoke("llm", *flags, stdin=jsonl(history)).strip() == ANSWER.text
    assert_results_were_sent_in_order(service)
    assert "Never mind." in last_sent(service)


@pytest.mark.parametrize("kind", ALL)
def test_text_in_the_same_message_as_a_result(yoke, serve, kind):
    history = [
        message("user", text(QUESTION)),
        message("assistant", call("a", *SEARCH)),
        message("user", result("a", RESULTS[0]), text("Kelvin, please.")),
    ]
    service = serve(kind, ANSWER)
    flags = [*service.flags, "--agent", "--config", WEATHER, "--input-format", "typed"]
    assert yoke("llm", *flags, stdin=jsonl(history)).strip() == ANSWER.text
    assert 0 <= last_sent(service).find(RESULTS[0]) < last_sent(service).find("Kelvin, please.")


@pytest.mark.parametrize(("kind", "is_echoed"), [(DeepSeek, True), (Groq, False)])
def test_reasoning_is_echoed_only_where_it_is_wanted(yoke, serve, kind, is_echoed):
    service = serve(kind, *SCRIPT)
    answer(yoke, service, QUESTION)
    assert (SCRIPT[0].thought in last_sent(service)) == is_echoed


@pytest.mark.parametrize("kind", DRIVERS)
def test_a_wrong_key_is_not_retried_or_shown(yoke, serve, kind):
    service = serve(kind, ANSWER)
    yoke.env[service.key_variable] = "a-wrong-key"
    done = weather(yoke, service, QUESTION)
    assert done.returncode != 0
    assert "a-wrong-key" not in done.stderr + (yoke.folder / "t.jsonl").read_text()
    assert service.rejections == ["the key is wrong"]
    service.rejections.clear()


def put(where, key, value):
    """Sets a key in the last object of a request that has the key `where`."""

    def change(body):
        [*_, node] = (node for node in objects_in(body) if where in node)
        node[key] = value

    return change


def drop(field, index):
    return lambda body: body[field].pop(index)


BREAKAGES = {
    Bedrock: [
        (put("toolConfig", "colour", 1), "Unknown parameter"),
        (put("signature", "text", "Changed."), "changed"),
        (drop("messages", 1), "must alternate"),
    ],
    Chat: [
        (put("model", "colour", 1), "unknown field"),
        (put("tool_call_id", "is_error", True), "unknown field"),
        (put("arguments", "arguments", {}), "not str"),
        (put("parameters", "name", "a.b"), "does not match"),
        (put("tool_call_id", "tool_call_id", "other"), "no call"),
        (drop("messages", -1), "no result"),
    ],
    Responses: [
        (put("arguments", "colour", 1), "unknown field"),
        (put("strict", "strict", "no"), "not bool"),
        (put("encrypted_content", "encrypted_content", "partial"), "invalid_encrypted_content"),
        (drop("input", -2), "stands alone"),
        (drop("input", -1), "no result"),
    ],
    Anthropic: [
        (put("model", "temperature", 0.5), "unknown field"),
        (put("input", "input", "{}"), "not an object"),
        (put("tool_use_id", "tool_use_id", "other"), "pair up"),
        (put("signature", "thinking", "Edited."), "different conversation"),
        (drop("tools", 0), "different conversation"),
    ],
    Gemini: [
        (put("args", "colour", 1), "Extra inputs"),
        (put("response", "response", "text"), "object"),
        (put("contents", "generationConfig", {"top": 1}), "Extra inputs"),
        (put("thoughtSignature", "thoughtSignature", "AAAA"), "corrupted"),
        (put("properties", "$ref", "#/$defs/A"), "not followed"),
        (drop("contents", -2), "pair up"),
    ],
    Ollama: [
        (put("model", "truncate", True), "dropped"),
        (put("num_ctx", "colour", 1), "Extra inputs"),
        (put("arguments", "arguments", "{}"), "object"),
        (drop("messages", -1), "no result"),
    ],
    Completions: [
        (put("model", "messages", []), "unknown field"),
        (put("model", "stop", list("abcde")), "stop strings"),
    ],
    Mistral: [(put("id", "id", "call_1"), "does not match")],
    DeepSeek: [(put("tool_calls", "reasoning_content", None), "must be echoed")],
    Groq: [(put("tool_calls", "reasoning_content", "Hm."), "unknown field")],
    OpenRouter: [(put("signature", "text", "Edited."), "was changed")],
}


@pytest.mark.parametrize("kind", BREAKAGES)
def test_the_mocks_refuse_broken_requests(yoke, serve, kind):
    service = serve(kind, *SCRIPT)
    answer(yoke, service, QUESTION)
    for change, complaint in BREAKAGES[kind]:
        body = service.bodies[-1]
        change(body)
        with pytest.raises(Rejected, match=complaint):
            service.check(body, service.requests[-1].headers)
