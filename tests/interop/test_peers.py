"""What yoke sends to each model, beside what Pydantic AI and pi-ai send for the same conversation.

Each difference must be in peers/differences.toml with its reason, and each entry there must occur.
"""

import tomllib
from fnmatch import fnmatchcase

import peers
import pytest
from harness import scratch
from peers.comparison import differences

MODELS = [
    "responses/gpt-5.4",
    "responses/gpt-5.6-sol",
    "responses/gpt-6-astra",
    "responses/gpt-6.2-sol",
    "anthropic/claude-haiku-4-5",
    "anthropic/claude-opus-4-5",
    "anthropic/claude-sonnet-4-6",
    "anthropic/claude-sonnet-5-5",
    "anthropic/claude-opus-5-5",
    "gemini/gemini-2.5-flash",
    "gemini/gemini-2.5-pro",
    "gemini/gemini-3.1-pro-preview",
    "gemini/gemini-3.8-flash",
    "openrouter/anthropic/claude-opus-5.5",
    "openrouter/google/gemini-3.1-pro-preview",
    "openrouter/openai/gpt-5.6-sol",
    "deepseek/deepseek-flash",
    "deepseek/deepseek-v4-pro",
    "moonshot/kimi-k2.6",
    "moonshot/kimi-k3",
    "groq/openai/gpt-oss-120b",
    "mistral/mistral-medium-latest",
    "bedrock/us.amazon.nova-pro-v1:0",
    "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0",
    "bedrock/us.anthropic.claude-opus-5-5",
]
KNOWN = tomllib.loads((peers.HERE / "differences.toml").read_text())["difference"]


@pytest.fixture(scope="module")
def found(binary):
    """For each model, its differences as `PEER CONVERSATION FIELD: OURS -> THEIRS`."""
    found = {device: [] for device in MODELS}
    for device in MODELS:
        for conversation in peers.SCRIPTS:
            with scratch(binary) as yoke:
                ours = peers.through_yoke(yoke, device, conversation)
            for peer, through in [("pydantic", peers.through_pydantic), ("pi", peers.through_pi)]:
                lines = differences(ours, through(device, conversation))
                found[device] += [f"{peer} {conversation} {line}" for line in lines]
    return found


def matches(pattern, device, line):
    return fnmatchcase(f"{device} {line}", pattern.replace("[", "[[]"))


@pytest.mark.parametrize("device", MODELS)
def test_each_difference_has_its_reason(found, device):
    patterns = [pattern for entry in KNOWN for pattern in entry["lines"]]
    unexplained = [
        line for line in found[device] if not any(matches(p, device, line) for p in patterns)
    ]
    assert not unexplained, "\n".join(unexplained)


def test_each_reason_is_still_needed(found):
    lines = [(device, line) for device in MODELS for line in found[device]]
    patterns = [pattern for entry in KNOWN for pattern in entry["lines"]]
    assert [p for p in patterns if not any(matches(p, *line) for line in lines)] == []
    assert all(entry["why"] and entry["source"] for entry in KNOWN)
