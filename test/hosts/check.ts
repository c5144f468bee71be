/**
 * Passes the tools through LangChain's and n8n's converters, and checks what they would send to Gemini. The converters
 * are installed apart: they take 60 MB, and n8n's needs zod 3 and has a licence of its own.
 */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { listed } from "../../src/mcp/listing.ts";
import { TOOLS } from "../../src/mcp/tools.ts";
import { refusedByGemini } from "./gemini.ts";

const CONVERTERS = [
  "@langchain/core@1.5.1",
  "@langchain/google-common@2.3.7",
  "@langchain/google-genai@2.3.7",
  "@n8n/json-schema-to-zod@1.16.0",
  "zod@3.25.76",
];

async function check(require) {
  const { DynamicStructuredTool } = require("@langchain/core/tools");
  const { convertToGeminiTools } = require("@langchain/google-common/utils");
  const { ChatGoogleGenerativeAI } = require("@langchain/google-genai");
  const { jsonSchemaToZod } = require("@n8n/json-schema-to-zod");

  // LangChain's MCP adapter hands on a tool's schema as it is. n8n makes a zod schema of it, and gives that to LangChain.
  const hosts = { LangChain: (schema) => schema, n8n: jsonSchemaToZod };
  // The model only prepares its request, and is never called.
  const model = new ChatGoogleGenerativeAI({ model: "gemini-2.5-flash", apiKey: "unused" });
  const apis = {
    "the Gemini API": (tools) => model.invocationParams({ tools }).tools,
    "Vertex AI": convertToGeminiTools,
  };
  const list = JSON.parse(JSON.stringify(TOOLS.map((tool) => listed(tool, false))));
  const faults = [];

  for (const [host, convert] of Object.entries(hosts)) {
    const tools = list.map(
      ({ name, description, inputSchema }) =>
        new DynamicStructuredTool({ name, description, schema: convert(inputSchema), func: JSON.stringify }),
    );
    for (const [api, declare] of Object.entries(apis)) {
      const [{ functionDeclarations }] = JSON.parse(JSON.stringify(declare(tools)));
      for (const [index, { name, inputSchema }] of list.entries()) {
        const { parameters } = functionDeclarations[index];
        assert.deepEqual(Object.keys(parameters.properties), Object.keys(inputSchema.properties));
        assert.deepEqual(parameters.required, inputSchema.required);
        faults.push(...refusedByGemini(parameters, `From ${host} to ${api}, ${name}`));
      }
    }
    // Each host checks a model's input against its own form of the schema.
    const requestRefund = tools.find(({ name }) => name === "request_refund");
    const request = { paymentId: "pay_1", requestKey: "k", currency: "usd" };
    for (const amount of [{ amountMinor: 2500 }, { amountMinor: 2500, full: false }, { amountMinor: null, full: true }])
      await requestRefund.invoke({ ...request, ...amount, note: null });
    await assert.rejects(requestRefund.invoke({ ...request, amountMinor: -1 }), /did not match/);
  }
  assert.deepEqual(faults, []);
  console.log(`All ${list.length} tools pass through LangChain and n8n in a form that Gemini takes.`);
}

const folder = mkdtempSync(join(tmpdir(), "refundgate-hosts-"));
try {
  const flags = ["--prefix", folder, "--ignore-scripts", "--no-audit", "--loglevel=error"];
  execFileSync("npm", ["install", ...flags, ...CONVERTERS], { stdio: ["ignore", "ignore", "inherit"] });
  await check(createRequire(join(folder, "package.json")));
} finally {
  rmSync(folder, { recursive: true });
}
