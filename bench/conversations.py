#!/usr/bin/env python3
"""Round-trips the conversations of a tau-bench results file, and sends each to every driver.

It needs the packages in tests/interop/requirements.txt.
"""

import argparse
import json
import sys
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/interop"))

from harness import Json, Yoke, jsonl, message, scratch, text
from services import DRIVERS, KEY, Service, Turn, objects_in


def meaning(messages: Sequence[Json]) -> list[tuple[object, ...]]:
    """What was said, called and returned. A result names its call by position, as ids may change."""
    facts: list[tuple[object, ...]] = []
    unanswered: dict[str, deque[int]] = {}
    for turn in messages:
        said = turn.get("content") or ""
        if turn["role"] == "tool":
            calls = unanswered.get(turn["tool_call_id"])
            facts.append(("result", calls.popleft() if calls else None, said))
        elif said:
            facts.append((turn["role"], said))
        for call in turn.get("tool_calls") or []:
            unanswered.setdefault(call["id"], deque()).append(len(facts))
            function = call["function"]
            facts.append(("call", function["name"], json.loads(function["arguments"])))
    return facts


def convert(yoke: Yoke, transcript: str, form: str) -> str:
    exported: str = yoke("codec", "export", "--to", form, stdin=transcript)
    return exported


def send(yoke: Yoke, service: Service, transcript: str, original: Sequence[Json]) -> str | None:
    """What is wrong with the request that a driver makes of a conversation."""
    names = {c["function"]["name"] for turn in original for c in turn.get("tool_calls") or []}
    offered = [{"name": name, "input_schema": {"type": "object"}} for name in sorted(names)]
    tools = yoke.file("tools.json", json.dumps(offered))
    if original[-1]["role"] == "assistant":
        transcript += jsonl([message("user", text("Go on."))])
    service.script = deque([Turn("Noted.")])
    service.requests.clear()
    service.rejections.clear()
    flags = [*service.flags, "--tools", tools, "--input-format", "typed"]
    done = yoke.attempt("llm", *flags, stdin=transcript)
    if service.rejections or done.returncode != 0:
        return f"{service.rejections} {done.stderr}"
    values = (value for node in objects_in(service.bodies[0]) for value in node.values())
    sent = "\n".join(value for value in values if isinstance(value, str))
    for turn in original:
        if (turn.get("content") or "").strip() not in sent:
            return f"the request lacks {turn['content'][:80]!r}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("file", type=Path, help="a JSON array of objects with `traj`")
    parser.add_argument("--limit", type=int, help="take only the first conversations")
    args = parser.parse_args()
    conversations = [entry["traj"] for entry in json.loads(args.file.read_bytes())][: args.limit]
    passed: Counter[str] = Counter()
    with scratch(args.binary) as yoke, ExitStack() as stack:
        services = [kind() for kind in DRIVERS]
        for service in services:
            stack.enter_context(service.running())
            yoke.env[service.key_variable] = KEY
        for number, original in enumerate(conversations):
            direct = yoke("codec", "import", "--from", "openai", stdin=json.dumps(original))
            anthropic = convert(yoke, direct, "anthropic")
            detour = yoke("codec", "import", "--from", "anthropic", stdin=anthropic)
            faults: dict[str, str | None] = {}
            for name, transcript in (("round trip", direct), ("via anthropic", detour)):
                is_same = meaning(json.loads(convert(yoke, transcript, "openai"))) == meaning(
                    original
                )
                faults[name] = None if is_same else "the meaning changed"
            for service in services:
                faults[f"sent to {service.driver}"] = send(yoke, service, direct, original)
            for name, fault in faults.items():
                passed[name] += fault is None
                if fault:
                    print(f"conversation {number}, {name}: {fault}", file=sys.stderr)
    calls = sum(len(turn.get("tool_calls") or []) for turns in conversations for turn in turns)
    print(f"{len(conversations)} conversations, {calls} calls")
    for name, count in passed.items():
        print(f"{name:22}{count:5} of {len(conversations)}")
    return int(set(passed.values()) != {len(conversations)})


if __name__ == "__main__":
    sys.exit(main())
