// The official ACP client on an agent: `acp_client.mjs COMMAND…`. The SDK mends or drops what it
// cannot parse, so each message of the agent's is printed as `wire` too.
import * as acp from "@agentclientprotocol/sdk";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { PassThrough, Readable, Writable } from "node:stream";
import { obey, print } from "./bridge.mjs";

const [command, ...args] = process.argv.slice(2);
const agent = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
const ended = once(agent, "exit");
createInterface({ input: agent.stdout }).on("line", (line) => print({ wire: JSON.parse(line) }));

// The SDK destroys the stream that it reads when it leaves, and the agent may have more to say.
const copy = Readable.toWeb(agent.stdout.pipe(new PassThrough()));
const open = [];
await acp
  .client({ name: "test" })
  .onNotification(acp.methods.client.session.update, ({ params }) => print({ update: params }))
  .onRequest(acp.methods.client.session.requestPermission, ({ params }) => {
    print({ question: params });
    return new Promise((resolve) => open.push(resolve));
  })
  .connectWith(acp.ndJsonStream(Writable.toWeb(agent.stdin), copy), (peer) =>
    obey({
      request: (method, params) => peer.request(method, params),
      notify: (method, params) => peer.notify(method, params),
      answer: (outcome) => open.shift()({ outcome }),
    }),
  );
agent.stdin.end();
agent.stdout.unpipe().resume();
process.exitCode = (await ended)[0] ?? 1;
