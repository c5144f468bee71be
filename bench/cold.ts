/** The time from launching workerd to a first answer, less the same for the floor's Worker. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { globSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { PROJECT_ROOT } from "../src/sandbox/project.ts";
import { importFrom, median, printTable, Stage } from "./stage.ts";

const OBJECT_PATH = "/bench/object";

function bundleAsDeployed(checkout) {
  const outdir = mkdtempSync(join(tmpdir(), "refundgate-bundle-"));
  const wrangler = join(checkout, "node_modules/wrangler/bin/wrangler.js");
  const env = { ...process.env, WRANGLER_SEND_METRICS: "false" };
  execFileSync(process.execPath, [wrangler, "deploy", "--dry-run", "--outdir", outdir], { cwd: checkout, env });
  // wrangler uploads each text file as a module of its own, and the sandbox takes one script.
  const textOf = (file) => JSON.stringify(readFileSync(join(outdir, file), "utf8"));
  const script = readFileSync(join(outdir, "index.js"), "utf8").replace(
    /import ([\w$]+) from ?"(\.\/[^"]+)"/g,
    (_, name, file) => `var ${name}=${textOf(file)}`,
  );
  rmSync(outdir, { recursive: true });
  return script;
}

/**
 * Runs in the Worker. On Cloudflare an object can start in an isolate that has served no request. To imitate that,
 * a request with `Bench-Record` answers with the call that it would make, and `objectPath` makes only that call.
 */
function withObjectRoute(worker, objectPath) {
  async function fetch(request, env, context) {
    if (request.url.endsWith(objectPath)) {
      const { name, method, args } = await request.json();
      return Response.json(await env.REFUND_REQUEST.getByName(name)[method](...args));
    }
    if (!request.headers.has("Bench-Record")) return worker.fetch(request, env, context);
    return new Promise((answer) => {
      const record = (name, method, args) => new Promise(() => answer(Response.json({ name, method, args })));
      const getByName = (name) => ({
        execute: (...args) => record(name, "execute", args),
        request: (...args) => record(name, "request", args),
      });
      worker.fetch(request, { ...env, REFUND_REQUEST: { getByName } }, context).then(answer);
    });
  }
  return { ...worker, fetch };
}

function addObjectRoute(script) {
  const { 0: exported, 1: worker, index } = [...script.matchAll(/([\w$]+) as default\b/g)].at(-1);
  const renamed = `${script.slice(0, index)}benchWorker as default${script.slice(index + exported.length)}`;
  return `${renamed}\nvar benchWorker = (${withObjectRoute})(${worker}, "${OBJECT_PATH}");`;
}

/** Each checkout seeds its own ledger and runs in its own sandbox. */
async function startContender(checkout, script) {
  const { startSandbox } = await importFrom(checkout, "src/sandbox/sandbox.ts");
  const stage = new (await importFrom(checkout, "bench/stage.ts")).Stage();
  const adapt = async (project) => ({
    ...project,
    script: addObjectRoute(script),
    workerOptions: { ...project.workerOptions, outboundService: undefined },
  });
  stage.sandbox = await startSandbox({
    cronMs: 0,
    adapt,
    onLog: (line) => /"error"|Error/.test(line) && console.error(line),
  });
  stage.keys = [stage.sandbox.agentKey];
  return stage;
}

const expecting = (pattern, call) => async () => assert.match(await call(), pattern);

// Each of these prepares a first call, and returns a function that makes it.
const search = async (stage) => expecting(/55432/, () => stage.call("/v1/payments?query=55432"));

async function searchByTool(stage) {
  const params = { name: "list_payments", arguments: { query: "55432" } };
  const body = { jsonrpc: "2.0", id: 1, method: "tools/call", params };
  const headers = { "Content-Type": "application/json", Accept: "application/json, text/event-stream" };
  return expecting(/structuredContent/, () => stage.call("/mcp", { body, headers }));
}

const reviewPage = async (stage) =>
  expecting(/\/approve"/, () => stage.call(`/admin/refunds/${stage.sandbox.sampleRefundId}`));

async function requestInObject(stage) {
  const [paymentId] = await stage.pay(1);
  const body = { paymentId, requestKey: paymentId, amountMinor: 2500 };
  const call = JSON.parse(await stage.call("/v1/refunds", { body, headers: { "Bench-Record": "yes" } }));
  return expecting(new RegExp(`"id":"${call.name}"`), () => stage.call(OBJECT_PATH, { body: call }));
}

/** The floor reads D1 once to refuse a key. */
const oneRead = async (stage) => () => assert.rejects(stage.call("/", { key: "unknown" }), /answered 401/);

const FIRST_CALLS = [
  { name: "/v1", prepare: search, bare: oneRead, target: 0.5 },
  { name: "Durable Object", prepare: requestInObject, bare: requestInObject, target: 0.5 },
  { name: "/mcp", prepare: searchByTool, bare: oneRead, target: 0.75 },
  { name: "console", prepare: reviewPage, bare: oneRead, target: 0.75 },
];

/** Only Linux tells, and elsewhere this is zero. */
function processorMs(pid) {
  const nanoseconds = globSync(`/proc/${pid}/task/*/schedstat`).map((file) =>
    Number.parseInt(readFileSync(file, "utf8"), 10),
  );
  return nanoseconds.reduce((sum, each) => sum + each, 0) / 1e6;
}

/** The clock starts with the process, because Node's work before that grows with the script and is no Worker's. */
async function coldStart(stage, prepare) {
  const call = await prepare(stage);
  const launches = [];
  const onLaunch = ({ process: child }) => launches.push({ child, at: performance.now() });
  subscribe("child_process", onLaunch);
  await stage.sandbox.restartWorker();
  unsubscribe("child_process", onLaunch);
  await call();
  const { child, at } = launches.find(({ child }) => child.spawnfile.includes("workerd"));
  return { elapsed: performance.now() - at, processor: processorMs(child.pid) };
}

export async function cold({ against, rounds = 15 }) {
  const checkouts = against ? [PROJECT_ROOT, resolve(against)] : [PROJECT_ROOT];
  const scripts = checkouts.map(bundleAsDeployed);
  const floor = await Stage.start("floor", { payments: 1000, editScript: addObjectRoute });
  const contenders = [];
  for (const [index, checkout] of checkouts.entries()) contenders.push(await startContender(checkout, scripts[index]));

  const samples = [];
  for (let round = 0; round < rounds; round++) {
    for (const prepare of [oneRead, requestInObject])
      samples.push({ stage: floor, prepare, ...(await coldStart(floor, prepare)) });
    for (const { prepare } of FIRST_CALLS) {
      for (const stage of round % 2 ? contenders : contenders.toReversed())
        samples.push({ stage, prepare, ...(await coldStart(stage, prepare)) });
    }
  }
  for (const stage of [floor, ...contenders]) await stage.close();

  for (const [clock, title] of Object.entries({ elapsed: "elapsed time", processor: "workerd's processor time" })) {
    const medianOf = (stage, prepare) =>
      median(samples.filter((each) => each.stage === stage && each.prepare === prepare).map((each) => each[clock]));
    const rows = FIRST_CALLS.map(({ name, prepare, bare, target }) => {
      const [here, there] = contenders.map((stage) => medianOf(stage, prepare) - medianOf(floor, bare));
      const comparison = against && { "there, ms": there, ratio: here / there, target: `${target} or less` };
      return { "first answer": name, "bare Worker, ms": medianOf(floor, bare), "here, ms": here, ...comparison };
    });
    printTable(`Cold start beyond a bare Worker's, in ${title}`, rows);
  }
  const sizeOf = (script) => ({ KB: script.length / 1000, "gzipped KB": gzipSync(script).length / 1000 });
  printTable(
    "Bundle",
    scripts.map((script, index) => ({ checkout: checkouts[index], ...sizeOf(script) })),
  );
}
