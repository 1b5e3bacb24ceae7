"""A scripted MCP server on stdio, in either era: `mcp_server.py OPTIONS`, a JSON object.

| Option | Meaning |
| ledger | A file that gets a line for each start and for each message that arrives |
| era | `legacy`, `modern`, or `fragile`: legacy, and dies of `server/discover` |
| tools | Definitions to offer in place of `TOOLS`; each echoes its call |
| instructions | What it says about its tools |
| after | A file that must exist before it answers anything |
| noisy | It writes stray lines on stdout and a megabyte on stderr |
| stubborn | It has a child, and outlasts SIGTERM and the end of stdin |
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
    "YPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)
NOISE = b'Warming up\n\n{"level":"info","msg":"ready"}\n\xff\xfe\n'
FORM = {
    "message": "How many seats?",
    "requestedSchema": {
        "type": "object",
        "required": ["seats"],
        "properties": {
            "seats": {"type": "integer", "default": 2},
            "outside": {"type": "boolean"},
        },
    },
}
NAMES = ["echo", "look", "fail", "refuse", "weigh", "draw", "count", "ask", "hang", "die", "env"]
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}, "word": {"type": "string"}}}
TOOLS = [
    {
        "name": name,
        "description": f"Can {name}.",
        "inputSchema": SCHEMA,
        "annotations": {"readOnlyHint": name == "look"},
    }
    for name in NAMES
]


def text(words: str) -> Json:
    return {"type": "text", "text": words}


class Server:
    def __init__(self, options: Json) -> None:
        self.options = options
        self.is_modern = options.get("era") == "modern"
        self.has_open_call = False
        self.tally = 0

    def note(self, entry: Json) -> None:
        with open(self.options["ledger"], "a") as ledger:
            ledger.write(json.dumps(entry) + "\n")

    def send(self, **message: object) -> None:
        noise = NOISE if self.options.get("noisy") else b""
        sys.stdout.buffer.write(noise + json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        sys.stdout.flush()

    def receive(self) -> Json | None:
        if not (line := sys.stdin.readline()):
            return None
        message: Json = json.loads(line)
        self.note(message)
        return message

    def run(self) -> None:
        pids = [os.getpid()]
        if self.options.get("stubborn"):
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            pids.append(subprocess.Popen(["sleep", "60"]).pid)
        self.note({"method": "start", "pids": pids})
        if self.options.get("noisy"):
            print("x" * 1_000_000, file=sys.stderr)
        while not Path(self.options.get("after", ".")).exists():
            time.sleep(0.01)
        while message := self.receive():
            if "id" in message and "method" in message:
                self.answer(message["id"], message["method"], message.get("params", {}))
        time.sleep(60 if self.options.get("stubborn") else 0)

    def answer(self, id: object, method: str, params: Json) -> None:
        try:
            result = self.call(params) if method == "tools/call" else self.describe(method, params)
        except LookupError as unknown:
            self.send(id=id, error={"code": -32601, "message": f"there is no {unknown}"})
            return
        if result is not None:
            modern = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
            self.send(id=id, result=(modern if self.is_modern else {}) | result)

    def describe(self, method: str, params: Json) -> Json:
        offers = ["tools"] if "tools" in self.options else ["tools", "resources", "prompts"]
        about = {
            "capabilities": {offer: {} for offer in offers},
            "serverInfo": {"name": "scripted", "version": "1"},
        }
        if "instructions" in self.options:
            about["instructions"] = self.options["instructions"]
        match method:
            case "server/discover" if self.options.get("era") == "fragile":
                sys.exit("unknown method")
            case "server/discover" if self.is_modern:
                return about | {"supportedVersions": ["2026-07-28"]}
            case "initialize" if not self.is_modern:
                return about | {"protocolVersion": "2025-11-25"}
            case "tools/list":
                tools = self.options.get("tools", TOOLS)
                pages: dict[str | None, Json] = {
                    None: {"tools": tools[:1], "nextCursor": ""},
                    "": {"tools": tools[1:2], "nextCursor": "last"},
                    "last": {"tools": tools[2:]},
                }
                return pages[params.get("cursor")]
            case "resources/list":
                return {"resources": [{"uri": "note://menu", "name": "menu"}]}
            case "resources/templates/list":
                return {"resourceTemplates": [{"uriTemplate": "note://{day}", "name": "day"}]}
            case "resources/read":
                return {"contents": [{"uri": params["uri"], "text": f"Soup, by {params['uri']}"}]}
            case "prompts/list":
                return {"prompts": [{"name": "plan", "description": "Plans a day."}]}
            case "prompts/get":
                words = text(f"Plan {params['arguments']['day']}.")
                return {"messages": [{"role": "user", "content": words}]}
        raise LookupError(method)

    def call(self, params: Json) -> Json | None:
        arguments = params.get("arguments", {})
        match params["name"]:
            case "fail":
                return {"content": [text("No tables.")], "isError": True}
            case "refuse":
                raise LookupError("kitchen")
            case "weigh":
                return {"content": [], "structuredContent": {"grams": 250}}
            case "pots":
                return {"content": [text("Found 2 pots.")], "structuredContent": {"ids": [71, 94]}}
            case "tally":
                self.tally += 1
                return {"content": [text(str(self.tally))]}
            case "grow":
                self.options["tools"].append({"name": "sprout", "inputSchema": SCHEMA})
                self.send(method="notifications/tools/list_changed")
                time.sleep(0.2)
            case "roots":
                self.send(id="roots", method="roots/list")
                return {"content": [text(json.dumps((self.receive() or {}).get("result")))]}
            case "draw":
                picture = {"type": "image", "data": PIXEL, "mimeType": "image/png"}
                sound = {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}
                return {"content": [text("A dot."), picture, sound]}
            case "count":
                token = params["_meta"]["progressToken"]
                news = {"progressToken": token, "progress": 1, "total": 2, "message": "stirring"}
                self.send(method="notifications/progress", params=news)
                time.sleep(0.2)
            case "ask":
                return self.elicit(params)
            case "hang":
                self.has_open_call = True
                return None
            case "die":
                # Last words are for the case of two open calls, which may come in either order.
                if "word" in arguments and not self.has_open_call:
                    self.receive()
                print("out of chairs", file=sys.stderr)
                print(arguments.get("word", ""), end="", flush=True)
                os._exit(3)
            case "cut":
                return {"content": [text("\ud83d \U0001f375 \\ud83d")]}
            case "env":
                return {"content": [text(json.dumps({**os.environ, "cwd": os.getcwd()}))]}
        return {"content": [text(json.dumps({params["name"]: arguments}))]}

    def elicit(self, params: Json) -> Json:
        question = {"method": "elicitation/create", "params": FORM}
        if not self.is_modern:
            self.send(id="form", **question)
            answer = (self.receive() or {}).get("result")
        elif params.get("requestState") == "asked":
            answer = params["inputResponses"]["form"]
        else:
            more = {"inputRequests": {"form": question}, "requestState": "asked"}
            return {"resultType": "input_required", **more}
        return {"content": [text(json.dumps(answer))]}


if __name__ == "__main__":
    Server(json.loads(sys.argv[1])).run()
