"""The same conversations through yoke and two other clients, to a recorder on loopback."""

import json
import os
import subprocess
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from bedrock_service import Bedrock
from harness import jsonl, message, result, serving, sse, text
from services import KEY, Anthropic, DeepSeek, Gemini, Groq, Mistral, OpenRouter, Responses, Turn

from peers import pydantic_client

HERE = Path(__file__).parent
SHARED = json.loads((HERE / "conversations.json").read_text())
CALLS = [("get_weather", {"city": "Oslo"}), ("get_weather", {"city": "Lima"})]
SCRIPTS = {
    "work": [
        Turn(calls=CALLS, thought="I need both."),
        Turn("Cloudy in both.", thought="That is all."),
        Turn("The same."),
    ],
    "answer": [Turn('{"celsius": 15}')],
}


class Moonshot(DeepSeek):
    driver = "moonshot"
    key_variable = "MOONSHOT_API_KEY"

    def call_id(self, index):
        return f"functions.get_weather:{index}"


class ThinkingMistral(Mistral):
    def thinking(self, turn):
        thinking = [{"type": "text", "text": turn.thought}]
        return [{"content": [{"type": "thinking", "thinking": thinking}]}]

    def stream(self, turn, body):
        """Mistral sends each call whole."""
        calls = [
            {
                "id": self.call_id(n),
                "index": n,
                "function": {"name": name, "arguments": json.dumps(args)},
            }
            for n, (name, args) in enumerate(turn.calls)
        ]
        deltas = [*self.thinking(turn), {"content": turn.text, "tool_calls": calls}]
        choices = [{"delta": delta, "finish_reason": None} for delta in deltas]
        choices[-1]["finish_reason"] = "tool_calls" if calls else "stop"
        return sse(self.chunk(choices=[{"index": 0, **choice}]) for choice in choices)


class SteadyAnthropic(Anthropic):
    """Its signatures do not depend on the request, so that they are the same for each client."""

    @staticmethod
    def prefix(body, turns):
        return []


# For each of yoke's presets: the stand-in, and pi-ai's name for the provider.
PROVIDERS = {
    "responses": (Responses, "openai"),
    "anthropic": (SteadyAnthropic, "anthropic"),
    "gemini": (Gemini, "google"),
    "openrouter": (OpenRouter, "openrouter"),
    "deepseek": (DeepSeek, "deepseek"),
    "moonshot": (Moonshot, "moonshotai"),
    "groq": (Groq, "groq"),
    "mistral": (ThinkingMistral, "mistral"),
    "bedrock": (Bedrock, "amazon-bedrock"),
}


@contextmanager
def recorder(device, conversation):
    """Plays the conversation's replies to whatever is sent."""
    service = PROVIDERS[device.split("/")[0]][0]()
    for turn in SCRIPTS[conversation]:
        service.script.append(replace(turn, thought="") if "nova" in device else turn)

    def answer(request):
        service.requests.append(request)
        return service.stream(service.script.popleft(), json.loads(request.body))

    with serving(answer) as origin:
        service.url = origin + service.base_path
        yield service
    assert not service.script


def through_pydantic(device, conversation):
    with recorder(device, conversation) as service:
        pydantic_client.converse(*device.split("/", 1), service.url, conversation, SHARED)
    return service.requests[-1]


def through_pi(device, conversation):
    preset, model = device.split("/", 1)
    env = {
        "PATH": os.environ["PATH"],
        "NODE_NO_WARNINGS": "1",
        "AWS_BEDROCK_FORCE_HTTP1": "1",
        "AWS_BEARER_TOKEN_BEDROCK": KEY,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with recorder(device, conversation) as service:
        urls = {"gemini": f"{service.url}/v1beta", "mistral": service.url.removesuffix("/v1")}
        words = [PROVIDERS[preset][1], model, urls.get(preset, service.url), conversation]
        subprocess.run(["node", HERE / "pi_client.mjs", *words], env=env, check=True, timeout=60)
    return service.requests[-1]


def through_yoke(yoke, device, conversation):
    script = SHARED[conversation]
    history = []
    with recorder(device, conversation) as service:
        yoke.env |= {service.key_variable: KEY, "AWS_REGION": "us-east-1"}
        llm = ["llm", "-d", device, "--base-url", service.url, "--input-format", "typed"]
        llm += ["--system", SHARED["system"]]
        llm += ["--output-format", "typed", "--reasoning-effort", script["effort"]]

        def reply(*parts):
            history.append(message("user", *parts))
            events = yoke(*llm, stdin=jsonl(history))
            history.append(json.loads(yoke("codec", "fold", stdin=events)))
            return [p["functionCall"] for p in history[-1]["content"] if "functionCall" in p]

        if conversation == "work":
            llm += ["--tools", yoke.file("tools.json", json.dumps([script["tool"]]))]
            picture = {"image": {"mimeType": "image/png", "data": SHARED["picture"]}}
            calls = reply(text(script["prompts"][0]), picture)
            reply(*(result(call["id"], script["result"]) for call in calls))
            reply(text(script["prompts"][1]))
        else:
            llm += ["--schema", yoke.file("schema.json", json.dumps(script["schema"]))]
            llm += ["--temperature", script["temperature"]]
            reply(text(script["prompt"]))
    return service.requests[-1]
