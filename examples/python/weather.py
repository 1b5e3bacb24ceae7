"""Two tools and the default local model, so it needs no key: `python weather.py [DEVICE]`."""

import sys
from typing import Annotated, Literal

import yoke

Unit = Literal["celsius", "fahrenheit"]


@yoke.tool(effect="read")
def search(query: Annotated[str, "The search query."]) -> str:
    """Searches the web for information."""
    if "banja luka" not in query.lower():
        raise yoke.ToolError("No results. This example knows only the weather in Banja Luka.")
    return "Cloudy, 59 degrees fahrenheit."


@yoke.tool(effect="read")
def convert(temperature: float, from_unit: Unit, to_unit: Unit) -> str:
    """Converts a temperature between celsius and fahrenheit."""
    celsius = temperature if from_unit == "celsius" else (temperature - 32) * 5 / 9
    result = celsius if to_unit == "celsius" else celsius * 9 / 5 + 32
    return f"{temperature:g} {from_unit} is {result:.4g} {to_unit}."


agent = yoke.Agent(sys.argv[1] if sys.argv[1:] else None, tools=[search, convert])
question = "What is the weather in Banja Luka today? I need the temperature in celsius."
for event in agent.conversation().stream(question):
    match event:
        case yoke.ToolCall(tool=tool, arguments=arguments):
            print(f"{tool} {arguments}", file=sys.stderr)
        case yoke.Result(answer=answer):
            print(answer)
