#!/usr/bin/env python3
"""Prints the model catalogue, from the data of LiteLLM and genai-prices. `make models` runs it.

Usage: refresh_models.py LITELLM_WHEEL
"""

import json
import re
import sys
import zipfile
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from genai_prices.data import providers

Json = dict[str, Any]

TABLE = "litellm/model_prices_and_context_window_backup.json"
# LiteLLM's name for a provider, and yoke's preset. OpenRouter comes from genai-prices.
PRESETS = {
    "anthropic": "anthropic",
    "azure": "azure",
    "bedrock_converse": "bedrock",
    "cerebras": "cerebras",
    "deepinfra": "deepinfra",
    "deepseek": "deepseek",
    "fireworks_ai": "fireworks",
    "gemini": "gemini",
    "groq": "groq",
    "mistral": "mistral",
    "moonshot": "moonshot",
    "openai": "openai",
    "together_ai": "together",
    "vercel_ai_gateway": "vercel",
    "vertex_ai": "vertex",
    "vertex_ai-anthropic_models": "vertex",
    "vertex_ai-language-models": "vertex",
    "xai": "xai",
    "zai": "zai",
}
# Each of yoke's rates, as LiteLLM names it for a token and genai-prices for a million.
RATES = {
    "input": ("input_cost_per_token", "input_mtok"),
    "output": ("output_cost_per_token", "output_mtok"),
    "cached": ("cache_read_input_token_cost", "cache_read_mtok"),
    "cache_write": ("cache_creation_input_token_cost", "cache_write_mtok"),
}
NOT_FOR_AGENTS = re.compile(r"audio|realtime|tts|^ft:|:batch$|container|deep-research|computer-use")


def with_tiers(base: Json, changes: dict[int, Json]) -> Json | None:
    """A price whose tiers each have every rate. `changes` has those that differ from the last."""
    if not {"input", "output"} <= base.keys():
        return None
    tiers: list[Json] = []
    for above, rates in sorted(changes.items()):
        tiers.append({"above": above} | (tiers[-1] if tiers else base) | rates | {"above": above})
    return base | ({"tiers": tiers} if tiers else {})


def litellm_price(entry: Json) -> Json | None:
    base: Json = {}
    changes: dict[int, Json] = {}
    for rate, (field, _) in RATES.items():
        for key, dollars in entry.items():
            if key == field:
                base[rate] = round(dollars * 1e6, 6)
            elif tier := re.fullmatch(rf"{field}_above_(\d+)k_tokens", key):
                changes.setdefault(int(tier[1]) * 1000, {})[rate] = round(dollars * 1e6, 6)
    return with_tiers(base, changes)


def litellm_facts(preset: str, model: str, entry: Json) -> Json:
    facts: Json = {
        "window": entry.get("max_input_tokens"),
        "max_output": entry.get("max_output_tokens"),
        "pictures": entry.get("supports_vision"),
        "efforts": entry.get("reasoning_effort_levels"),
        "price": litellm_price(entry),
    }
    # Only for these does the table's silence mean no. Elsewhere it may be a gap.
    if preset in ("anthropic", "bedrock", "groq", "mistral", "openai"):
        facts["pictures"] = entry.get("supports_vision", False)
        facts["answer_schema"] = entry.get("supports_response_schema", False)
        if not entry.get("supports_reasoning"):
            facts["efforts"] = []
    if preset == "bedrock":
        facts["pictures"] = entry.get("supports_vision")
        facts["answer_schema"] = any(
            entry.get(f"supports_{kind}_structured_output") for kind in ("native", "bedrock_native")
        )
    if preset == "anthropic" and entry.get("supports_reasoning"):
        facts["thinking"] = "adaptive" if entry.get("supports_adaptive_thinking") else "budget"
    if preset == "openai" and entry["mode"] == "responses":
        facts["api"] = "responses"
    if entry.get("supports_sampling_params") is False and "claude" in model:
        facts["refuses"] = ["temperature", "top_p"]
    return facts


def from_litellm(table: dict[str, Json]) -> Iterator[tuple[str, Json]]:
    for key, entry in table.items():
        provider = entry.get("litellm_provider", "")
        preset = PRESETS.get(provider)
        is_chat = entry.get("mode") in ("chat", "responses")
        if not preset or not is_chat or not entry.get("supports_function_calling"):
            continue
        model = key.removeprefix(provider.partition("-")[0] + "/")
        # These name a region's prices, or a short form that only LiteLLM knows.
        is_regional = preset in ("azure", "bedrock") and "/" in model
        is_short_form = preset == "fireworks" and not model.startswith("accounts/")
        if not (is_regional or is_short_form or NOT_FOR_AGENTS.search(model)):
            yield f"{preset}/{model}", litellm_facts(preset, model, entry)


def openrouter_price(prices: Any) -> Json | None:
    base: Json = {}
    changes: dict[int, Json] = {}
    for rate, (_, field) in RATES.items():
        dollars = getattr(prices, field, None)
        if dollars is None:
            continue
        base[rate] = float(getattr(dollars, "base", dollars))
        for tier in getattr(dollars, "tiers", []):
            changes.setdefault(tier.start, {})[rate] = float(tier.price)
    return with_tiers(base, changes)


def from_openrouter() -> Iterator[tuple[str, Json]]:
    provider = next(provider for provider in providers if provider.id == "openrouter")
    for model in provider.models:
        if "/" not in model.id or model.deprecated or NOT_FOR_AGENTS.search(model.id):
            continue
        price = openrouter_price(model.get_prices(datetime.now(UTC)))
        if model.id.endswith(":free"):
            price = {"input": 0, "output": 0}
        if price:
            yield f"openrouter/{model.id}", {"window": model.context_window, "price": price}


def main(wheel: str) -> None:
    with zipfile.ZipFile(wheel) as archive:
        table = json.loads(archive.read(TABLE))
    for device, facts in sorted(dict([*from_litellm(table), *from_openrouter()]).items()):
        known = {name: fact for name, fact in facts.items() if fact is not None}
        print(json.dumps([device, known], separators=(",", ":")))


if __name__ == "__main__":
    main(sys.argv[1])
