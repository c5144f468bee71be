/** Runs the `World` of b6ce72d through the story of format 1 and all that it added, and saves what it stored. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { ADMIN, APPROVER, OWNER } from "../cases.ts";
import {
  agentId,
  approved,
  ask,
  cases,
  dumpRows,
  journals,
  leaveWorkUnderWay,
  openWorld,
  owner,
  pay,
  release,
  setUpShop,
  world,
  writeHistory,
} from "../write-ledger.ts";
import { BULK_MESSAGE, CAPITAL_ADDRESS, CASES, ERASED, LOST_SECRET } from "./cases.ts";

const OPERATIONS = "audit bulk customer-tokens erasure pause refund-lists reports staff-refunds".split(" ");
const SETTINGS = ["connections", "imports", "keys", "removal"];
const MODULES = [
  ...OPERATIONS.map((name) => `src/operations/${name}`),
  ...SETTINGS.map((name) => `src/operations/settings/${name}`),
  ...["src/auth/api-keys", "src/queues"],
];
const SPARE_KEY = "sk_test_spare";
const SPARE = { provider: "stripe", accountId: "acct_spare", scope: "account", secretName: LOST_SECRET };
/** It goes straight to the ledger, so no journal holds it. */
const NEVER_STORED = ["stopEverything"];

const holderOf = (key) => release.agentForKey(world.services, { limit: async () => ({ success: true }) }, key);
const withKey = async (key, operation, input) => release[operation](world.services, await holderOf(key), input);
/** The migrations make a head of their own, which this one replaces. */
const copyOfLedger = () => dumpRows().map((row) => row.replace("insert into ledger_head", "replace into ledger_head"));

/** The story calls operations as 1978da6 named their inputs, and expects a new key in the answer. */
function adaptStory() {
  const { addAgent, addKey, addLimit, saveMember, saveRule } = release;
  const minor = (major) => Number(major) * 100;
  const showingKey = (make) => async (services, actor, input) =>
    release.showNewKey(services, actor, await make(services, actor, input));
  Object.assign(release, {
    addAgent: showingKey((services, actor, input) =>
      addAgent(services, actor, input.kind === "agent" ? { faces: "staff", ...input } : input),
    ),
    addKey: showingKey(addKey),
    addLimit: (services, actor, { amount, ...rest }) =>
      addLimit(services, actor, { ...rest, amountMinor: minor(amount) }),
    saveMember: (services, actor, { ceilings, ...rest }) =>
      saveMember(services, actor, { ...rest, ceilings: ceilings && { usd: minor(ceilings.usd) } }),
    saveRule: (services, actor, { currency, ...bounds }) => {
      const inMinor = Object.entries(bounds).map(([name, major]) => [`${name}Minor`, minor(major)]);
      return saveRule(services, actor, { currency, ...Object.fromEntries(inMinor) });
    },
  });
  world.coverWholeAccounts = () => owner("saveScope", { connectionId: release.STRIPE_CONNECTION, scope: "account" });
}

async function changeTimeZone() {
  await world.as(APPROVER, release.rejectRefund, { id: await ask("beforeZoneChange", 7900) });
  for (const timeZone of ["Asia/Tokyo", "America/New_York"]) {
    await owner("saveWorkspace", { name: "Sample shop", timeZone, reviewHours: 168, maxOpenRequests: 1000 });
    await owner("getOverview");
  }
}

async function addAndRemoveSettings() {
  await owner("saveMember", { email: "former@sample.example", role: "viewer" });
  await owner("removeMember", { email: "former@sample.example" });
  await owner("addLimit", { amount: "100", currency: "jpy", period: "day" });
  const { limits } = await owner("getSetup");
  await owner("removeLimit", { limitId: limits.find(({ currency }) => currency === "jpy").id });
  const connectionIds = [release.STRIPE_CONNECTION];
  for (const operation of ["deleteUnused", "archive"]) {
    const { agent } = await owner("addAgent", { name: `Sample ${operation} agent`, kind: "agent", connectionIds });
    await owner(operation, { agentId: agent.id });
  }

  const target = { name: "Former receiver", url: `${release.RECEIVER}/former`, secretName: "NOTICE_WEBHOOK" };
  await owner("addTarget", { kind: "webhook", ...target });
  const [listed] = await owner("getNotices");
  const targetId = (listed.target ?? listed).id;
  await owner("changeTarget", { targetId, ...target, name: "Renamed receiver" });
  await owner("testTarget", { targetId });
  await approved("capital", 8200, { email: CAPITAL_ADDRESS });
  await world.drain();
  await owner("removeTarget", { targetId });
}

const connectSpare = (as) => as("addConnection", { ...SPARE, name: "Spare", currencies: ["usd"] });

async function addAndDeleteWorkspace() {
  const { id } = await release.createWorkspace(world.services, OWNER, { name: "Trial", mode: "test", timeZone: "UTC" });
  const there = (operation, input) => world.as(OWNER, release[operation], input, world.services, id);
  world.stripe.createPayment(SPARE_KEY, { amount: 1000, currency: "usd" });
  world.now += 1000;
  await there("backfill", { connectionId: (await connectSpare(there)).id, from: "2027-03-01" });
  await world.drain();
  await there("deleteUnused");
  await world.pass(120_000);
}

async function eraseCustomer(keys) {
  await approved("erased", 8100, ERASED);
  await pay("askedAfterErasure", ERASED);
  await world.drain();
  await withKey(keys.recorder, "eraseCustomer", { customer: ERASED.email });
  await world.as(agentId, release.cancelRefund, { id: await ask("askedAfterErasure", 8300) });
}

const draft = async (verb, name, amountMinor) =>
  (await world.as(APPROVER, release.draftBulk, { verb, ids: [await ask(name, amountMinor)] })).id;

async function decideAtTheDesk() {
  const id = await ask("replaced", 9100);
  const { digest } = await world.as(ADMIN, release.getReview, { id });
  await world.as(ADMIN, release.refundLess, { id, digest, amountMinor: 6000 });
  const report = await draft("reject", "bulkRejected", 8400);
  // Never confirmed, so it lapses.
  await world.as(ADMIN, release.draftBulk, { verb: "approve", all: true });
  await world.as(APPROVER, release.confirmBulk, { id: report, message: BULK_MESSAGE, note: "Asked the organiser." });
  await world.drain();
  return report;
}

async function loseAndReplayPause() {
  const snapshot = await world.snapshot();
  await owner("pause");
  await owner("unpause", { choice: "send", ...(await owner("previewResume")).seen });
  await world.restore(snapshot);
  await world.journal().check();
  await world.drain();
}

async function breakConnection() {
  const { id: connectionId } = await connectSpare(owner);
  delete world.vars[LOST_SECRET];
  await owner("backfill", { connectionId, from: "2027-03-01" });
  await world.deliver(world.queue.pop());
  await owner("checkConnection", { connectionId }).catch(() => {});
}

/** The sweeper asks for another look at refunds that have succeeded. */
async function queueWatches() {
  [{ due_at: world.now }] = await world.sql("select due_at from refunds where id = ?", cases.paid.id);
  await release.sweep(world.services);
}

async function chooseTransfers(transfers) {
  const settings = { name: "Stripe", secretName: "PROVIDER_STRIPE", currencies: ["usd", "jpy", "mxn"], transfers };
  await owner("saveConnection", { connectionId: release.STRIPE_CONNECTION, ...settings });
}

async function leaveMoreUnderWay() {
  await chooseTransfers("reverse_both");
  await approved("withTransfer", 8700, { destination: "acct_seller", applicationFee: 500 });
  await chooseTransfers("reverse_nothing");
  const running = await draft("approve", "bulkRunning", 8600);
  await world.as(APPROVER, release.confirmBulk, { id: running });
  await ask("pendingBatch", 8800);
  return { running, draft: await draft("approve", "bulkDrafted", 8500) };
}

/** D1 stops answering once the journal has stored an approval. */
async function leaveBatchPending() {
  const { database } = world;
  database.batch = async (statements) => {
    if (statements[0].sql.startsWith('insert into "ledger_head"')) throw new Error("Network connection lost.");
    return database.transact(statements);
  };
  await world.approve(cases.pendingBatch.id, ADMIN).catch(() => {});
  delete database.batch;
  const { confirmed } = world.journalStorage.get("state");
  if (!world.journalBatches().some(({ number }) => number > confirmed.number)) throw new Error("No batch is pending.");
}

async function auditOf(kind) {
  return (await Array.fromAsync(await owner("exportAudit", { kind }))).flat();
}

async function recordAnswers(bulks) {
  for (const [name, each] of Object.entries(cases)) {
    each.paymentSeen = { ...(await owner("getPayment", { paymentId: each.payment })), refunds: undefined };
    if (!each.id) continue;
    each.refundSeen = await world.refund(each.id);
    each.digest = (await owner("getReview", { id: each.id })).digest;
    if (each.refundSeen.status !== CASES[name].was) console.warn(`${name} is ${each.refundSeen.status}.`);
  }
  const { statements, tallies } = await owner("getOverview");
  const { bulk, rows } = await owner("getBulk", { id: bulks.report });
  return {
    setup: await owner("getSetup"),
    audit: { change: await auditOf("change"), decision: await auditOf("decision"), refusal: await auditOf("refusal") },
    overview: { statements, tallies },
    bulkReport: { bulk, outcomes: rows.map(({ item }) => item.outcome) },
    jobs: await owner("getJobs"),
    receipt: (await owner("getReceipt", { id: cases.paid.id })).receipt,
  };
}

function ensureEveryEntryName(checkout) {
  const source = readFileSync(join(checkout, "src/ledger/entries.ts"), "utf8");
  const tables = [...source.matchAll(/const (?:CONDITIONS|WRITES) = \{([^}]*)\}/g)];
  const names = tables.flatMap(([, table]) => table.match(/(?<=^ {2})\w+/gm));
  const entries = world.journalBatches().flatMap((batch) => JSON.parse(batch.entries));
  const used = entries.flatMap(({ guards, writes }) => [...guards, ...writes].map(([name]) => name));
  const missing = names.filter((name) => !used.includes(name) && !NEVER_STORED.includes(name));
  if (missing.length > 0) throw new Error(`The journal holds no ${missing.join(", ")}.`);
  console.log(`The journal holds ${new Set(used).size} names in ${entries.length} entries.`);
}

export async function writeShop(load, folder, checkout) {
  await openWorld(load, ...MODULES);
  adaptStory();
  world.vars[LOST_SECRET] = SPARE_KEY;
  world.stripe.addKey(SPARE_KEY, "acct_spare");
  await world.setUp();
  const first = copyOfLedger();

  const { keys, retiredId } = await setUpShop();
  await changeTimeZone();
  await addAndRemoveSettings();
  await addAndDeleteWorkspace();
  const report = await decideAtTheDesk();
  await writeHistory(retiredId);
  const midway = copyOfLedger();

  await eraseCustomer(keys);
  await loseAndReplayPause();
  await leaveWorkUnderWay(queueWatches);
  const bulks = { report, ...(await leaveMoreUnderWay()) };
  await breakConnection();
  const { token } = await withKey(keys.agent, "createCustomerToken", { customer: CAPITAL_ADDRESS });
  // Some reads write: a first receipt stores its key.
  await owner("getReceipt", { id: cases.paid.id });
  await leaveBatchPending();

  const { now, queue } = world;
  const ledgers = { first, midway, last: copyOfLedger() };
  const stored = structuredClone({ ledgers, journal: [...world.journalStorage], queue, standIns: journals });
  await world.journal().check();
  const answers = await recordAnswers(bulks);
  const shop = { now, agentId, keys: { ...keys, customerToken: token }, bulks, cases, answers, stored };
  ensureEveryEntryName(checkout);
  writeFileSync(join(folder, "shop.json.gz"), gzipSync(JSON.stringify(shop), { level: 9 }));
}
