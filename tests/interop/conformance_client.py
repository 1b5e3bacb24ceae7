"""The client that the MCP conformance suite starts: `conformance_client.py YOKE URL`.

It speaks no MCP itself. It does what a user would: writes settings, runs `yoke`, and logs in when
told to. With `--browse URL` it is the browser, which follows redirects on loopback.
"""

import fcntl
import http.client
import json
import os
import shlex
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

from harness import Json, Yoke, scratch

MAX_LOGINS = 3
# A name that the suite compares, and that nobody fetches.
METADATA_URL = "https://conformance-test.local/client-metadata.json"
EXAMPLES: Json = {"string": "text", "number": 2, "integer": 2, "boolean": True}


def browse(url: str) -> None:
    for _ in range(5):
        page = urlsplit(url)
        if page.hostname not in ("localhost", "127.0.0.1"):
            sys.exit(f"{url} is not on loopback")
        connection = http.client.HTTPConnection(page.netloc)
        connection.request("GET", f"{page.path}?{page.query}")
        if not (target := connection.getresponse().getheader("location")):
            return
        url = urljoin(url, target)


def settings(url: str, scenario: str, context: Json) -> str:
    keys = {
        f"oauth.{key}": context[key] for key in ("client_id", "client_secret") if key in context
    }
    keys |= {"url": url, "elicitation": "defaults"}
    if scenario == "auth/basic-cimd":
        keys["oauth.client_metadata_url"] = METADATA_URL
    if scenario.startswith("auth/client-credentials"):
        keys["oauth.client_credentials"] = True
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    return f'autonomy = "alone"\nbuiltin_tools = []\n[mcp.suite]\n{lines}'


class User:
    def __init__(self, yoke: Yoke, config: Path) -> None:
        self.yoke, self.config, self.logins = yoke, config, 0

    def __call__(self, *args: str) -> Any:
        """The JSON that a command prints, after any login that it asks for."""
        while True:
            done = self.yoke.attempt(*args, "--json", "--config", self.config)
            said = done.stdout + done.stderr
            print("yoke", *args, "->", said, file=sys.stderr)
            if "`yoke mcp login suite`" not in said:
                if done.returncode != 0:
                    raise RuntimeError(said)
                return json.loads(done.stdout)
            if self.logins == MAX_LOGINS:
                raise RuntimeError("it still wants a login")
            self.logins += 1
            self.yoke("mcp", "login", "suite", "--config", self.config)

    def call(self, name: str, arguments: Json) -> None:
        self("tools", "call", name, json.dumps(arguments))


def play(user: User, scenario: str, context: Json) -> None:
    schemas = {tool["name"]: tool["input_schema"] for tool in user("tools", "list")}
    if scenario == "json-schema-2020-12-preservation":
        schema = schemas.pop("mcp__suite__json_schema_2020_12_tool")
        (echo,) = schemas
        user.call(echo, {"schema": schema})
    elif "toolCalls" in context:
        for call in context["toolCalls"]:
            user.call(call["name"], call["arguments"])
    else:
        for name, schema in schemas.items():
            kinds = {key: schema["properties"][key]["type"] for key in schema.get("required", [])}
            user.call(name, {key: EXAMPLES[kind] for key, kind in kinds.items()})
    if scenario == "http-standard-headers":
        user("mcp", "resources", "suite", user("mcp", "resources", "suite")[0]["uri"])
        user("mcp", "prompts", "suite", user("mcp", "prompts", "suite")[0]["name"])


def main(binary: str, url: str) -> None:
    scenario = os.environ["MCP_CONFORMANCE_SCENARIO"]
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    with open("turn", "w") as turn, scratch(binary) as yoke:
        # The suite starts all its scenarios at once, in one folder.
        fcntl.flock(turn, fcntl.LOCK_EX)
        yoke.env["BROWSER"] = shlex.join([sys.executable, __file__, "--browse"])
        config = yoke.file("suite.toml", settings(url, scenario, context))
        try:
            play(User(yoke, config), scenario, context)
        except RuntimeError as failure:
            sys.exit(str(failure))


if __name__ == "__main__":
    if sys.argv[1] == "--browse":
        browse(sys.argv[2])
    else:
        main(*sys.argv[1:])
