"""Spans as they end, from every wiring; and exports after a change of settings."""

import json
import subprocess

import pytest
from harness import ROOT, Reply, serving
from scripted import eventually, fixture, on_path, started, use
from test_acp import editing

TRACE, CALLER = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
NAMES = ["chat", "chat", "execute_tool", "invoke_agent"]


@pytest.fixture
def spans(yoke):
    received = []

    def collect(request):
        received.extend(json.loads(request.body)["resourceSpans"][0]["scopeSpans"][0]["spans"])
        return Reply(b"{}")

    with serving(collect) as url:
        yoke.env |= {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "TRACEPARENT": f"00-{TRACE}-{CALLER}-01"}
        yield received


def kinds(spans):
    return sorted(span["name"].split()[0] for span in spans)


def test_a_span_is_sent_when_it_ends_and_not_at_exit(yoke, spans):
    device = fixture(yoke, use("bash", command="while [ ! -e go ]; do sleep 0.05; done"), "Done.")
    with started(yoke, yoke.binary, "run", "-d", device, "Go.") as run:
        eventually(lambda: kinds(spans) == ["chat"], lambda: spans)
        (yoke.work / "go").touch()
        run.wait()
    assert kinds(spans) == NAMES


@pytest.mark.parametrize("wiring", ["run", "chat", "eval", "acp", "shell loop"])
def test_every_wiring_sends_each_span_once_under_the_callers_trace(yoke, spans, wiring):
    yoke.env["YOKE_DEVICE"] = fixture(yoke, use("read", path="."), "Done.")
    if wiring == "eval":
        yoke("eval", yoke.file("data.csv", "prompt,answer\nGo.,Done"))
    elif wiring == "acp":
        with editing(yoke) as editor:
            editor.prompt(editor.new())
    elif wiring == "shell loop":
        on_path(yoke)
        loop = (
            (ROOT / "README.md").read_text().partition("```sh\nyoke codec")[2].partition("```")[0]
        )
        subprocess.run(
            ["sh", "-c", f"yoke codec{loop}", "sh", "Go."], cwd=yoke.work, env=yoke.env, check=True
        )
    else:
        yoke(wiring, "Go.")
    assert kinds(spans) == NAMES and {span["traceId"] for span in spans} == {TRACE}
    [turn] = (span for span in spans if span["parentSpanId"] == CALLER)
    assert [span["parentSpanId"] for span in spans].count(turn["spanId"]) == 3


def test_each_turn_is_exported_under_its_own_system_text_and_tools(yoke):
    flags = ("-d", fixture(yoke, "One.", "Two."), "--transcript", "../t")
    yoke("run", *flags, "--system", "Be kind.", "-c", 'builtin_tools=["read"]', "First.")
    yoke("run", *flags, "--system", "Be brief.", "-c", 'builtin_tools=["bash"]', "Second.")

    def texts(messages):
        return [message["content"] for message in messages]

    whole = json.loads(yoke("codec", "export", "--to", "openai", "../t"))
    assert texts(whole) == ["Be kind.", "First.", "One.", "Be brief.", "Second.", "Two."]
    parts = map(
        json.loads, yoke("codec", "export", "--to", "openai", "--tools", "../t").splitlines()
    )
    assert [(texts(part["messages"]), part["tools"][0]["function"]["name"]) for part in parts] == [
        (["Be kind.", "First.", "One."], "read"),
        (["Be brief.", "First.", "One.", "Second.", "Two."], "bash"),
    ]


def test_a_trajectory_has_each_step_with_its_results(yoke):
    yoke("run", "-d", fixture(yoke, use("bash", command="echo hi"), "Done."), "Go.")
    steps = json.loads(yoke("codec", "export", "--to", "atif"))["steps"]
    assert [(step["step_id"], step["source"]) for step in steps] == [
        (1, "system"),
        (2, "user"),
        (3, "agent"),
        (4, "agent"),
    ]
    [call], [result] = steps[2]["tool_calls"], steps[2]["observation"]["results"]
    assert (call["tool_call_id"], "hi") == (result["source_call_id"], result["content"].strip())
