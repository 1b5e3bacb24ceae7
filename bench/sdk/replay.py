#!/usr/bin/env python3
"""Replays the conversations of a tau-bench results file through the Python client.

The recorded replies are the model, and the recorded results are the tools. The tools must get the
recorded calls, and the history must have the recorded results. YOKE_BIN names the binary.
"""

import argparse
import json
import os
import sys
from collections import deque
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "sdk/python/src"))

import yoke

Json = dict[str, Any]


def calls_in(message: Json) -> list[yoke.ScriptedCall]:
    functions = (call["function"] for call in message.get("tool_calls") or [])
    return [yoke.ScriptedCall(one["name"], json.loads(one["arguments"])) for one in functions]


def replay(messages: list[Json]) -> bool:
    replies = [message for message in messages if message["role"] == "assistant"]
    recorded = [call for reply in replies for call in calls_in(reply)]
    results = [message["content"] for message in messages if message["role"] == "tool"]
    unused = deque(results)
    made: list[yoke.ScriptedCall] = []

    def stand_in(name: str) -> yoke.Tool[..., str]:
        def run(**arguments: object) -> str:
            made.append(yoke.ScriptedCall(name, arguments))
            return str(unused.popleft())

        return yoke.tool(run, name=name, input_schema={"additionalProperties": True})

    # A recording ends where its user or a tool did, so the model's last word is added.
    script = yoke.Script(*([reply["content"] or "", *calls_in(reply)] for reply in replies), "End.")
    tools = [stand_in(name) for name in sorted({call.tool for call in recorded})]
    system = messages[0]["content"]
    with yoke.Agent(script, system=system, tools=tools, settings={"autonomy": "alone"}) as agent:
        chat = agent.conversation()
        prompts = (message["content"] for message in messages if message["role"] == "user")
        are_done = [chat.run(prompt).status == "done" for prompt in prompts]
        seen = [event.text for event in chat.history() if isinstance(event, yoke.ToolResult)]
    return all(are_done) and made == recorded and seen == [r or "(no output)" for r in results]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    trials = json.loads(parser.parse_args().file.read_text())
    with TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = folder
        differing = [(t["task_id"], t["trial"]) for t in trials if not replay(t["traj"])]
    calls = sum(len(calls_in(message)) for trial in trials for message in trial["traj"])
    print(f"{len(trials) - len(differing)} of {len(trials)} trials are the same; {calls} calls")
    if differing:
        sys.exit(f"these differ, by task and trial: {differing}")


if __name__ == "__main__":
    main()
