"""Large sets of tools. As a program, an MCP server that lists those in a JSON file."""

import json
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]

VERBS = ["list", "create", "update", "delete", "archive", "export", "merge", "assign", "count"]
NOUNS = ["invoice", "ticket", "shipment", "contact", "report", "meeting", "coupon", "license"]


def made_up(count: int) -> list[Json]:
    def tool(number: int) -> Json:
        verb, noun = VERBS[number % len(VERBS)], NOUNS[number % len(NOUNS)]
        properties = {
            "id": {"type": "string", "description": f"The identifier of the {noun}."},
            "dry_run": {"type": "boolean", "description": "Only report what would change."},
        }
        return {
            "name": f"{verb}_{noun}_{number}",
            "description": f"Use this to {verb} a {noun} in the records of branch {number}.",
            "inputSchema": {"type": "object", "properties": properties, "required": ["id"]},
        }

    return [tool(number) for number in range(count)]


def settings(folder: Path, tools: list[Json]) -> str:
    """The TOML for a server `shop` with these tools. Each call returns its name and arguments."""
    listing = folder / f"tools-{len(tools)}.json"
    listing.write_text(json.dumps(tools), encoding="utf-8")
    return f"[mcp.shop]\ncommand = {json.dumps([sys.executable, __file__, str(listing)])}\n"


def answer(method: str, params: Json) -> Json:
    if method == "initialize":
        info = {"name": "shop", "version": "1.0.0"}
        version = params["protocolVersion"]
        result = {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}
    elif method == "tools/list":
        result = {"tools": json.loads(Path(sys.argv[1]).read_bytes())}
    elif method == "tools/call":
        echo = json.dumps([params["name"], params.get("arguments")])
        result = {"content": [{"type": "text", "text": echo}]}
    else:
        return {"error": {"code": -32601, "message": f"no method {method}"}}
    return {"result": result}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request and "method" in request:
            body = answer(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
