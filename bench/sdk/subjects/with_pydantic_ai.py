from pydantic_ai import Agent, UsageLimits
from work import PROMPT, STEPS, look_up, run_all

agent = Agent("openai-chat:mock", tools=[look_up])


async def converse() -> object:
    return (await agent.run(PROMPT, usage_limits=UsageLimits(request_limit=STEPS + 1))).output


run_all(converse)
