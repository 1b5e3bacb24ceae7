#!/usr/bin/env python3
"""The least a harness can do: one bash tool, one connection, no log. Usage: floor.py PROMPT"""

import http.client
import json
import os
import subprocess
import sys
from urllib.parse import urlsplit

SYSTEM = "You are a coding agent. Use the bash tool to do the task, then say what you did."
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "bash",
            "description": "Run a bash command and return its output.",
            "parameters": {
                "type": "object",
                "properties": {"command": {"type": "string"}},
                "required": ["command"],
            },
        },
    }
]


def main(prompt: str) -> str:
    url = urlsplit(os.environ["OPENAI_BASE_URL"])
    connection = http.client.HTTPConnection(url.netloc)
    headers = {
        "Content-Type": "application/json",
        "Authorization": "Bearer " + os.environ["OPENAI_API_KEY"],
    }
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": prompt}]
    while True:
        body = json.dumps({"model": "mock", "messages": messages, "tools": TOOLS})
        connection.request("POST", url.path + "/chat/completions", body.encode(), headers)
        message = json.load(connection.getresponse())["choices"][0]["message"]
        messages.append(message)
        if not message.get("tool_calls"):
            return str(message["content"])
        for call in message["tool_calls"]:
            command = json.loads(call["function"]["arguments"])["command"]
            output = subprocess.run(
                ["bash", "-c", command],
                check=False,
                text=True,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            ).stdout
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})


if __name__ == "__main__":
    print(main(sys.argv[1]))
