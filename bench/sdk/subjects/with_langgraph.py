from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from work import PROMPT, STEPS, look_up, run_all

graph = create_agent(ChatOpenAI(model="mock"), tools=[look_up])


async def converse() -> object:
    state = await graph.ainvoke({"messages": [PROMPT]}, {"recursion_limit": 2 * STEPS + 2})
    return state["messages"][-1].content


run_all(converse)
