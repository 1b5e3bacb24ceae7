import { errorFor } from "./errors.js";

/** Plain JavaScript has no types to catch another library's key, such as `needsApproval`. */
export function checkKeys(options: object, known: readonly string[], subject: string): void {
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown !== undefined) {
    const message = `${subject} has the unknown key \`${unknown}\``;
    throw errorFor("usage", message, `use one of: ${known.join(", ")}`);
  }
}
