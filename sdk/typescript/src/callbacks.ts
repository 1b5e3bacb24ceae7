import { inspect } from "node:util";
import { ToolError } from "./errors.js";
import { encode, type Frame } from "./frames.js";
import { type Approver, approvalOf, type Hook, type HookInput } from "./hooks.js";
import type { Pending } from "./results.js";
import type { JsonObject } from "./schemas.js";
import { invoke, type Tool } from "./tools.js";

/** Where notices and the errors of your functions go. `console` is one. */
export interface Logger {
  warn(message: string): void;
  error(message: string, cause: unknown): void;
}

/** What the binary can call back for. */
export interface Functions {
  tools: ReadonlyMap<string, Tool>;
  hooks: readonly Hook[];
  approver: Approver | undefined;
  logger: Logger;
}

interface Job {
  label: string;
  run(): Promise<unknown>;
}

/** Runs the host's tools, hooks and approver when the binary asks. */
export class Callbacks {
  readonly #functions: Functions;
  readonly #send: (line: string) => void;
  readonly #running = new Map<number, AbortController>();

  constructor(functions: Functions, send: (line: string) => void) {
    this.#functions = functions;
    this.#send = send;
  }

  /** Throws if the frame names no function. A failure of the function itself is its answer. */
  start({ id, method, params }: Required<Frame>, transcript: string): void {
    const controller = new AbortController();
    const { request: _, ...told } = params;
    const job = this.#jobFor(method, told, transcript, controller.signal);
    this.#running.set(id, controller);
    void this.#answerOf(id, job, controller.signal).then((line) => {
      if (this.#running.delete(id)) {
        this.#send(line);
      }
    });
  }

  abandon(id: number): void {
    const controller = this.#running.get(id);
    this.#running.delete(id);
    controller?.abort();
  }

  abandonAll(): void {
    for (const id of this.#running.keys()) {
      this.abandon(id);
    }
  }

  #jobFor(method: string, told: JsonObject, transcript: string, signal: AbortSignal): Job {
    const { tools, hooks, approver } = this.#functions;
    const tool = tools.get(told.tool as string);
    const hook = hooks[told.hook as number];
    if (method === "tool" && tool) {
      const vars = told.vars as Record<string, string>;
      const context = { callId: told.callId as string, vars, transcript, signal };
      return {
        label: `the tool \`${tool.name}\``,
        run: () => invoke(tool, told.arguments, context),
      };
    }
    if (method === "hook" && hook) {
      const input = { ...told, transcript } as HookInput;
      return { label: `a ${hook.on} hook`, run: async () => hook.run(input) };
    }
    if (method === "approve" && approver) {
      const pending = { ...told, transcript } as Pending;
      return { label: "the approver", run: async () => approvalOf(await approver(pending)) };
    }
    throw new RangeError(`there is no callback ${method}`);
  }

  async #answerOf(id: number, job: Job, signal: AbortSignal): Promise<string> {
    const { logger } = this.#functions;
    const failure = (message: string): string =>
      encode({ id, error: { code: -32000, message: message.slice(0, 1_000_000) } });
    let result: unknown;
    try {
      result = await job.run();
    } catch (error) {
      if (error instanceof ToolError) {
        return failure(error.message);
      }
      if (error !== signal.reason || !signal.aborted) {
        logger.error(`yoke: ${job.label} failed`, error);
      }
      return failure(error instanceof Error ? String(error) : inspect(error));
    }
    try {
      return encode({ id, result: result ?? null });
    } catch (error) {
      logger.error(`yoke: what ${job.label} returned cannot be sent`, error);
      return failure(`It ran, but what it returned cannot be sent: ${error}`);
    }
  }
}
