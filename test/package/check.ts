// Usage: node test/package/check.ts [SPEC]
// Installs the package in an empty folder and uses it there. SPEC, such as a git URL, replaces a fresh tarball.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import manifest from "../../package.json" with { type: "json" };
import { hiddenFields } from "../support/gateway.ts";

const ROOT = join(import.meta.dirname, "../..");
const folder = mkdtempSync(join(tmpdir(), "refundgate-package-"));
const env = { ...process.env, WRANGLER_SEND_METRICS: "false", CLOUDFLARE_CF_FETCH_ENABLED: "false" };

function run(command: string, args: string[], { status = 0, ...options } = {}) {
  const result = spawnSync(command, args, { cwd: folder, env, encoding: "utf8", timeout: 300_000, ...options });
  const output = result.stdout + result.stderr;
  assert.equal(result.status, status, `${command} ${args.join(" ")}\n${result.error ?? output}`);
  return output;
}

const install = (spec: string) => run("npm", ["install", "--no-audit", "--no-fund", "--prefer-offline", spec]);
const refundgate = (args: string[], options = {}) => run("npx", ["--no", "--", "refundgate", ...args], options);

function pack() {
  run("npm", ["pack", "--pack-destination", folder], { cwd: ROOT });
  return `./${manifest.name}-${manifest.version}.tgz`;
}

function checkWithoutWrangler() {
  assert(!existsSync(join(folder, "node_modules/wrangler")), "wrangler was installed unasked");
  assert.match(refundgate(["dev"], { status: 1 }), /npm install --save-dev wrangler/);
  cpSync(join(import.meta.dirname, "consumer"), folder, { recursive: true });
  const options = ["--noEmit", "--strict", "--module", "nodenext"];
  run(process.execPath, [join(ROOT, "node_modules/typescript/bin/tsc"), ...options, "refund.ts", "worker.ts"]);
}

function checkDeploy() {
  const config = readFileSync(join(folder, "node_modules/refundgate/wrangler.toml"), "utf8")
    .replace('"src/index.ts"', '"worker.ts"')
    .replace('"migrations"', '"node_modules/refundgate/migrations"')
    .replace(/\[\[rules\]\].*?\n\n/s, "");
  writeFileSync(join(folder, "wrangler.toml"), config);
  const bindings = run("npx", ["--no", "--", "wrangler", "deploy", "--dry-run"]);
  for (const object of [/RefundRequest/, /Journal/]) assert.match(bindings, object);
  const migrations = (root: string) => readdirSync(join(root, "migrations")).filter((name) => name.endsWith(".sql"));
  assert.deepEqual(migrations(join(folder, "node_modules/refundgate")), migrations(ROOT));
}

async function approve({ url, adminCookie }, id: string) {
  const path = `/admin/refunds/${id}`;
  const headers = { Cookie: adminCookie, Origin: url };
  const page = await (await fetch(url + path, { headers })).text();
  const body = new URLSearchParams(hiddenFields(page, `${path}/approve`));
  const answer = await fetch(`${url}${path}/approve`, { method: "POST", headers, body, redirect: "manual" });
  assert.equal(answer.status, 303, await answer.text());
}

async function checkSandbox() {
  const dev = spawn("node_modules/.bin/refundgate", ["dev", "--json", "--port", "0"], {
    cwd: folder,
    env,
    stdio: ["ignore", "pipe", "inherit"],
    timeout: 120_000,
  });
  const closed = once(dev, "close");
  try {
    const { value: line } = await createInterface(dev.stdout)[Symbol.asyncIterator]().next();
    assert(line, "The sandbox did not start");
    const sandbox = JSON.parse(line);
    const { refundOnce } = await import(pathToFileURL(join(folder, "refund.ts")).href);
    const refund = await refundOnce(sandbox.url, sandbox.agentKey, (id) => approve(sandbox, id));
    assert.deepEqual([refund.status, refund.amountMinor], ["succeeded", 2000]);

    const agent = { env: { ...env, REFUNDGATE_URL: sandbox.url, REFUNDGATE_API_KEY: sandbox.agentKey } };
    assert.match(refundgate(["doctor"], agent), /request_refund/);
    refundgate(["mcp"], { ...agent, input: "" });
  } finally {
    dev.kill();
    await closed;
  }
}

try {
  writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, type: "module" }));
  install(process.argv[2] ?? pack());
  checkWithoutWrangler();
  install(`wrangler@${JSON.parse(readFileSync(join(ROOT, "node_modules/wrangler/package.json"), "utf8")).version}`);
  checkDeploy();
  await checkSandbox();
  console.log("The installed package type-checks, passes a dry-run deploy and completes a refund.");
} finally {
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}
