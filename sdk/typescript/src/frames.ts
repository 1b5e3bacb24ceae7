import type { JsonObject } from "./schemas.js";

export const PROTOCOL = 1;
const MAX_FRAME_BYTES = 64 << 20;

/** Any line from the binary. */
export interface Frame {
  id?: number;
  method?: string;
  params?: JsonObject;
  result?: unknown;
  error?: { message: string; data?: { code: string; hint: string | null } };
}

/** What `JSON.stringify` would turn into `{}`, or into something that is not UTF-8. */
function toJson(_: string, value: unknown): unknown {
  if (typeof value === "string") {
    // `slice` can leave half of a surrogate pair.
    return value.toWellFormed();
  }
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    return value;
  }
  if (value instanceof Promise || Symbol.asyncIterator in value) {
    throw new TypeError("it holds a promise or a stream");
  }
  if (value instanceof Map) {
    return Object.fromEntries(value);
  }
  if (value instanceof Error) {
    return String(value).toWellFormed();
  }
  return Symbol.iterator in value ? [...(value as Iterable<unknown>)] : value;
}

export function encode(frame: JsonObject): string {
  const line = JSON.stringify({ jsonrpc: "2.0", ...frame }, toJson);
  if (Buffer.byteLength(line) >= MAX_FRAME_BYTES) {
    throw new RangeError("it is over the limit of 64 MiB");
  }
  return `${line}\n`;
}
