// Holds one of the conversations through pi-ai. Usage: pi_client.mjs PROVIDER MODEL URL NAME

import { readFileSync } from "node:fs";
import { completeSimple, getModels } from "@earendil-works/pi-ai/compat";

const [provider, id, baseUrl, name] = process.argv.slice(2);
const { system, picture, work, answer } = JSON.parse(
  readFileSync(new URL("conversations.json", import.meta.url)),
);
const model = { ...getModels(provider).find((model) => model.id === id), baseUrl };
if (provider === "openrouter" && model.api !== "openai-completions") {
  // pi-ai prefers OpenRouter's Messages endpoint for Claude. This is its way for the other one.
  model.api = "openai-completions";
  model.compat = { thinkingFormat: "openrouter", cacheControlFormat: "anthropic" };
}
const context = { systemPrompt: system, messages: [] };
const options = { apiKey: "key-of-the-mock", sessionId: "conversation", maxRetries: 0 };

function say(message) {
  context.messages.push({ ...message, timestamp: 1 });
}

async function reply() {
  const message = await completeSimple(model, context, options);
  if (message.stopReason === "error") throw new Error(message.errorMessage);
  context.messages.push(message);
  return message.content.filter((block) => block.type === "toolCall");
}

if (name === "work") {
  const { input_schema: parameters, ...tool } = work.tool;
  context.tools = [{ ...tool, parameters }];
  options.reasoning = work.effort;
  const image = { type: "image", data: picture, mimeType: "image/png" };
  say({ role: "user", content: [{ type: "text", text: work.prompts[0] }, image] });
  for (const call of await reply()) {
    const content = [{ type: "text", text: work.result }];
    say({ role: "toolResult", toolCallId: call.id, toolName: call.name, content, isError: false });
  }
  await reply();
  say({ role: "user", content: work.prompts[1] });
} else {
  // With no `reasoning`, pi-ai turns thinking off. It has no way to ask for a schema.
  options.temperature = answer.temperature;
  say({ role: "user", content: answer.prompt });
}
await reply();
