"""Writes the settings file for one τ³ simulation."""

import json
from typing import Any

from tau2.environment.tool import Tool
from tau2.environment.toolkit import TOOL_TYPE_ATTR, ToolType

Json = dict[str, Any]

# τ³ puts these among the model's arguments. In yoke they belong to the table `sampling`.
SAMPLING_KEYS = ("temperature", "top_p", "seed", "reasoning_effort")


def settings_text(device: str, system: str, tools: list[Tool], llm_args: Json) -> str:
    """`llm_args` is the value of --agent-llm-args, whose keys are yoke's settings."""
    settings: Json = {
        "device": device,
        "system": system,
        "autonomy": "alone",
        "on_ask": "deny",
        # The model must see the benchmark's tools, and nothing from the current folder.
        "builtin_tools": [],
        "defer_tools": "never",
        "agents_md": False,
        "discover": False,
        "skills": False,
        **llm_args,
        "tools": {tool.name: declaration(tool) for tool in tools},
    }
    sampling = {key: settings.pop(key) for key in SAMPLING_KEYS if key in settings}
    settings["sampling"] = sampling | settings.get("sampling", {})
    return "\n".join(toml_pairs(settings)) + "\n"


def declaration(tool: Tool) -> Json:
    function = tool.openai_schema["function"]
    kind = getattr(tool._func, TOOL_TYPE_ATTR, None)
    return {
        "description": function["description"],
        "input_schema": function["parameters"],
        "effect": "read" if kind in (ToolType.READ, ToolType.THINK) else "irreversible",
        # A tool needs a command. This one never starts, since τ³ runs the calls.
        "command": ["false"],
    }


def toml_pairs(table: Json) -> list[str]:
    # TOML has no null. In a schema that only loses `"default": null`, which checks nothing.
    present = {key: value for key, value in table.items() if value is not None}
    return [f"{toml_value(key)} = {toml_value(value)}" for key, value in present.items()]


def toml_value(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(toml_pairs(value)) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
