export type Stage = "llm" | "gate" | "act" | "review" | "compact";

/** A call that needs a person's word. */
export interface Pending {
  id: string;
  tool: string;
  arguments: Record<string, unknown>;
  cost: number | null;
  /** Why it asks. */
  reason: string;
  /** The rule that approving it for the conversation would add. */
  alwaysRule: string | null;
  vars: Record<string, string>;
  transcript: string;
}

/** Why the loop cannot go on. */
export interface Stop {
  /** Such as `budget`, `interrupted`, `repeat` or `error`. */
  reason: string;
  /** A more exact cause, such as `auth` or `rate_limit`. */
  code: string | null;
  message: string;
  hint: string | null;
}

/** Steps and calls count from the last prompt, and the rest from the start. */
export interface Used {
  steps: number;
  toolCalls: number;
  tokens: number;
  /** What the model cost, in US dollars. */
  cost: number;
  /** What the tools spent. */
  spend: number;
}

/** Where a conversation stands. `text` is the answer as the model wrote it. */
export type Result<Answer = string> = {
  kind: "status";
  /** The output limit cut the answer off. */
  cutShort: boolean;
  pending: Pending[];
  /** The stage that is due. */
  next: Stage | null;
  used: Used;
  /** Steering that the model has not been given yet. */
  unread: string[];
  transcript: string;
} & (
  | { status: "done"; answer: Answer; text: string; stop: null }
  | { status: "stopped"; answer: null; text: null; stop: Stop }
  | { status: "running" | "waiting"; answer: null; text: null; stop: null }
);

/** What an undo has done. */
export interface Undone {
  restored: string[];
  /** What stays as it is, and why. */
  remarks: string[];
  complete: boolean;
}

/**
 * Something that happened. After a `retry`, the text of the model's turn so far is void. A `result`
 * has the `id` of its `call`.
 */
export type Event =
  | { kind: "prompt" | "text" | "thinking" | "retry" | "notice"; text: string }
  | { kind: "call"; id: string; tool: string; arguments: Record<string, unknown> }
  | { kind: "result"; id: string; tool: string; text: string; isError: boolean };
