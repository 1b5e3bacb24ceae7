import type { JsonObject } from "./schemas.js";
import type { Tool } from "./tools.js";

/** A call that a scripted model makes. */
export interface ScriptedCall {
  tool: string;
  arguments: JsonObject;
}

/** A call for a `Script`. */
export function call(tool: string | Tool, input: JsonObject = {}): ScriptedCall {
  return { tool: typeof tool === "string" ? tool : tool.name, arguments: input };
}

type Part = string | ScriptedCall;

/**
 * A device for tests. It gives these replies in each conversation, one for each of the model's
 * turns. A reply is a text, a call, or a list of those.
 */
export class Script {
  /** @internal */
  readonly turns: JsonObject[];

  constructor(...replies: Array<Part | Part[]>) {
    this.turns = replies.map((reply) => {
      const parts = [reply].flat();
      const text = parts.filter((part) => typeof part === "string").join("\n");
      return { text, calls: parts.filter((part) => typeof part !== "string") };
    });
  }
}
