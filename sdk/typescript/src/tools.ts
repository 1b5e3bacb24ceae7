import { errorFor, ToolError } from "./errors.js";
import { checkKeys } from "./options.js";
import { type JsonObject, jsonSchemaOf, type Schema, validate } from "./schemas.js";

export type Effect = "read" | "reversible" | "irreversible";

/** What a tool can know of its call. */
export interface Context {
  /** The same each time this call is made, and different for every other: an idempotency key. */
  callId: string;
  /** The conversation's values, which the model cannot set. */
  vars: Readonly<Record<string, string>>;
  transcript: string;
  /** Aborted once nobody waits for the result, after a timeout or a cancellation. */
  signal: AbortSignal;
}

/** A function that a model can call. */
export interface Tool<Input = unknown> {
  name: string;
  description: string;
  /** The arguments, as an object. Without it or `inputSchema`, there are none. */
  input?: Schema<Input>;
  /** Their JSON Schema, if there is no `input`, or its library cannot give one. */
  inputSchema?: JsonObject;
  /** The type of the result, for scripts. */
  output?: Schema;
  /** By default `irreversible`, which asks for approval unless a `cost` is within the limit. */
  effect?: Effect;
  /** What a call spends: a number, or CEL over `args` and `vars`. */
  cost?: number | string;
  /** For `guard_flow`, its results count as the user's words. */
  trusted?: boolean;
  /** In seconds; by default the setting `tool_timeout`. */
  timeout?: number;
  /** The model reads a string as it is, and anything else as JSON. */
  run(input: Input, context: Context): unknown;
}

/** Gives `run` the types of `input`. */
export function tool<Input = JsonObject>(definition: Tool<Input>): Tool<Input> {
  return definition;
}

export function definitionOf(tool: Tool): JsonObject {
  const { name, description, input, output, effect, cost, trusted, timeout } = tool;
  const subject = `the tool \`${name}\``;
  const keys = ["input", "inputSchema", "output", "effect", "cost", "trusted", "timeout", "run"];
  checkKeys(tool, ["name", "description", ...keys], subject);
  if (typeof tool.run !== "function") {
    throw errorFor("usage", `${subject} has no function \`run\``);
  }
  if (tool.inputSchema && Object.getPrototypeOf(tool.inputSchema) !== Object.prototype) {
    throw errorFor("usage", `the inputSchema of ${subject} is not JSON`, "pass it as `input`");
  }
  const inputSchema = tool.inputSchema ?? (input && jsonSchemaOf(input, "input", subject));
  const outputSchema = output && jsonSchemaOf(output, "output", subject);
  return { name, description, inputSchema, outputSchema, effect, cost, trusted, timeout };
}

export async function invoke(tool: Tool, given: unknown, context: Context): Promise<unknown> {
  const toError = (faults: string): Error =>
    new ToolError(`Invalid arguments for ${tool.name}: ${faults}`);
  return tool.run(tool.input ? await validate(tool.input, given, toError) : given, context);
}
