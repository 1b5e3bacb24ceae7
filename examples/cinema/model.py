#!/usr/bin/env python3
"""A program as the model: it reads the conversation, and decides from the last result."""

import json
import sys
from typing import Any

Json = dict[str, Any]


def call(name: str, **arguments: object) -> Json:
    return {"functionCall": {"id": name, "name": name, "argumentsJson": json.dumps(arguments)}}


def decide(results: list[Json]) -> Json:
    if not results:
        return call("find_showtimes", date="today")
    texts = [result["content"][0]["text"]["text"] for result in results]
    showtime = next(time for time, show in json.loads(texts[0]).items() if show["seats"] >= 2)
    if len(results) == 1:
        return call("buy_tickets", showtime=showtime, quantity=20)  # the slip that limits are for
    if results[-1].get("isError"):
        return call("buy_tickets", showtime=showtime, quantity=2)
    return {"text": {"text": f"Bought: {texts[-1]}"}}


parts = [part for line in sys.stdin for part in json.loads(line)["content"]]
reply = decide([part["functionResult"] for part in parts if "functionResult" in part])
print(json.dumps({"role": "CHAT_ROLE_ASSISTANT", "content": [reply]}))
