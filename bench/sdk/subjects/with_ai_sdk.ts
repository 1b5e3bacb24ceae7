import { openai } from "@ai-sdk/openai";
import { stepCountIs, ToolLoopAgent, tool } from "ai";
import { description, input, lookUp, prompt, runAll, steps } from "./work.js";

const agent = new ToolLoopAgent({
  model: openai.chat("mock"),
  tools: { look_up: tool({ description, inputSchema: input, execute: lookUp }) },
  stopWhen: stepCountIs(steps + 1),
});

await runAll(async () => (await agent.generate({ prompt })).text);
