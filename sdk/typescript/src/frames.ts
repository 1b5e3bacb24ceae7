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

export function encode(frame: JsonObject): string {
  const line = JSON.stringify({ jsonrpc: "2.0", ...frame }, (_, value: unknown) =>
    // Half of a surrogate pair, as `slice` leaves, has no form in UTF-8.
    typeof value === "string" ? value.toWellFormed() : value,
  );
  if (Buffer.byteLength(line) >= MAX_FRAME_BYTES) {
    throw new RangeError("it is over the limit of 64 MiB");
  }
  return `${line}\n`;
}
