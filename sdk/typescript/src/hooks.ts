import { checkKeys } from "./options.js";
import type { Pending } from "./results.js";
import { describe, type JsonObject, type Schema } from "./schemas.js";

export type HookEvent =
  | "SessionStart"
  | "UserPromptSubmit"
  | "PreToolUse"
  | "PermissionRequest"
  | "PostToolUse"
  | "PostToolUseFailure"
  | "Stop"
  | "SubagentStart"
  | "SubagentStop"
  | "PreCompact"
  | "PostCompact"
  | "Notification"
  | "SessionEnd";

/** What a hook is told. */
export interface HookInput {
  event: HookEvent;
  tool: string | null;
  arguments: JsonObject | null;
  /** The call's result, which is not stored yet. */
  result: string | null;
  /** The user's message, the model's answer, the summary or the notification. */
  text: string;
  /** At `Stop`, with an `answerType`: the answer as plain JSON. */
  answer: unknown;
  /** What led to the event, such as `startup` or `resume`. */
  cause: string;
  fromSubagent: boolean;
  vars: Record<string, string>;
  transcript: string;
}

/** What a hook says. Return nothing to change nothing. */
export interface HookOutput {
  ruling?: "allow" | "ask" | "deny";
  reason?: string;
  /** Before a call: arguments in place of the model's. They are judged again. */
  arguments?: JsonObject;
  /** After a call: the text that is stored in place of its result. */
  result?: string;
  /** More text for the model. */
  context?: string;
  /** Ends the run, with this message. */
  stop?: string;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a hook that only looks has no `return`.
type Said = HookOutput | undefined | void;

/** A function that sees one kind of event, and may block or amend it. */
export interface Hook {
  on: HookEvent;
  /** What records and messages call it. */
  name?: string;
  /** It sees only the calls of these tools. */
  tools?: readonly string[];
  /** By default its failure blocks what it was to look at. */
  onFailure?: "block" | "continue";
  /** In seconds; by default the setting `tool_timeout`. */
  timeout?: number;
  run(input: HookInput): Said | Promise<Said>;
}

type Answer = boolean | { deny: string } | undefined;

/** Returns `true` to allow a call, `false` or a reason to refuse it, or nothing to leave it waiting. */
export type Approver = (call: Pending) => Answer | Promise<Answer>;

export function definitionOf(hook: Hook): JsonObject {
  const { name = "hook", on, tools, onFailure, timeout } = hook;
  checkKeys(hook, ["on", "name", "tools", "onFailure", "timeout", "run"], `the hook \`${name}\``);
  return { name, on, tools, onFailure, timeout };
}

/** The binary checks the JSON Schema, but a type can have rules that it does not state. */
export function hookThatValidates(answers: Schema): Hook {
  return {
    on: "Stop",
    name: "answerType",
    async run({ answer }): Promise<HookOutput> {
      const { issues } = await answers["~standard"].validate(answer);
      if (!issues) {
        return {};
      }
      const reason = `Your answer is invalid: ${describe(issues)}. Reply with the corrected JSON.`;
      return { ruling: "deny", reason };
    },
  };
}

/** Only `true` itself allows, so that an answer such as "no" cannot. */
export function approvalOf(answer: Answer): JsonObject {
  if (answer === undefined || answer === null) {
    return { verdict: "wait" };
  }
  if (typeof answer === "boolean") {
    return { verdict: answer ? "allow" : "deny" };
  }
  if (typeof answer.deny === "string") {
    return { verdict: "deny", reason: answer.deny };
  }
  throw new TypeError("an approver returns a boolean, { deny: reason } or nothing");
}
