import { errorFor } from "./errors.js";

export type JsonObject = Record<string, unknown>;

interface Issue {
  readonly message: string;
  readonly path?: ReadonlyArray<PropertyKey | { readonly key: PropertyKey }> | undefined;
}

type Validated<Output> =
  | { readonly value: Output; readonly issues?: undefined }
  | { readonly issues: ReadonlyArray<Issue> };

type ToJsonSchema = (options: { readonly target: "draft-2020-12" }) => JsonObject;

/** The part of a Standard Schema that yoke uses. Zod, ArkType and Valibot all make one. */
export interface Schema<Output = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Validated<Output> | Promise<Validated<Output>>;
    readonly types?: { readonly output: Output } | undefined;
    readonly jsonSchema?: { readonly input: ToJsonSchema; readonly output: ToJsonSchema };
  };
}

/** `subject` is what an error calls the schema's owner. */
export function jsonSchemaOf(
  schema: Schema,
  side: "input" | "output",
  subject: string,
): JsonObject {
  const converter = schema["~standard"]?.jsonSchema;
  if (!converter) {
    const hint =
      "use a Standard JSON Schema, as of full Zod 4.2 or later, or give a tool `inputSchema`";
    throw errorFor("usage", `the schema of ${subject} cannot be given as JSON Schema`, hint);
  }
  try {
    const { $schema: _, ...rest } = converter[side]({ target: "draft-2020-12" });
    return rest;
  } catch (cause) {
    throw errorFor("usage", `the schema of ${subject} has no form in JSON: ${cause}`);
  }
}

/** The value as the schema's type. `toError` makes what is thrown of a list of faults. */
export async function validate<Output>(
  schema: Schema<Output>,
  value: unknown,
  toError: (faults: string) => Error,
): Promise<Output> {
  const validated = await schema["~standard"].validate(value);
  if (validated.issues) {
    throw toError(describe(validated.issues));
  }
  return validated.value;
}

export function describe(issues: ReadonlyArray<Issue>): string {
  return issues.map(describeOne).join("; ");
}

function describeOne({ message, path = [] }: Issue): string {
  const keys = path.map((part) => String(typeof part === "object" ? part.key : part));
  return keys.length > 0 ? `\`${keys.join(".")}\`: ${message}` : message;
}
