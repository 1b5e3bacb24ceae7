#!/usr/bin/env python3
"""An MCP server on stdio, for a made-up repository with 47 open pull requests."""

import argparse
import hashlib
import json
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from typing import Any

Json = dict[str, Any]

API = "https://api.example.com/repos/example/shop"
WEB = "https://example.com/example/shop"
LOGINS = [f"developer-{number}" for number in range(1, 11)]
CHANGES = ["Cache", "Validate", "Paginate", "Retry", "Document", "Simplify"]
AREAS = ["orders", "invoices", "sessions", "refunds", "webhooks", "exports", "prices", "uploads"]


def sha(*seed: object) -> str:
    return hashlib.sha1(repr(seed).encode(), usedforsecurity=False).hexdigest()


def below(limit: int, *seed: object) -> int:
    """A number that looks random, and is the same on every run."""
    return int(sha(*seed), 16) % limit


def date(hours: int) -> str:
    return f"{datetime(2025, 3, 1, tzinfo=UTC) + timedelta(hours=hours):%Y-%m-%dT%H:%M:%SZ}"


def user(login: str) -> Json:
    return {
        "login": login,
        "id": 1000 + LOGINS.index(login),
        "type": "User",
        "html_url": f"https://example.com/{login}",
        "avatar_url": f"https://avatars.example.com/{login}?v=4",
    }


def pull_request(number: int) -> Json:
    change, area = CHANGES[number // len(AREAS) % len(CHANGES)], AREAS[number % len(AREAS)]
    branch = f"{change.lower()}-{area}"
    return {
        "number": number,
        "node_id": f"PR_{sha('node', number)[:16]}",
        "title": f"{change} {area}",
        "state": "open",
        "draft": number % 9 == 0,
        "body": (
            f"## Why\n\nThe code for {area} has caused {2 + number % 5} reports this month.\n\n"
            f"## Testing\n\n- [x] Unit tests in `tests/{area}`\n- [ ] A run on staging\n"
        ),
        "author": user(LOGINS[number % len(LOGINS)]),
        "requested_reviewers": [user(LOGINS[(number + 3) % len(LOGINS)])],
        "labels": [{"name": area, "color": sha(area)[:6]}],
        "head": {"ref": branch, "sha": sha("head", number)},
        "base": {"ref": "main", "sha": sha("base", number // 6)},
        "additions": 5 + below(450, "additions", number),
        "deletions": below(200, "deletions", number),
        "changed_files": 1 + below(20, "files", number),
        "comments": below(12, "comments", number),
        "created_at": date(7 * number),
        "updated_at": date(7 * number + 30),
        "url": f"{API}/pulls/{number}",
        "html_url": f"{WEB}/pull/{number}",
        "diff_url": f"{WEB}/pull/{number}.diff",
    }


def commit(login: str, place: int) -> Json:
    name = sha(login, place)
    return {
        "sha": name,
        "message": f"{CHANGES[below(len(CHANGES), name)]} {AREAS[place % len(AREAS)]}",
        "author": user(login),
        "date": date(below(900, name)),
        "parents": [{"sha": sha(login, place - 1)}],
        "html_url": f"{WEB}/commit/{name}",
    }


def list_pull_requests(state: str = "open") -> list[Json]:
    return [] if state == "closed" else [pull_request(number) for number in range(101, 148)]


def list_commits(author: str) -> list[Json]:
    count = 3 + LOGINS.index(author) if author in LOGINS else 0
    return [commit(author, place) for place in range(count)]


def schema_of(value: object) -> Json:
    if isinstance(value, dict):
        properties = {key: schema_of(item) for key, item in value.items()}
        return {"type": "object", "properties": properties, "required": list(value)}
    if isinstance(value, list):
        return {"type": "array", "items": schema_of(value[0])}
    return {"type": {str: "string", int: "integer", bool: "boolean"}[type(value)]}


def listing(typed: bool) -> list[Json]:
    state = {"type": "string", "enum": ["open", "closed", "all"]}
    author = {"type": "string", "description": "The author's login."}
    tools: list[Json] = [
        {
            "name": "list_pull_requests",
            "description": "Lists the repository's pull requests.",
            "inputSchema": {"type": "object", "properties": {"state": state}},
            "outputSchema": schema_of(list_pull_requests()),
        },
        {
            "name": "list_commits",
            "description": "Lists the commits of one author.",
            "inputSchema": {
                "type": "object",
                "properties": {"author": author},
                "required": ["author"],
            },
            "outputSchema": schema_of(list_commits(LOGINS[0])),
        },
    ]
    for tool in tools:
        tool["annotations"] = {"readOnlyHint": True}
        if not typed:
            del tool["outputSchema"]
    return tools


def answer(method: str, params: Json, options: argparse.Namespace) -> Json:
    if method == "initialize":
        info = {"name": "github", "version": "1.0.0"}
        version = params["protocolVersion"]
        result = {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}
    elif method == "tools/list":
        result = {"tools": listing(options.typed)}
    elif method == "tools/call":
        time.sleep(options.delay)
        tool = list_commits if params["name"] == "list_commits" else list_pull_requests
        data = tool(**params.get("arguments", {}))
        result = {"content": [{"type": "text", "text": json.dumps(data, separators=(",", ":"))}]}
        if options.typed:
            result["structuredContent"] = data
    else:
        return {"error": {"code": -32601, "message": f"no method {method}"}}
    return {"result": result}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--delay", type=float, default=0, help="seconds that each call takes")
    parser.add_argument("--typed", action="store_true", help="declare output schemas")
    options, writing = parser.parse_args(), threading.Lock()

    def reply(request: Json) -> None:
        body = answer(request["method"], request.get("params", {}), options)
        with writing:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)

    for request in map(json.loads, sys.stdin):
        if "id" in request and "method" in request:
            threading.Thread(target=reply, args=(request,)).start()


if __name__ == "__main__":
    main()
