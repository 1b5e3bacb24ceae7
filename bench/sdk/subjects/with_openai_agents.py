from agents import Agent, Runner, function_tool, set_default_openai_api, set_tracing_disabled
from work import PROMPT, STEPS, look_up, run_all

set_tracing_disabled(True)
set_default_openai_api("chat_completions")
agent = Agent(name="agent", model="mock", tools=[function_tool(look_up)])


async def converse() -> object:
    return (await Runner.run(agent, PROMPT, max_turns=STEPS + 1)).final_output


run_all(converse)
