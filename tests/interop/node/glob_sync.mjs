// For `node --import`. The conformance suite imports `globSync` from "fs", which Node 20 lacks.
// Its client scenarios never call it, so a name to import is enough.
import * as fs from "node:fs";
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

const STAND_IN = `export * from "node:fs";
export function globSync() { throw new Error("globSync needs Node 22"); }`;

export function resolve(specifier, context, next) {
  return specifier === "fs" && context.parentURL.includes("/conformance/dist/")
    ? { url: `data:text/javascript,${encodeURIComponent(STAND_IN)}`, shortCircuit: true }
    : next(specifier, context);
}

if (isMainThread && !fs.globSync) register(import.meta.url);
