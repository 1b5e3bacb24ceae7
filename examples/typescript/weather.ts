// Two tools and the default local model, so it needs no key: `npx tsx weather.ts [DEVICE]`.

import { Agent, ToolError, tool } from "yoke-loop";
import { z } from "zod";

const search = tool({
  name: "search",
  description: "Searches the web for information.",
  input: z.object({ query: z.string().describe("The search query.") }),
  effect: "read",
  run({ query }): string {
    if (!query.toLowerCase().includes("banja luka")) {
      throw new ToolError("No results. This example knows only the weather in Banja Luka.");
    }
    return "Cloudy, 59 degrees fahrenheit.";
  },
});

const unit = z.enum(["celsius", "fahrenheit"]);

const convert = tool({
  name: "convert",
  description: "Converts a temperature between celsius and fahrenheit.",
  input: z.object({ temperature: z.number(), from: unit, to: unit }),
  effect: "read",
  run({ temperature, from, to }): string {
    const celsius = from === "celsius" ? temperature : ((temperature - 32) * 5) / 9;
    const result = to === "celsius" ? celsius : (celsius * 9) / 5 + 32;
    return `${temperature} ${from} is ${Number(result.toFixed(2))} ${to}.`;
  },
});

const agent = new Agent({ device: process.argv[2], tools: [search, convert] });
const question = "What is the weather in Banja Luka today? I need the temperature in celsius.";
for await (const event of agent.conversation().stream(question)) {
  if (event.kind === "call") {
    console.error(event.tool, event.arguments);
  } else if (event.kind === "status") {
    console.log(event.answer);
  }
}
