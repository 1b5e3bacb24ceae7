import os

import yoke
from work import PROMPT, STEPS, look_up, run_all

budget = {"max_steps": STEPS + 1, "max_tool_calls": STEPS}
settings = {"base_url": os.environ["OPENAI_BASE_URL"], "budget": budget}
agent = yoke.Agent("openai/mock", tools=[yoke.tool(look_up, effect="read")], settings=settings)


async def converse() -> object:
    return (await agent.async_conversation().run(PROMPT)).answer


run_all(converse)
