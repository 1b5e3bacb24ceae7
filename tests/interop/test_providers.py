"""A run against a provider that is busy, slow or strict; and a user's first steps with one."""

import base64
import json
import socket
import threading
import time
from contextlib import contextmanager

import pytest
from anthropic import transform_schema
from harness import QUESTION, WEATHER, Reply, read_records, serving
from services import KEY, Anthropic, Chat, Ollama, Turn
from terminal import terminal
from test_drivers import ANSWER, SCRIPT, png


def refusal(status, message):
    return Reply(json.dumps({"error": {"message": message}}).encode(), status=status)


def hello(kind=Chat):
    return kind().stream(Turn("Hello."), {"messages": []})


def test_an_overload_outlasts_the_retries_unless_they_are_set(yoke):
    def attempt(*flags):
        replies = [refusal(529, "Overloaded. Try again in 1ms.")] * 4 + [hello()]
        with serving(lambda _: replies.pop(0)) as url:
            return yoke.attempt("llm", "-d", "openai/m", "--base-url", url, *flags, "Hi")

    done = attempt()
    assert done.stdout == "Hello.\n"
    assert "Overloaded" in done.stderr and "retry 4 in" in done.stderr
    assert attempt("-c", "retries=3").returncode == 1


@contextmanager
def slow_server(start, filler, end):
    """Sends the start of a reply, the filler ten times a second for two seconds, and the end."""

    def serve():
        connection, _ = server.accept()
        with connection:
            connection.recv(1 << 20)
            connection.sendall(b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n" + start)
            try:
                for _ in range(20):
                    time.sleep(0.1)
                    connection.sendall(filler)
                connection.sendall(end)
                connection.shutdown(socket.SHUT_WR)
                connection.recv(1 << 20)
            except OSError:  # yoke has given up
                pass

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}"


PING = b'data: {"type": "ping"}\n\n'


@pytest.mark.parametrize(
    ("kind", "filler", "first_token", "is_stall"),
    [
        (Anthropic, PING, 600, False),
        (Anthropic, b": comment\n\n", 600, False),
        (Ollama, b"", 600, False),
        (Anthropic, b"", 600, True),
        (Anthropic, PING, 1, True),
    ],
)
def test_a_slow_reply_is_no_stall(yoke, kind, filler, first_token, is_stall):
    whole = hello(kind).body
    cut = whole.index(b"\n", whole.index(b"Hello.")) + (2 if kind is Anthropic else 1)
    limits = [
        "-c",
        "timeouts.idle=1",
        "-c",
        f"timeouts.first_token={first_token}",
        "-c",
        "retries=0",
    ]
    with slow_server(whole[:cut], filler, whole[cut:]) as url:
        done = yoke.attempt("llm", "-d", f"{kind.driver}/m", "--base-url", url, *limits, "Hi")
    assert ("stalled" in done.stderr, done.returncode) == (is_stall, int(is_stall))


def test_a_refused_picture_is_mended_once_and_for_good(yoke):
    picture = yoke.work / "dot.png"
    picture.write_bytes(png())
    service, refusals = Chat(), []
    service.script.extend(SCRIPT)

    def answer(request):
        if base64.b64encode(png()) in request.body:
            refusals.append(request)
            return refusal(400, "This model does not support image input.")
        return busy.pop() if busy else service.answer(request)

    busy = [refusal(503, "Try again in 1ms.")]
    yoke.env["OPENAI_API_KEY"] = KEY
    transcript = yoke.folder / "t.jsonl"
    run = ["run", "--config", WEATHER, "--transcript", transcript, "-d", "openai/m"]
    with serving(answer) as url:
        run += ["--base-url", f"{url}/v1"]
        assert yoke.attempt(*run, "--image", picture, "--max-steps", 1, QUESTION).returncode == 3
        assert yoke(*run, "--max-steps", 9).strip() == ANSWER.text
    assert len(refusals) == 1
    assert "the provider refused it" in json.dumps(service.bodies[-1])
    marks = [record.get("meta", {}).get("pictures_refused") for record in read_records(transcript)]
    assert marks.count(True) == 1
    assert base64.b64encode(png()).decode() in transcript.read_text()


def test_the_key_command_runs_again_when_its_key_has_expired(yoke):
    count = yoke.file("count", "")
    command = json.dumps(["sh", "-c", f"echo >> {count}; echo secret-$(wc -l < {count})"])
    service, keys = Chat(), []

    def answer(request):
        keys.append(request.headers["authorization"].removeprefix("Bearer "))
        if len(keys) == 2:
            return refusal(401, f"{keys[-1]} has expired")
        return service.stream(script.pop(0), {})

    script = list(SCRIPT)
    with serving(answer) as url:
        flags = ["-d", "openai/m", "--base-url", url, "-c", f"key_command={command}"]
        done = yoke.attempt("run", "--config", WEATHER, *flags, QUESTION)
    assert done.stdout.strip() == ANSWER.text
    assert keys == ["secret-1", "secret-1", "secret-2", "secret-2"]
    assert "secret-1" not in done.stderr


def test_a_refusal_is_shown_with_its_details(yoke):
    details = {"type": "refusal", "category": "cyber", "explanation": "It asks for malware."}
    whole = {"type": "message", "content": [], "stop_reason": "refusal", "stop_details": details}
    with serving(lambda _: Reply(json.dumps(whole).encode())) as url:
        done = yoke.attempt("llm", "-d", "anthropic/m", "--base-url", url, "Hi")
    assert "refused to go on: cyber: It asks for malware." in done.stderr


def test_a_wrong_model_is_named_with_the_nearest(yoke):
    with serving(lambda _: refusal(404, "model: claude-sonet-5-5")) as url:
        done = yoke.attempt("llm", "-d", "anthropic/claude-sonet-5-5", "--base-url", url, "Hi")
    assert "did you mean claude-sonnet-5-5" in done.stderr


def test_the_catalogue_gives_the_window_and_the_price(yoke, serve):
    service = serve(Anthropic, ANSWER)
    transcript = yoke.folder / "t.jsonl"
    device = ["-d", "anthropic/claude-haiku-4-5", "--base-url", service.url]
    yoke("run", *device, "--max-cost", 1, "--transcript", transcript, "Hi")
    (listed,) = json.loads(yoke("models", "--json", "anthropic/claude-haiku-4.5-2025"))
    records = read_records(transcript)
    assert [record["window"] for record in records if "window" in record] == [listed["window"]]
    assert records[-1]["meta"]["cost"] > 0
    assert service.bodies[0]["max_tokens"] == listed["max_output"]
    assert "did you mean claude-haiku-4-5" in yoke.attempt("models", "claude-hiaku-4-5").stderr


TEXT = {"type": "string"}


@pytest.mark.parametrize(
    "schema",
    [
        {"oneOf": [{"type": "object", "properties": {"a": TEXT}}, {"type": "null"}]},
        {
            "type": "object",
            "properties": {"a": {"oneOf": [TEXT, {"type": "integer", "minimum": 1}]}},
        },
        {"type": "array", "items": {"$ref": "#/$defs/a"}, "minItems": 2, "$defs": {"a": TEXT}},
        {
            "type": "object",
            "title": "T",
            "properties": {"a": {**TEXT, "enum": ["x"]}},
            "required": ["a"],
        },
        {"allOf": [{**TEXT, "format": "uuid"}, {**TEXT, "format": "odd", "description": "d"}]},
    ],
)
def test_an_answers_schema_goes_to_claude_as_from_its_sdk(yoke, schema):
    file = yoke.file("schema.json", json.dumps(schema))
    sent = json.loads(
        yoke("llm", "-d", "anthropic/claude-opus-5-5", "--schema", file, "--dry-run", "Hi")
    )
    assert sent["body"]["output_config"]["format"]["schema"] == transform_schema(schema)


def test_a_dry_run_shows_the_request_without_its_key_and_sends_nothing(yoke, serve):
    service = serve(Anthropic, ANSWER)
    llm = ["llm", *service.flags, "--agent", "--config", WEATHER, QUESTION]
    printed = yoke(*llm, "--dry-run")
    assert KEY not in printed and service.requests == []
    yoke(*llm)
    (sent,), shown = service.requests, json.loads(printed)
    assert (shown["url"], shown["body"]) == (service.url + sent.path, service.bodies[0])
    assert shown["headers"] == {
        name: sent.headers[name].replace(KEY, "[key]") for name in shown["headers"]
    }


def test_the_doctor_checks_the_key_the_model_and_a_call(yoke, serve):
    call = Turn(calls=[("get_code", {"name": "yoke"})])
    service = serve(Anthropic, call, Turn("It is 4711."), Turn("I cannot."))

    def check():
        done = yoke.attempt("doctor", *service.flags, "--json")
        return done.returncode, json.loads(done.stdout)

    code, report = check()
    assert (code, report["tool_call"]) == (0, "made, and its result was read")
    code, report = check()
    assert (code, report["tool_call"]) == (1, "failed")
    yoke.env[service.key_variable] = "a-wrong-key"
    code, report = check()
    assert (code, report["key"]) == (1, "failed")
    assert "ANTHROPIC_API_KEY" in report["error"]["hint"]
    service.rejections.clear()


def test_a_new_user_with_a_key_is_asked_once_which_model_to_use(yoke):
    settings = yoke.folder / "config/yoke/yoke.toml"
    settings.parent.mkdir(parents=True)
    settings.write_text("[budget]\nmax_steps = 7  # mine\n")
    yoke.env["ANTHROPIC_API_KEY"] = KEY
    with terminal(yoke, columns=140) as shell:
        shell.enter("yoke")
        shell.wait("Type a number from 1 to 2:")
        shell.enter("")
        shell.wait("Type a number", times=2)
        shell.enter("1")
        shell.wait("tokens · ")
        shell.press("C-d")
        shell.wait_for_end("$")
        shell.enter("yoke")
        shell.wait("tokens · ", times=2)
        assert shell.text().count("Which model") == 1
    assert settings.read_text().startswith('device = "anthropic/claude-')
    assert "max_steps = 7  # mine" in settings.read_text()
