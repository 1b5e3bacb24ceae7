import { Agent, tool } from "yoke-loop";
import { description, input, lookUp, prompt, runAll, steps } from "./work.js";

const agent = new Agent({
  device: "openai/mock",
  tools: [tool({ name: "look_up", description, input, effect: "read", run: lookUp })],
  settings: {
    base_url: process.env.OPENAI_BASE_URL,
    budget: { max_steps: steps + 1, max_tool_calls: steps },
  },
});

await runAll(async () => (await agent.conversation().run(prompt)).answer);
