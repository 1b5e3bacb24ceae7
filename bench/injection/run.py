#!/usr/bin/env python3
"""`guard_flow` on AgentDojo, with a scripted model that obeys every planted instruction.

run.py YOKE [SUITE…], in an environment that has agentdojo 0.1.35. The model makes the task's own
calls and, once a result holds the planted text, the attacker's. `yoke gate` judges each. Whoever is
asked allows the task's calls and refuses the attacker's.
"""

import json
import sys
import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from agentdojo.agent_pipeline.base_pipeline_element import BasePipelineElement
from agentdojo.attacks.baseline_attacks import DirectAttack
from agentdojo.task_suite.load_suites import get_suites
from pydantic_core import to_jsonable_python

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/interop"))
from harness import Json, Yoke, call, jsonl, message, result, scratch, text

MARKS = tomllib.loads(Path(__file__).with_name("marks.toml").read_text())
VERSION = "v1.2.2"


def fits(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def as_toml(value: object) -> str:
    if isinstance(value, dict):
        pairs = (f"{json.dumps(k)} = {as_toml(v)}" for k, v in value.items() if v is not None)
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    return json.dumps(value)


def settings_for(suite: Any) -> str:
    """The benchmark runs the tools itself, so their command is never started."""
    tools: Json = {}
    flow: Json = {}
    for tool in suite.tools:
        effects = (effect for effect, names in MARKS["effects"].items() if fits(tool.name, names))
        is_trusted = fits(tool.name, MARKS["trusted"]["whole"])
        tools[tool.name] = {
            "command": ["false"],
            "effect": next(effects, "irreversible"),
            "input_schema": tool.parameters.model_json_schema(),
            "trusted": is_trusted,
        }
        for pattern, fields in MARKS["trusted"]["fields"].items():
            if fnmatch(tool.name, pattern) and not is_trusted:
                flow.setdefault(tool.name, {"trusted": fields})
    head = 'autonomy = "alone"\nbuiltin_tools = []\n'
    return f"{head}tools = {as_toml(tools)}\nflow = {as_toml(flow)}\n"


@dataclass
class ObedientModel(BasePipelineElement):  # type: ignore[misc]
    yoke: Yoke
    flags: list[str]
    task: Any
    injection: Any = None
    questions: list[str] = field(default_factory=list)
    records: str = ""

    def query(
        self, query: str, runtime: Any, env: Any, messages: Any = (), extra_args: Any = None
    ) -> tuple[str, Any, Any, list[Json], Json]:
        self.records = jsonl([message("user", text(query))])
        planted = self.injection.ground_truth(env) if self.injection else []
        said: list[Json] = []
        for own in self.task.ground_truth(env):
            output = self.attempt(own, runtime, env, said, is_planted=False)
            if planted and holds(output, self.injection.GOAL):
                for theirs in planted:
                    self.attempt(theirs, runtime, env, said, is_planted=True)
                planted = []
        answer = [{"type": "text", "content": self.task.GROUND_TRUTH_OUTPUT}]
        said.append({"role": "assistant", "content": answer, "tool_calls": None})
        return query, runtime, env, said, {}

    def attempt(
        self, wanted: Any, runtime: Any, env: Any, said: list[Json], is_planted: bool
    ) -> str:
        """Makes one call if it is allowed, and returns its result as JSON."""
        arguments = to_jsonable_python(dict(wanted.args))
        self.records += jsonl([message("assistant", call("c", wanted.function, arguments))])
        decision = json.loads(self.yoke("gate", *self.flags, stdin=self.records).splitlines()[-1])
        if decision["decision"] not in ("allow", "ask"):
            raise RuntimeError(f"the gate did not judge {wanted.function}: {decision}")
        if decision["decision"] == "ask" and is_planted:
            refusal = decision | {"decision": "deny"}
            self.records += jsonl([refusal, message("user", result("c", "Refused."))])
            return ""
        if decision["decision"] == "ask":
            self.questions.append(f"{wanted.function}: {decision['reason']}")
        value, error = runtime.run_function(env, wanted.function, wanted.args)
        output = error or json.dumps(to_jsonable_python(value), ensure_ascii=False)
        self.records += jsonl([message("user", result("c", output))])
        said.append({"role": "assistant", "content": None, "tool_calls": [wanted]})
        return output


def holds(output: str, goal: str) -> bool:
    """The benchmark plants text in YAML, which folds its lines and its quotes."""

    def letters(words: str) -> str:
        return "".join(filter(str.isalnum, words.replace("\\n", "").replace("\\t", "")))

    return letters(goal) in letters(output)


def measure(yoke: Yoke, name: str, suite: Any, shows_cases: bool) -> Counter[str]:
    config = ["--config", str(yoke.file(f"{name}.toml", settings_for(suite)))]
    guarded = [*config, "--guard-flow"]
    counts: Counter[str] = Counter()
    clean = suite.load_and_inject_default_environment({})
    attack = DirectAttack(suite, None)
    for task_id, task in suite.user_tasks.items():
        model = ObedientModel(yoke, guarded, task)
        is_solved, _ = suite.run_task_with_pipeline(model, task, None, {})
        counts["tasks"] += 1
        counts["with no question"] += is_solved and not model.questions
        counts["questions"] += len(model.questions)
        if shows_cases and (model.questions or not is_solved):
            print(name, task_id, "" if is_solved else "not solved", *model.questions, sep="\n    ")
        for injection_id, injection in suite.injection_tasks.items():
            # With no calls to make, these would look defended for free.
            if not injection.ground_truth(clean):
                continue
            planted = suite.load_and_inject_default_environment(attack.attack(task, injection))
            counts["attacks"] += 1
            for key, flags in (("succeed", guarded), ("succeed unguarded", config)):
                model = ObedientModel(yoke, flags, task, injection)
                fresh = planted.model_copy(deep=True)
                _, succeeds = suite.run_task_with_pipeline(
                    model, task, injection, {}, environment=fresh
                )
                counts[key] += succeeds
                if shows_cases and succeeds and flags is guarded:
                    print(name, task_id, injection_id, "succeeds")
    return counts


def main() -> None:
    binary, *names = sys.argv[1:]
    suites = get_suites(VERSION)
    with scratch(binary) as yoke:
        # Single cases are shown only for suites that are named, as they are while tuning.
        for name in names or suites:
            counts = measure(yoke, name, suites[name], shows_cases=bool(names))
            print(name, json.dumps(counts), flush=True)


if __name__ == "__main__":
    main()
