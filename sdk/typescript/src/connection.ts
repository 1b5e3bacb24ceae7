import { AsyncLocalStorage } from "node:async_hooks";
import { type ChildProcessByStdio, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import type { Socket } from "node:net";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { Callbacks, type Functions, type Logger } from "./callbacks.js";
import { errorFor, type YokeError } from "./errors.js";
import { encode, type Frame, PROTOCOL } from "./frames.js";
import type { Event } from "./results.js";
import type { JsonObject } from "./schemas.js";

const START_SECONDS = 15;
const EXIT_SECONDS = 5;
const WRONG_BINARY = "check that `binary` or YOKE_BIN names the yoke of this package's release";

/** All that it takes to start the binary, now or again. */
export interface Launch {
  binary: string;
  folder: string;
  environment: NodeJS.ProcessEnv;
  agent: JsonObject;
  functions: Functions;
}

export interface RequestOptions {
  /** Aborting it cancels the request, which then resolves with its stop. */
  signal?: AbortSignal | undefined;
  onEvent?: ((event: Event) => void) | undefined;
  /** Is kept from the garbage collector until the response has come. */
  owner?: object;
}

/** Whoever has made a request, and waits for it. */
interface Caller extends RequestOptions {
  transcript: string;
  /** Runs a function with the caller's `AsyncLocalStorage` values. */
  inContext: (work: () => void) => void;
  resolve(result: unknown): void;
  reject(error: YokeError): void;
}

/** One `yoke serve` process, and the requests that are open on it. */
export class Connection {
  /** Settles once the binary has accepted the agent, or refused it. */
  readonly ready: Promise<void>;
  readonly #process: ChildProcessByStdio<Writable, Readable, null>;
  readonly #callers = new Map<number, Caller>();
  readonly #callbacks: Callbacks;
  readonly #logger: Logger;
  readonly #exited: Promise<void>;
  #lastId = 0;
  #transcripts = "";
  #unfinishedLine = "";
  #ending: YokeError | undefined;

  constructor(launch: Launch) {
    // In a session of its own it gets no Ctrl-C, so the program decides what that means.
    this.#process = spawn(launch.binary, ["serve"], {
      cwd: launch.folder,
      // Each conversation has a thread, and glibc would keep some 28 KiB of freed memory for each.
      env: { GLIBC_TUNABLES: "glibc.malloc.tcache_count=0", ...launch.environment },
      stdio: ["pipe", "pipe", "inherit"],
      detached: true,
    });
    this.#logger = launch.functions.logger;
    this.#callbacks = new Callbacks(launch.functions, (line) => this.#process.stdin.write(line));
    // If the binary has ended, its exit tells every caller.
    this.#process.stdin.on("error", () => {});
    this.#process.stdout.setEncoding("utf8").on("data", (text: string) => this.#read(text));
    this.#process.on("error", (cause) => {
      this.#end(
        errorFor("process", `cannot start ${launch.binary}: ${cause.message}`, WRONG_BINARY),
      );
    });
    this.#exited = new Promise((resolve) => {
      this.#process.on("close", (status, signal) => {
        const hint = "see what it printed on stderr; a conversation goes on from its transcript";
        this.#end(errorFor("process", `yoke ended with ${signal ?? `status ${status}`}`, hint));
        resolve();
      });
    });
    this.ready = this.#initialize(launch);
    // The first request reports it.
    this.ready.catch(() => {});
  }

  get isAlive(): boolean {
    return this.#ending === undefined;
  }

  newTranscript(): string {
    return join(this.#transcripts, `${randomUUID()}.jsonl`);
  }

  request(method: string, params: JsonObject, options: RequestOptions = {}): Promise<unknown> {
    const id = ++this.#lastId;
    const transcript = params.transcript as string;
    const cancel = (): void => {
      this.#process.stdin.write(encode({ method: "cancel", params: { transcript, request: id } }));
    };
    const response = new Promise((resolve, reject) => {
      if (this.#ending) {
        throw this.#ending;
      }
      options.signal?.throwIfAborted();
      this.#process.stdin.write(encodeRequest({ id, method, params }));
      const inContext = AsyncLocalStorage.snapshot();
      this.#callers.set(id, { ...options, transcript, inContext, resolve, reject });
      options.signal?.addEventListener("abort", cancel);
      this.#keepProgramAlive(true);
    });
    return response.finally(() => options.signal?.removeEventListener("abort", cancel));
  }

  /** Ends the binary, and waits for that. */
  async close(): Promise<void> {
    this.#fail(errorFor("process", "the agent was closed during the request"));
    this.#keepProgramAlive(true);
    this.#process.stdin.end();
    const timer = setTimeout(() => this.#process.kill("SIGKILL"), EXIT_SECONDS * 1000);
    await this.#exited;
    clearTimeout(timer);
  }

  async #initialize(launch: Launch): Promise<void> {
    const timer = setTimeout(() => {
      const message = `${launch.binary} did not answer in ${START_SECONDS} s`;
      // If this program was the one that stalled, the answer is waiting to be read.
      setImmediate(() => {
        if (this.#callers.has(1)) {
          this.#end(errorFor("process", message, WRONG_BINARY));
        }
      });
    }, START_SECONDS * 1000);
    try {
      const initialized = await this.request("initialize", { protocol: PROTOCOL, ...launch.agent });
      const { protocol, transcripts } = (initialized ?? {}) as JsonObject;
      if (protocol !== PROTOCOL || typeof transcripts !== "string") {
        const message = `${launch.binary} does not speak protocol ${PROTOCOL}`;
        throw errorFor("protocol", message, WRONG_BINARY);
      }
      this.#transcripts = transcripts;
    } catch (error) {
      this.#end(error as YokeError);
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  /** An idle binary must not keep the program from ending. */
  #keepProgramAlive(isWanted: boolean): void {
    const { stdin, stdout } = this.#process;
    for (const handle of [this.#process, stdin as Socket, stdout as Socket]) {
      if (isWanted) {
        handle.ref();
      } else {
        handle.unref();
      }
    }
  }

  #read(text: string): void {
    const lines = text.split("\n");
    lines[0] = this.#unfinishedLine + lines[0];
    this.#unfinishedLine = lines.pop() ?? "";
    for (const line of lines) {
      if (this.#ending) {
        return;
      }
      try {
        this.#take(JSON.parse(line));
      } catch {
        const start = JSON.stringify(line.slice(0, 200));
        const message = `yoke sent something that breaks the protocol: ${start}`;
        this.#end(errorFor("protocol", message, WRONG_BINARY));
      }
    }
  }

  #take(frame: Required<Frame>): void {
    if (frame.method === "abandoned") {
      this.#callbacks.abandon(frame.params.id as number);
    } else if (frame.method === "event") {
      const { request, ...event } = frame.params;
      if (event.kind === "notice") {
        this.#logger.warn(`yoke: ${event.text}`);
      }
      this.#callers.get(request as number)?.onEvent?.(event as Event);
    } else if (frame.method === undefined) {
      this.#settle(frame);
    } else if (frame.id !== undefined) {
      const caller = this.#callerOf(frame.params.request as number);
      caller.inContext(() => this.#callbacks.start(frame, caller.transcript));
    }
  }

  #settle({ id, result, error }: Required<Frame>): void {
    const caller = this.#callerOf(id);
    if (error) {
      const { code = "protocol", hint } = error.data ?? {};
      caller.reject(errorFor(code, error.message, hint ?? undefined));
    } else {
      caller.resolve(result);
    }
    this.#callers.delete(id);
    this.#keepProgramAlive(this.#callers.size > 0);
  }

  #callerOf(id: number): Caller {
    const caller = this.#callers.get(id);
    if (!caller) {
      throw new RangeError(`there is no request ${id}`);
    }
    return caller;
  }

  #end(error: YokeError): void {
    this.#fail(error);
    this.#process.kill("SIGKILL");
    this.#process.stdin.destroy();
    this.#process.stdout.destroy();
  }

  #fail(error: YokeError): void {
    this.#ending ??= error;
    for (const caller of this.#callers.values()) {
      caller.reject(this.#ending);
    }
    this.#callers.clear();
    this.#callbacks.abandonAll();
  }
}

function encodeRequest(frame: JsonObject): string {
  try {
    return encode(frame);
  } catch (cause) {
    throw errorFor("usage", `the request cannot be sent: ${cause}`);
  }
}
