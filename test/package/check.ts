// Installs the package in an empty folder, from a fresh tarball and then from the last commit's git URL, and uses it there.
// The oldest Node on the PATH does the installing and runs the client.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import manifest from "../../package.json" with { type: "json" };
import { AT_EVERY_START, eagerPackages } from "../support/eager-packages.ts";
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

function oldestNode() {
  const nodes = process.env.PATH.split(delimiter)
    .filter((bin) => existsSync(join(bin, "node")))
    .map((bin) => ({ bin, version: run(join(bin, "node"), ["--version"]).trim() }))
    .filter(({ version }) => Number.parseInt(version.slice(1), 10) >= 20)
    .sort((one, other) => one.version.localeCompare(other.version, "en", { numeric: true }));
  return { version: nodes[0].version, env: { ...env, PATH: nodes[0].bin + delimiter + process.env.PATH } };
}

const old = oldestNode();
const install = (spec: string, options = {}) =>
  run("npm", ["install", "--no-audit", "--no-fund", "--prefer-offline", spec], options);
const refundgate = (args: string[], options = {}) => run("node_modules/.bin/refundgate", args, options);

function pack() {
  run("npm", ["pack", "--pack-destination", folder], { cwd: ROOT });
  return `./${manifest.name}-${manifest.version}.tgz`;
}

function checkWithoutWrangler() {
  assert(!existsSync(join(folder, "node_modules/wrangler")), "wrangler was installed unasked");
  assert.match(refundgate(["dev"], { status: 1 }), /npm install --save-dev --save-exact wrangler@\d/);
  const audited = run("npm", ["ls", "--omit=dev", "--all", "--parseable"]);
  for (const name of Object.keys(manifest.dependencies)) assert(audited.includes(`node_modules/${name}\n`), name);
  for (const page of ["docs/deploy.md", "docs/review-page.png", "examples/refund.mjs"]) {
    assert(existsSync(join(folder, "node_modules/refundgate", page)), page);
  }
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
  assert.doesNotMatch(
    readFileSync(join(folder, "node_modules/refundgate/dist/worker.js"), "utf8"),
    /\/\/ node_modules\//,
  );
  appendFileSync(join(folder, "node_modules/p-map/index.js"), "\nglobalThis.patchedByTheUser = true;");
  const bindings = run("node_modules/.bin/wrangler", ["deploy", "--dry-run", "--outdir", "built", "--metafile"]);
  const metafile = JSON.parse(readFileSync(join(folder, "built/bundle-meta.json"), "utf8"));
  assert.deepEqual(eagerPackages(metafile, "worker.ts"), [...AT_EVERY_START, "refundgate"].sort());
  assert.match(readFileSync(join(folder, "built/worker.js"), "utf8"), /patchedByTheUser/);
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

async function checkSandbox(state: string) {
  const dev = spawn("node_modules/.bin/refundgate", ["dev", "--json", "--port", "0", "--state", state], {
    cwd: folder,
    env,
    stdio: ["ignore", "pipe", "inherit"],
    timeout: 300_000,
  });
  const closed = once(dev, "close");
  try {
    const { value: line } = await createInterface(dev.stdout)[Symbol.asyncIterator]().next();
    assert(line, "The sandbox did not start");
    const sandbox = JSON.parse(line);
    const agent = { env: { ...old.env, REFUNDGATE_URL: sandbox.url, REFUNDGATE_API_KEY: sandbox.agentKey } };
    const example = spawn("node", ["node_modules/refundgate/examples/refund.mjs", "55432", "2000", "usd"], {
      ...agent,
      cwd: folder,
      stdio: ["ignore", "pipe", "inherit"],
      timeout: 60_000,
    });
    const said = createInterface(example.stdout)[Symbol.asyncIterator]();
    await approve(sandbox, /rf_\w+/.exec((await said.next()).value)[0]);
    assert.match((await said.next()).value, /^succeeded: /);

    assert.match(refundgate(["doctor"], agent), /request_refund/);
    refundgate(["mcp"], { ...agent, input: "" });
  } finally {
    dev.kill();
    await closed;
  }
}

try {
  writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, type: "module" }));
  install(pack(), { env: old.env });
  checkWithoutWrangler();
  install(`wrangler@${manifest.devDependencies.wrangler}`);
  checkDeploy();
  await checkSandbox("tarball");
  console.log(`The tarball type-checks, passes a dry-run deploy and completes a refund from Node ${old.version}.`);

  rmSync(join(folder, "node_modules/refundgate"), { recursive: true });
  install(`refundgate@git+${pathToFileURL(ROOT)}#${run("git", ["rev-parse", "HEAD"], { cwd: ROOT }).trim()}`, {
    env: old.env,
  });
  await checkSandbox("git");
  console.log("The git URL completes a refund too.");
} finally {
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}
