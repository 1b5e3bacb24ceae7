import type { Logger } from "./callbacks.js";
import { Connection, type Launch, type RequestOptions } from "./connection.js";
import { errorFor } from "./errors.js";
import type { JsonObject, Schema } from "./schemas.js";

/** Ends the binary of an agent that nothing refers to any more. */
const forgotten = new FinalizationRegistry<Connection>((connection) => connection.close());

/** Keeps one binary running. The transcripts are the whole state, so a new one can take over. */
export class Client<Answer> {
  readonly answers: Schema<Answer> | undefined;
  readonly #launch: Launch;
  #connection: Connection;
  #wasUsed = false;
  #isClosed = false;

  constructor(launch: Launch, answers: Schema<Answer> | undefined) {
    this.answers = answers;
    this.#launch = launch;
    this.#connection = this.#start();
  }

  get logger(): Logger {
    return this.#launch.functions.logger;
  }

  async ready(): Promise<Connection> {
    if (this.#isClosed) {
      throw errorFor("usage", "the agent is closed");
    }
    // If the first binary could not start, the first request says why.
    if (this.#wasUsed && !this.#connection.isAlive) {
      this.#connection = this.#start();
    }
    this.#wasUsed = true;
    const connection = this.#connection;
    await connection.ready;
    return connection;
  }

  async request(method: string, params: JsonObject, options?: RequestOptions): Promise<unknown> {
    return (await this.ready()).request(method, params, { ...options, owner: this });
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.#connection.close();
  }

  #start(): Connection {
    const connection = new Connection(this.#launch);
    forgotten.register(this, connection);
    return connection;
  }
}
