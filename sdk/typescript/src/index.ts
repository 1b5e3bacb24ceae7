/** A client of `yoke serve`. The policy, the loop and the providers are in the binary. */

export { Agent, type AgentOptions, type ConversationOptions } from "./agent.js";
export type { Logger } from "./callbacks.js";
export type { Conversation, DecideOptions, RunOptions } from "./conversation.js";
export {
  LockedError,
  ProcessError,
  ProtocolError,
  ToolError,
  UsageError,
  YokeError,
} from "./errors.js";
export type { Approver, Hook, HookEvent, HookInput, HookOutput } from "./hooks.js";
export type { Event, Pending, Result, Stage, Stop, Undone, Used } from "./results.js";
export type { Schema } from "./schemas.js";
export { call, Script, type ScriptedCall } from "./script.js";
export { type Context, type Effect, type Tool, tool } from "./tools.js";
