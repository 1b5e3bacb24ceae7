import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import {
  Agent,
  type AgentOptions,
  type Context,
  type Conversation,
  call,
  LockedError,
  ProcessError,
  ProtocolError,
  Script,
  ToolError,
  tool,
  UsageError,
} from "yoke-loop";
import { z } from "zod";

const refunds: number[] = [];
const refund = tool({
  name: "refund",
  description: "Refunds.",
  input: z.object({ amount: z.number().refine((amount) => amount !== 13, "unlucky") }),
  cost: "args.amount",
  run: ({ amount }) => refunds.push(amount),
});

async function results(chat: Conversation) {
  return (await chat.history()).flatMap((event) => (event.kind === "result" ? [event.text] : []));
}

/** A conversation whose model calls `run` once. */
function calling(run: (input: unknown, context: Context) => unknown, options: AgentOptions = {}) {
  const tools = [tool({ name: "t", description: "", effect: "read", run })];
  const agent = new Agent({ device: new Script(call("t"), "Done."), tools, ...options });
  return agent.conversation();
}

function stalling() {
  let enter = (_: Context) => {};
  const entered = new Promise<Context>((resolve) => {
    enter = resolve;
  });
  let calls = 0;
  const chat = calling((_, context) => {
    enter(context);
    return ++calls === 1 ? new Promise(() => {}) : "Again.";
  });
  return { chat, entered };
}

test("another agent approves, denies and goes on", async () => {
  const device = new Script(
    [call(refund, { amount: 200 }), call(refund, { amount: 300 })],
    "Done.",
  );
  const open = () => new Agent({ device, tools: [refund] }).conversation("approval.jsonl");
  const { status, pending } = await open().run("Go.");
  assert.deepEqual([status, refunds], ["waiting", []]);
  const chat = open();
  await assert.rejects(chat.approve(), /several calls/);
  await assert.rejects(chat.approve(undefined as never), /neither/);
  await chat.deny(pending[0], { reason: "too old" });
  await chat.approve(pending[1]);
  assert.deepEqual([(await chat.run()).answer, refunds.splice(0)], ["Done.", [300]]);
  assert.match((await results(chat))[0], /too old/);
});

test("only true approves, and a refinement is an observation", async () => {
  const logger = { warn() {}, error() {} };
  const device = new Script(call(refund, { amount: 13 }), "Done.");
  const unclear = new Agent({ device, tools: [refund], logger, approver: () => "no" as never });
  assert.equal((await unclear.run("Go.")).status, "waiting");
  const chat = new Agent({ device, tools: [refund], approver: async () => true }).conversation();
  await chat.run("Go.");
  assert.deepEqual(await results(chat), ["Invalid arguments for refund: `amount`: unlucky"]);
});

test("what the model reads of a result or an error", async () => {
  const thrower = (error: unknown) => () => Promise.reject(error);
  const cases: Array<[() => unknown, RegExp, number]> = [
    [() => undefined, /^\(no output\)$/, 0],
    [() => ({ a: [1] }), /^{"a":\[1\]}$/, 0],
    [() => "😀".slice(0, 1), /^\ufffd$/, 0],
    [() => new Map([["a", new Set([1])]]), /^{"a":\[1\]}$/, 0],
    [() => ({ later: Promise.resolve() }), /^It ran, but/, 1],
    [() => 1n, /^It ran, but/, 1],
    [thrower(new ToolError("No such order.")), /^No such order\.$/, 0],
    [thrower(new RangeError("far")), /^RangeError: far$/, 1],
    [thrower({ status: 500 }), /status: 500/, 1],
  ];
  for (const [run, seen, logged] of cases) {
    const errors: unknown[] = [];
    const chat = calling(run, { logger: { warn() {}, error: (_, cause) => errors.push(cause) } });
    await chat.run("Go.");
    assert.match((await results(chat))[0], seen);
    assert.equal(errors.length, logged);
  }
});

test("a tool sees its caller's storage", async () => {
  const storage = new AsyncLocalStorage<string>();
  const chat = calling(() => storage.getStore());
  await storage.run("mine", () => chat.run("Go."));
  assert.deepEqual(await results(chat), ["mine"]);
});

test("a tool that hangs meets its timeout, and is told", async () => {
  const chat = calling((_, { signal }) => once(signal, "abort"), {
    settings: { tool_timeout: 0.2 },
  });
  await chat.run("Go.");
  assert.deepEqual(await results(chat), ["The tool timed out after 0.2 s."]);
});

test("a run has one writer, and can be steered and aborted", async () => {
  const { chat, entered } = stalling();
  const controller = new AbortController();
  const run = chat.run("Go.", { signal: controller.signal });
  const { signal } = await entered;
  await assert.rejects(chat.run("Me too."), LockedError);
  await chat.steer("In French.");
  controller.abort();
  const { stop, unread } = await run;
  assert.deepEqual([stop?.reason, unread, signal.aborted], ["interrupted", ["In French."], true]);
  await chat.run();
  assert.deepEqual((await chat.history()).at(-2), { kind: "prompt", text: "In French." });
});

test("leaving a stream cancels the run", async () => {
  const { chat } = stalling();
  for await (const event of chat.stream("Go.")) {
    if (event.kind === "call") {
      break;
    }
  }
  assert.equal((await chat.state()).stop?.reason, "interrupted");
});

test("a killed binary fails its request, and is replaced", async () => {
  const { chat, entered } = stalling();
  const run = chat.run("Go.");
  await entered;
  const newest = execFileSync("pgrep", ["-n", "-x", "-P", String(process.pid), "yoke"]);
  process.kill(Number(newest), "SIGKILL");
  await assert.rejects(run, ProcessError);
  assert.equal((await chat.run()).answer, "Done.");
});

test("a wrong binary or setting gives a typed error", async () => {
  const hello = `read a; echo '{"id":1,"result":{"protocol":2,"transcripts":"."}}'; exec sleep 60`;
  const cases = [
    ["exit 2", ProcessError],
    ["echo hello; exec sleep 60", ProtocolError],
    ["exec cat", ProtocolError],
    [hello, ProtocolError],
  ] as const;
  for (const [script, error] of cases) {
    writeFileSync("fake", `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    await assert.rejects(new Agent({ binary: "./fake" }).run("Go."), error);
  }
  await assert.rejects(new Agent({ binary: "./absent" }).run("Go."), ProcessError);
  await assert.rejects(new Agent({ settings: { limit: {} } }).ready(), UsageError);
  const dated = { name: "t", description: "", input: z.object({ day: z.date() }), run() {} };
  assert.throws(() => new Agent({ tools: [dated] }), /no form in JSON/);
  for (const habit of [{ needsApproval: true }, { inputSchema: z.object({}) }, { run: null }]) {
    assert.throws(() => new Agent({ tools: [{ ...refund, ...habit } as never] }), UsageError);
  }
});

test("an answer that only a refinement refuses goes back to the model", async () => {
  const answerType = z.number().refine((count) => count % 2 === 0, "it is odd");
  const { answer, used } = await new Agent({ device: new Script("3", "4"), answerType }).run("Go.");
  assert.deepEqual([answer, used.steps], [4, 2]);
});

test("scripts and subagents call the tools, and files can be undone and forked", async () => {
  const code = "await tools.refund({ amount: 1 })";
  const device = new Script(
    call("execute", { code }),
    call("delegate", { task: "Refund." }),
    call("write", { path: "note", content: "" }),
    "Done.",
  );
  const agent = new Agent({
    device,
    tools: [refund],
    builtinTools: ["write"],
    codeMode: true,
    subagents: new Script(call(refund, { amount: 2 }), "Refunded."),
    settings: { limits: { spend: 10 } },
  });
  const chat = agent.conversation();
  assert.deepEqual([(await chat.run("Go.")).answer, refunds.splice(0)], ["Done.", [1, 2]]);
  assert.equal((await (await chat.fork(undefined, { at: 1 })).state()).next, "llm");
  assert.deepEqual((await chat.undo()).restored, ["note"]);
  await agent.close();
  await assert.rejects(chat.state(), /closed/);
});
