/** A request failed. Match on `code`, since messages may be reworded. */
export class YokeError extends Error {
  override name = this.constructor.name;
  readonly code: string;
  /** The next step. */
  readonly hint: string | undefined;

  constructor(message: string, code = "failed", hint?: string) {
    super(hint ? `${message}\nhint: ${hint}` : message);
    this.code = code;
    this.hint = hint;
  }
}

/** The settings, a tool's definition or an argument is wrong. */
export class UsageError extends YokeError {}

/** Another request or another process is writing the transcript. */
export class LockedError extends YokeError {}

/** The binary could not start, or has ended. The next request starts it again. */
export class ProcessError extends YokeError {}

/** The binary speaks another version of the protocol, or sent something that is no frame. */
export class ProtocolError extends YokeError {}

/** Throw this in a tool to tell the model of a failure that needs no stack in your log. */
export class ToolError extends Error {
  override name = "ToolError";
}

const BY_CODE: Record<string, typeof YokeError> = {
  usage: UsageError,
  locked: LockedError,
  process: ProcessError,
  protocol: ProtocolError,
};

export function errorFor(code: string, message: string, hint?: string): YokeError {
  return new (BY_CODE[code] ?? YokeError)(message, code, hint);
}
