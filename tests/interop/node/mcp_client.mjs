// The official MCP client on a stdio server: `mcp_client.mjs legacy|modern COMMAND…`.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { obey } from "./bridge.mjs";

const [era, command, ...args] = process.argv.slice(2);
const mode = era === "modern" ? { pin: "2026-07-28" } : "legacy";
const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

let latest;
await obey({
  version: () => client.getNegotiatedProtocolVersion(),
  list: async () => (await client.listTools()).tools,
  call(name, args) {
    latest = new AbortController();
    return client.callTool({ name, arguments: args }, { signal: latest.signal });
  },
  cancel: () => latest.abort(),
});
await client.close();
