#!/usr/bin/env python3
"""τ³-bench's own command line, with two more agents: `yoke` and `yoke_solo`."""

from typing import Any

from tau2.cli import main
from tau2.environment.tool import Tool
from tau2.registry import registry
from tau2.user.user_simulator import DummyUser
from yoke_agents import YokeAgent, YokeSoloAgent


class AbsentUser(DummyUser):  # type: ignore[misc]
    """τ³ 1.0.1 passes arguments to every user, and its own `DummyUser` accepts none."""

    def __init__(self, **_: object) -> None:
        super().__init__()


def create_agent(tools: list[Tool], domain_policy: str, **options: Any) -> YokeAgent:
    return YokeAgent(tools, domain_policy, options["llm"], options["llm_args"])


def create_solo_agent(tools: list[Tool], domain_policy: str, **options: Any) -> YokeSoloAgent:
    return YokeSoloAgent(tools, domain_policy, options["task"], options["llm"], options["llm_args"])


if __name__ == "__main__":
    registry.register_agent_factory(create_agent, "yoke")
    registry.register_agent_factory(
        create_solo_agent,
        "yoke_solo",
        task_filter=YokeSoloAgent.check_valid_task,
        metadata={"solo_mode": True},
    )
    # The registry has no public way to replace a user.
    registry._users["dummy_user"] = AbsentUser
    main()
