import { resolve } from "node:path";
import type { Client } from "./client.js";
import type { RequestOptions } from "./connection.js";
import { errorFor } from "./errors.js";
import { checkKeys } from "./options.js";
import type { Event, Pending, Result, Stage, Undone } from "./results.js";
import { type JsonObject, validate } from "./schemas.js";

export interface RunOptions {
  /** Picture files that go with the prompt. */
  images?: readonly string[];
  /** Aborting it cancels the run, which then resolves as `stopped`. */
  signal?: AbortSignal;
}

export interface DecideOptions {
  /** Answer every call that waits. */
  all?: boolean;
  /** Who decides, for the record. */
  by?: string;
  /** Why. After a refusal, the model reads it. */
  reason?: string;
}

/** A call or its id, which can be left out if only one waits. */
type Which<Options> = [] | [options: Options] | [call: Pending | string, options?: Options];

/** One transcript. It is locked only during a request, so other processes can take turns. */
export class Conversation<Answer = string> {
  readonly #client: Client<Answer>;
  readonly #vars: Readonly<Record<string, string>>;
  #path: string | undefined;

  /** @internal */
  constructor(
    client: Client<Answer>,
    transcript: string | undefined,
    vars: Readonly<Record<string, string>>,
  ) {
    this.#client = client;
    this.#path = transcript === undefined ? undefined : resolve(transcript);
    this.#vars = vars;
  }

  /** The file that is the conversation's whole state. */
  async transcript(): Promise<string> {
    if (this.#path === undefined) {
      const connection = await this.#client.ready();
      this.#path ??= connection.newTranscript();
    }
    return this.#path;
  }

  /** Adds the prompt, if there is one, and goes on until the run is done, waits or stops. */
  async run(prompt?: string, options: RunOptions = {}): Promise<Result<Answer>> {
    return this.#noteStop(await this.#run(prompt, options));
  }

  /**
   * Does what `run` or one stage does, and yields each event and then the result. Leaving the loop
   * early cancels the run.
   */
  async *stream(
    prompt?: string,
    options: RunOptions & { stage?: Stage } = {},
  ): AsyncGenerator<Event | Result<Answer>, void> {
    const left = new AbortController();
    const signal = options.signal ? AbortSignal.any([options.signal, left.signal]) : left.signal;
    const events: Event[] = [];
    let isOver = false;
    let wake = (): void => {};
    const onEvent = (event: Event): void => {
      events.push(event);
      wake();
    };
    const result = this.#run(prompt, { ...options, signal }, onEvent);
    const end = (): void => {
      isOver = true;
      wake();
    };
    const ended = result.then(end, end);
    try {
      while (!isOver || events.length > 0) {
        if (events.length === 0) {
          await new Promise<void>((resolve) => {
            wake = resolve;
          });
        }
        yield* events.splice(0);
      }
    } finally {
      // The next request must find the conversation free.
      left.abort();
      await ended;
    }
    yield this.#noteStop(await result);
  }

  /** Adds a message and runs nothing, for a loop of your own. */
  prompt(text: string, options: RunOptions = {}): Promise<Result<Answer>> {
    return this.#run(text, { ...options, stage: "prompt" });
  }

  /** Takes the model's turn. Like every stage, it does nothing unless it is due. */
  llm(): Promise<Result<Answer>> {
    return this.#run(undefined, { stage: "llm" });
  }

  /** Validates the model's calls, and applies the hooks and the policy. */
  gate(): Promise<Result<Answer>> {
    return this.#run(undefined, { stage: "gate" });
  }

  /** Runs the calls that are allowed. */
  act(): Promise<Result<Answer>> {
    return this.#run(undefined, { stage: "act" });
  }

  /** Judges the latest steps, if the settings name a reviewer. */
  review(): Promise<Result<Answer>> {
    return this.#run(undefined, { stage: "review" });
  }

  /** Shrinks the model's view, if it is near the end of the window. */
  compact(): Promise<Result<Answer>> {
    return this.#run(undefined, { stage: "compact" });
  }

  /** Clears a stop and asks open questions again, as `run` does first. */
  resume(): Promise<Result<Answer>> {
    return this.#run(undefined, { stage: "resume" });
  }

  /** Where the conversation stands now, with what other processes have added. */
  async state(): Promise<Result<Answer>> {
    return this.#result(await this.#request("status"));
  }

  /** Whether some stage has work to do. */
  async running(): Promise<boolean> {
    return (await this.state()).status === "running";
  }

  /** The final answer, if the model has given one. */
  async answer(): Promise<Answer | null> {
    return (await this.state()).answer;
  }

  /** Allows a call that waits, which `run` or `act` then runs. If several wait, name one. */
  approve(...which: Which<DecideOptions & { forConversation?: boolean }>): Promise<Result<Answer>> {
    return this.#decide(true, which);
  }

  /** Refuses a call that waits. The model reads the reason. */
  deny(...which: Which<DecideOptions>): Promise<Result<Answer>> {
    return this.#decide(false, which);
  }

  /** Gives the model these words before its next turn. */
  async steer(text: string): Promise<void> {
    await this.#request("steer", { text });
  }

  /** Stops the request that is at work, if one is. */
  async cancel(): Promise<void> {
    await this.#request("cancel");
  }

  /** The prompts, replies, calls and results so far. */
  async history(): Promise<Event[]> {
    return (await this.#request("history")) as Event[];
  }

  /** A copy in a new file, of the whole or of the first `at` steps. */
  async fork(transcript?: string, options: { at?: number } = {}): Promise<Conversation<Answer>> {
    const copy = new Conversation(this.#client, transcript, this.#vars);
    await this.#request("fork", { output: await copy.transcript(), at: options.at });
    return copy;
  }

  /** Takes back the changes to files of the latest turn, or of all steps from `to` on. */
  async undo(options: { to?: number } = {}): Promise<Undone> {
    return (await this.#request("undo", { to: options.to })) as Undone;
  }

  /**
   * Runs the `SessionEnd` hooks, and ends background jobs. It can be continued later. Returns the
   * steering that open calls kept from being recorded.
   */
  async close(): Promise<string[]> {
    return (await this.#request("close")) as string[];
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }

  async #run(
    prompt: string | undefined,
    { images = [], stage, signal }: RunOptions & { stage?: string },
    onEvent?: (event: Event) => void,
  ): Promise<Result<Answer>> {
    const paths = images.map((image) => resolve(image));
    const params = { prompt, images: paths, stage, vars: this.#vars, stream: Boolean(onEvent) };
    return this.#result(await this.#request("run", params, { signal, onEvent }));
  }

  async #decide(
    allows: boolean,
    which: Which<DecideOptions & { forConversation?: boolean }>,
  ): Promise<Result<Answer>> {
    const [first, second] = which;
    // A search of `pending` that found nothing must not answer whichever call waits.
    if (which.length > 0 && !first) {
      throw errorFor("usage", `${first} is neither a pending call nor its id`);
    }
    const named = typeof first === "object" && "id" in first ? first.id : first;
    const call = typeof named === "string" ? named : undefined;
    const options = (typeof named === "string" ? second : named) ?? {};
    checkKeys(options, ["all", "by", "reason", "forConversation"], "the decision");
    const { forConversation, ...rest } = options;
    const allowance = forConversation ? "allowInConversation" : "allow";
    const verdict = allows ? allowance : "deny";
    return this.#result(await this.#request("decide", { verdict, call, ...rest }));
  }

  async #request(method: string, params?: JsonObject, options?: RequestOptions): Promise<unknown> {
    const transcript = await this.transcript();
    return this.#client.request(method, { ...params, transcript }, options);
  }

  async #result(status: unknown): Promise<Result<Answer>> {
    const transcript = await this.transcript();
    const result = { kind: "status", ...(status as JsonObject), transcript } as Result<Answer>;
    result.pending = result.pending.map((call) => ({ ...call, transcript }));
    if (result.status === "done" && this.#client.answers) {
      result.answer = await validate(this.#client.answers, result.answer, (faults) => {
        const message = `the answer fits the schema, but not its type: ${faults}`;
        return errorFor("answer", message, "open it with the agent that began it");
      });
    }
    return result;
  }

  /** A program that only prints the answer would otherwise not say why there is none. */
  #noteStop(result: Result<Answer>): Result<Answer> {
    if (result.stop && result.stop.reason !== "interrupted") {
      this.#client.logger.warn(`yoke: ${result.transcript} stopped: ${result.stop.message}`);
    }
    if (result.cutShort) {
      this.#client.logger.warn(`yoke: ${result.transcript}: the answer was cut off`);
    }
    return result;
  }
}
