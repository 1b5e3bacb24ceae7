"""`yoke serve` as a client in any language sees it."""

import json
import subprocess
import tomllib
from pathlib import Path

import pytest
import yoke
from harness import ROOT
from jsonschema import Draft202012Validator
from shop import Shop, refund

PROTOCOL = json.loads((ROOT / "sdk/protocol.json").read_text())
INITIALIZE = b'{"id":0,"method":"initialize","params":{"protocol":1}}\n'


def check(schema, value):
    Draft202012Validator({"allOf": [schema], "$defs": PROTOCOL["$defs"]}).validate(value)


def test_every_frame_fits_the_published_schema(binary, work):
    tap = work / "tap"
    tap.write_text(f"#!/bin/sh\ntee ../sent | '{binary}' serve | tee ../received\n")
    tap.chmod(0o755)
    shop = Shop()
    replies = (yoke.call("write", path="a", content=""), refund(250), yoke.call("stall"), "Done.")
    options = {
        "binary": tap,
        "builtin_tools": ["write"],
        "hooks": [yoke.Hook("PreToolUse", lambda _: yoke.HookOutput(context="Noted."))],
        "approver": lambda _: None,
        "settings": {"tool_timeout": 2},
    }
    with shop.agent(*replies, **options) as agent, agent.conversation() as chat:
        list(chat.stream("Go."))
        chat.approve()
        chat.steer("Hurry.")
        chat.cancel()
        chat.run()
        for request in (chat.state, chat.history, chat.fork, chat.undo):
            request()
    shop.released.set()
    sent, received = (
        [json.loads(line) for line in Path("..", name).read_text().splitlines()]
        for name in ("sent", "received")
    )
    used = set()
    for requests, responses, table in [(sent, received, "methods"), (received, sent, "callbacks")]:
        answers = {frame["id"]: frame for frame in responses if "method" not in frame}
        for frame in (frame for frame in requests if "method" in frame):
            method = PROTOCOL[table if "id" in frame else "notifications"][frame["method"]]
            check(method["params"], frame["params"])
            if frame.get("id") in answers:
                check(method["result"], answers[frame["id"]]["result"])
            used.add(frame["method"])
    assert used == {*PROTOCOL["methods"], *PROTOCOL["callbacks"], *PROTOCOL["notifications"]}


@pytest.mark.parametrize(
    ("line", "answered_id", "number", "complaint"),
    [
        (b"hello", None, -32700, "not a JSON-RPC"),
        (b'[1,"status"]', None, -32700, "not a JSON-RPC"),
        (b'{"id":1,"method":"\xff"}', None, -32700, "not a JSON-RPC"),
        (b"a" * (65 << 20), None, -32700, "64 MiB"),
        (b'{"id":"a","method":"walk"}', "a", -32601, "no method `walk`"),
        (b'{"id":1,"method":"run"}', 1, -32602, "missing field `transcript`"),
        (b'{"id":1,"method":"run","params":{"promt":1}}', 1, -32602, "unknown field `promt`"),
        (b'{"id":1,"method":"steer","params":{"text":"\\ud800"}}', 1, -32602, "bad parameters"),
        (b'{"id":1,"method":"initialize","params":{"protocol":1}}', 1, -32602, "set up already"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_frame_is_refused_and_the_next_is_served(
    binary, line, answered_id, number, complaint
):
    status = b'{"id":9,"method":"status","params":{"transcript":"t.jsonl"}}\r\n'
    frames = INITIALIZE + line + b"\n\n" + status
    output = subprocess.check_output([binary, "serve"], input=frames, timeout=60)
    _, refusal, served = map(json.loads, output.splitlines())
    assert (refusal["id"], refusal["error"]["code"]) == (answered_id, number)
    assert complaint in refusal["error"]["message"]
    check(PROTOCOL["errorData"], refusal["error"]["data"])
    assert (served["id"], served["result"]["status"]) == (9, "stopped")


def test_the_packages_have_the_version_of_the_binary(command):
    python = tomllib.loads((ROOT / "sdk/python/pyproject.toml").read_text())["project"]
    typescript = json.loads((ROOT / "sdk/typescript/package.json").read_text())
    assert python["version"] == typescript["version"] == command("--version").stdout.split()[1]
