// Starts an unpacked bundle as a desktop client does, with its switch each way. Usage: bundle_client.mjs FOLDER

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { getMcpConfigForManifest } from "@anthropic-ai/mcpb";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const extensionPath = process.argv[2];
const manifest = JSON.parse(readFileSync(`${extensionPath}/manifest.json`));

for (const userConfig of [{}, { read_only: false }, { read_only: true }]) {
  const launch = await getMcpConfigForManifest({ manifest, extensionPath, userConfig, systemDirs: {}, pathSeparator: "/" });
  const client = new Client({ name: "ci", version: "1" });
  await client.connect(new StdioClientTransport(launch));
  const { tools } = await client.listTools();
  assert.equal(tools.some(({ name }) => name === "process_kill"), !userConfig.read_only);
  const { structuredContent } = await client.callTool({ name: "process_info", arguments: { pid: process.pid } });
  assert.equal(structuredContent.ppid, process.ppid);
  await client.close();
  console.log(`The bundle serves ${tools.length} tools with ${JSON.stringify(userConfig)}`);
}
