// Usage: node test/package/openapi-client.ts
// Generates a typed client from the sandbox's OpenAPI document, type-checks a program on it, and runs that program.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Gateway } from "../support/gateway.ts";

/** The generator needs TypeScript's JavaScript API, which version 7 lacks, so it gets a folder of its own. */
const TOOLS = ["openapi-typescript@7.13.0", "openapi-fetch@0.17.0", "typescript@5.9.3"];

const folder = mkdtempSync(join(tmpdir(), "refundgate-openapi-"));
const run = (command: string, ...args: string[]) =>
  execFileSync(command, args, { cwd: folder, stdio: "inherit", timeout: 300_000 });
const gateway = new Gateway();

try {
  writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, type: "module" }));
  cpSync(join(import.meta.dirname, "generated"), folder, { recursive: true });
  run("npm", "install", "--no-audit", "--no-fund", "--prefer-offline", ...TOOLS);
  const { url, customerAgentKey } = (await gateway.start()).sandbox;
  writeFileSync(join(folder, "openapi.json"), JSON.stringify((await gateway.get("/openapi.json")).body));
  run("node_modules/.bin/openapi-typescript", "openapi.json", "--output", "schema.d.ts");
  run("node_modules/.bin/tsc", "--noEmit", "--strict", "--module", "nodenext", "refund.ts");

  const { refundOrder } = await import(pathToFileURL(join(folder, "refund.ts")).href);
  const refundFor = (customer: string) => refundOrder(url, customerAgentKey, customer, (id) => gateway.approve(id));
  await assert.rejects(refundFor("hana@sample.example"), { message: "payment_not_found" });
  const refund = await refundFor("jane@sample.example");
  assert.equal(refund.status, "succeeded");
  assert.deepEqual(gateway.paidOut((await gateway.get(`/v1/payments/${refund.paymentId}`)).body), [2500]);
  console.log("A client generated from the OpenAPI document type-checks and completes a refund.");
} finally {
  await gateway.sandbox?.close();
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}
