import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { Logger } from "./callbacks.js";
import { Client } from "./client.js";
import { Conversation, type RunOptions } from "./conversation.js";
import { errorFor } from "./errors.js";
import * as hooks from "./hooks.js";
import { checkKeys } from "./options.js";
import type { Result } from "./results.js";
import { type JsonObject, jsonSchemaOf, type Schema } from "./schemas.js";
import { Script } from "./script.js";
import * as tools from "./tools.js";

export interface AgentOptions<Answer = string> {
  /** `DRIVER/MODEL`, or a `Script`. By default a local model runs. */
  device?: string | Script;
  tools?: readonly tools.Tool[];
  /** The system text. */
  system?: string;
  /** The type of final answers. */
  answerType?: Schema<Answer>;
  /** Any keys of the settings file, spelt as there. The other options count for more. */
  settings?: JsonObject;
  /** yoke's own tools to offer, such as `read`, `edit` and `bash`. */
  builtinTools?: readonly string[];
  /** MCP servers by name, each with the keys of a table under `[mcp]`. */
  mcp?: Record<string, JsonObject>;
  /** Offer `delegate`. A device here is the subagents' own. */
  subagents?: boolean | string | Script;
  /** Offer `execute`, with which the model scripts its calls. */
  codeMode?: boolean;
  hooks?: readonly hooks.Hook[];
  /** Answers questions at once. Without one, a run returns `waiting`. */
  approver?: hooks.Approver;
  /** The folder that tools work in. Naming it makes undo cover reversible tools. */
  workspace?: string;
  /** Variables for the binary, such as API keys, over this process's own. */
  env?: Record<string, string>;
  /** Another binary than YOKE_BIN or the packaged one. */
  binary?: string;
  /** By default `console`. */
  logger?: Logger;
}

const OPTIONS: Array<keyof AgentOptions> = [
  "device",
  "tools",
  "system",
  "answerType",
  "settings",
  "builtinTools",
  "mcp",
  "subagents",
  "codeMode",
  "hooks",
  "approver",
  "workspace",
  "env",
  "binary",
  "logger",
];

export interface ConversationOptions {
  /** Values for tools and rules that the model cannot set, such as the customer's id. Give them each time. */
  vars?: Record<string, string>;
}

/**
 * Starts one `yoke serve`, which ends with `close` or with the program. It offers only the tools
 * that it is given, and reads no settings, skills or AGENTS.md unasked.
 */
export class Agent<Answer = string> {
  readonly #client: Client<Answer>;

  constructor(options: AgentOptions<Answer> = {}) {
    const { answerType, approver, logger = console } = options;
    const ownTools = options.tools ?? [];
    checkKeys(options, OPTIONS, "the agent");
    if (!Array.isArray(ownTools)) {
      throw errorFor("usage", "`tools` is not an array");
    }
    const ownHooks = [...(options.hooks ?? [])];
    if (answerType) {
      ownHooks.unshift(hooks.hookThatValidates(answerType));
    }
    const agent = {
      ...settingsOf(options),
      workspace: options.workspace,
      tools: ownTools.map(tools.definitionOf),
      hooks: ownHooks.map(hooks.definitionOf),
      approver: approver !== undefined,
      answerSchema: answerType && jsonSchemaOf(answerType, "input", "the answer"),
    };
    const byName = new Map(ownTools.map((tool) => [tool.name, tool]));
    const launch = {
      binary: options.binary ?? (process.env.YOKE_BIN || packagedBinary()),
      folder: process.cwd(),
      environment: { ...process.env, ...options.env },
      agent,
      functions: { tools: byName, hooks: ownHooks, approver, logger },
    };
    this.#client = new Client(launch, answerType);
  }

  /** Rejects if the settings or the tools are wrong. Without this, the first request does. */
  async ready(): Promise<void> {
    await this.#client.ready();
  }

  /** The conversation in this file, which need not exist; by default in a new one. */
  conversation(transcript?: string, options?: ConversationOptions): Conversation<Answer>;
  conversation(options: ConversationOptions): Conversation<Answer>;
  conversation(
    transcript?: string | ConversationOptions,
    options: ConversationOptions = {},
  ): Conversation<Answer> {
    if (typeof transcript === "object") {
      return this.conversation(undefined, transcript);
    }
    checkKeys(options, ["vars"], "the conversation");
    return new Conversation(this.#client, transcript, { ...options.vars });
  }

  /** Runs one prompt in a new conversation. */
  async run(prompt: string, options?: RunOptions): Promise<Result<Answer>> {
    const conversation = this.conversation();
    const result = await conversation.run(prompt, options);
    await conversation.close();
    return result;
  }

  /** Ends the binary. A run that is under way ends as in a crash, and can be continued. */
  close(): Promise<void> {
    return this.#client.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

function settingsOf(options: AgentOptions<unknown>): { settings: JsonObject; scripts: JsonObject } {
  const scripts: JsonObject = {};
  const nameOf = (device: string | Script, role: string): string => {
    if (!(device instanceof Script)) {
      return device;
    }
    scripts[role] = device.turns;
    return `scripted/${role}`;
  };
  const { device, system, mcp, codeMode, subagents = false } = options;
  const settings = { ...options.settings };
  settings.builtin_tools = [
    ...((settings.builtin_tools as string[] | undefined) ?? []),
    ...(options.builtinTools ?? []),
    ...(subagents ? ["delegate"] : []),
  ];
  if (device !== undefined) {
    settings.device = nameOf(device, "agent");
  }
  if (system !== undefined) {
    settings.system = system;
  }
  if (mcp) {
    settings.mcp = { ...(settings.mcp as JsonObject), ...mcp };
  }
  if (codeMode) {
    settings.code_mode = true;
  }
  if (typeof subagents !== "boolean") {
    const own = nameOf(subagents, "subagent");
    settings.delegate = { ...(settings.delegate as JsonObject), device: own };
  }
  return { settings, scripts };
}

/** A checkout has no packaged binary, so the one on PATH stands in. */
function packagedBinary(): string {
  const packaged = fileURLToPath(new URL("../bin/yoke", import.meta.url));
  return existsSync(packaged) ? packaged : "yoke";
}
