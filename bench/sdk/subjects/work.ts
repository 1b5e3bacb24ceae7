// The work that every subject does: `SUBJECT.js CONVERSATIONS STEPS`.

import { z } from "zod";

export const [conversations, steps] = process.argv.slice(2).map(Number);
export const prompt = "Look up each key.";
export const description = "Gives the value of a key.";
export const input = z.object({ key: z.number().int() });
const waiting: Array<() => void> = [];

export async function lookUp({ key }: { key: number }): Promise<string> {
  // Waiting for the others keeps all conversations open at once.
  await new Promise<void>((resolve) => {
    if (waiting.push(resolve) === conversations) {
      for (const release of waiting.splice(0)) {
        release();
      }
    }
  });
  return `value ${key}`;
}

export async function runAll(converse: () => Promise<unknown>): Promise<void> {
  console.log(...(await Promise.all(Array.from({ length: conversations }, converse))));
}
