// Drives `xtop mcp` with the official TypeScript SDK, 1.x and 2.x. Usage: typescript_client.mjs XTOP

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";

import { Client as Client2 } from "@modelcontextprotocol/client";
import { StdioClientTransport as Transport2 } from "@modelcontextprotocol/client/stdio";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as Transport1 } from "@modelcontextprotocol/sdk/client/stdio.js";

const tools = execFileSync(process.argv[2], ["tools"], { encoding: "utf8" }).match(/^\w+$/gm);

async function check(label, Client, Transport, mode, revision) {
  const client = new Client({ name: "ci", version: "1" }, mode && { versionNegotiation: { mode } });
  await client.connect(new Transport({ command: process.argv[2], args: ["mcp"] }));
  assert.equal(client.getServerVersion().name, "xtop");
  assert.equal(client.getNegotiatedProtocolVersion?.(), revision);

  const { pid } = spawn("sleep", ["30"]);
  const given = {
    processes_search: { pattern: "^sleep$" },
    process_info: { pid },
    process_kill: { pid },
    threshold_set: { cpu: 80, mem: 80, disk: 80 },
    config_set: { theme: "dark" },
    folder_usage: { path: "/etc" },
  };
  const answers = {};
  for (const { name } of (await client.listTools()).tools) {
    const result = await client.callTool({ name, arguments: given[name] ?? {} });
    assert.equal(result.isError, false, JSON.stringify(result));
    answers[name] = result.structuredContent;
  }
  assert.deepEqual(Object.keys(answers), tools);
  assert.equal(answers.process_info.name, "sleep");
  assert.equal(answers.process_kill.killed, true);
  assert.equal((await client.callTool({ name: "process_info", arguments: {} })).isError, true);
  await client.close();
  console.log(`TypeScript SDK ${label}: ${tools.length} tools called`);
}

await check("1.x, handshake", Client1, Transport1);
await check("2.x, handshake", Client2, Transport2, "legacy", "2025-11-25");
await check("2.x, stateless", Client2, Transport2, "auto", "2026-07-28");
