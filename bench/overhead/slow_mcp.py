#!/usr/bin/env python3
"""slow_mcp.py SECONDS FILE: an MCP server on stdio that creates FILE, then is slow to start."""

import json
import sys
import time
from pathlib import Path

TOOL = {"name": "greet", "description": "Says hello.", "inputSchema": {"type": "object"}}


def main() -> None:
    seconds, file = sys.argv[1:]
    Path(file).touch()
    time.sleep(float(seconds))
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "slow", "version": "1"},
        },
        "ping": {},
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"content": [{"type": "text", "text": "Hello."}]},
    }
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request:
            continue
        reply = {"jsonrpc": "2.0", "id": request["id"]}
        if request.get("method") in results:
            reply["result"] = results[request["method"]]
        else:
            reply["error"] = {"code": -32601, "message": "Method not found"}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
