// Lets a test in Python drive an SDK's client. Each line on stdin is `{id, name, args}`, and calls
// that action; its outcome is a line on stdout with the same id. Actions run side by side.
import { createInterface } from "node:readline";

export const print = (value) => console.log(JSON.stringify(value));

export async function obey(actions) {
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, name, args } = JSON.parse(line);
    (async () => actions[name](...args))().then(
      (result) => print({ id, result: result ?? null }),
      (error) => print({ id, error: { code: error.code, message: error.message } }),
    );
  }
}
