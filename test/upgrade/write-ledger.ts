/** Runs the release's own `World` through a week of a shop's life, and saves everything that it stored. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ADMIN, APPROVER, NOTES, OWNER, VIEWER } from "./cases.ts";
import { replaceStandIns } from "./stand-ins.ts";

const HOUR_MS = 3_600_000;
const OPERATIONS = ["refunds", "review", "payments", "evidence", "jobs"];
const SETTINGS = ["agents", "limits", "members", "notices", "workspaces"];
const FIRST_NAMES = "Alex Jane Sam Yui Noor José Lucía Mateo".split(" ");
const LAST_NAMES = "Rivera Doe Okafor Tanaka O'Neill".split(" ");

export let release;
export let world;
export let agentId;
export const journals = { stripe: [], clip: [] };
export const cases = {};

export const owner = (operation, input) => world.as(OWNER, release[operation], input);

/** `modules` are those that only this release has. */
export async function openWorld(load, ...modules) {
  release = await load(
    ...["test/support/world", "test/support/sqlite", "src/core/ids", "src/providers/stripe/event-types"],
    ...["src/sandbox/stripe/stand-in", "src/sandbox/clip/stand-in"],
    ...OPERATIONS.map((name) => `src/operations/${name}`),
    ...SETTINGS.map((name) => `src/operations/settings/${name}`),
    ...modules,
  );
  world = new release.World(new release.SqliteDatabase());
  world.vars.RECEIPT_SECRET = "a receipt secret of the sample shop, since rotated";
  world.services = world.servicesOn(world.database);
  replaceStandIns(release, world, (name) => ({ journal: (entry) => journals[name].push(structuredClone(entry)) }));
}

export async function setUpShop() {
  const connectionIds = [release.STRIPE_CONNECTION, release.CLIP_CONNECTION];
  await owner("saveMember", { email: ADMIN, role: "admin" });
  await owner("saveMember", { email: APPROVER, role: "approver", ceilings: { usd: "500" } });
  await owner("saveMember", { email: VIEWER, role: "viewer" });
  await owner("saveRule", { currency: "usd", byRuleUpTo: "50", twoApproversAbove: "200", refuseAbove: "900" });

  const revoked = await owner("addAgent", { name: "Sample support agent", kind: "agent", connectionIds });
  agentId = revoked.agent.id;
  await owner("revokeKey", { agentId, credentialId: release.sha256Hex(revoked.key) });
  const current = await owner("addKey", { agentId });
  const expired = await owner("addKey", { agentId, expiresInDays: 1 });
  const retired = await owner("addAgent", { name: "Sample retired agent", kind: "agent", connectionIds });
  const recorder = await owner("addAgent", { name: "Sample backend", kind: "recorder", connectionIds });
  await owner("addLimit", { amount: "5000", currency: "usd", period: "month" });
  await owner("addLimit", { amount: "3000", currency: "mxn", period: "day", appliesTo: agentId });
  const keys = { agent: current.key, revoked: revoked.key, expired: expired.key };
  return { keys: { ...keys, disabled: retired.key, recorder: recorder.key }, retiredId: retired.agent.id };
}

/** A new customer's payment. */
export async function pay(name, { provider = "stripe", currency = "usd", faults = [], ...more } = {}) {
  const index = Object.keys(cases).length;
  const first_name = FIRST_NAMES[index % FIRST_NAMES.length];
  const last_name = `${LAST_NAMES[index % LAST_NAMES.length]} (sample)`;
  const email = `customer${index}@sample.example`;
  const orderId = String(20_100 + index);
  const amount = 40_000 + 100 * index;
  const payment =
    provider === "clip"
      ? await world.payWithClip(amount, { reference: orderId, customer: { first_name, last_name, email } })
      : await world.pay(amount, {
          currency,
          name: `${first_name} ${last_name}`,
          email,
          metadata: { order_id: orderId },
          ...more,
        });
  world[provider].scriptFaults(payment, faults);
  cases[name] = { provider, payment };
  return payment;
}

export async function ask(name, amountMinor, { agent = agentId, ...options } = {}) {
  const paymentId = cases[name]?.payment ?? (await pay(name, options));
  const request = { paymentId, amountMinor, requestKey: name, reason: "requested_by_customer", note: NOTES.request };
  const { id } = await world.as(agent, release.requestRefund, request);
  Object.assign(cases[name], { id, request });
  return id;
}

export async function approved(name, amountMinor, options) {
  const id = await ask(name, amountMinor, options);
  await world.approve(id, ADMIN);
  return id;
}

/** Works on this refund once, and leaves every other message waiting. */
const send = (refundId) => world.deliver({ body: { refundId }, attempts: 1 });

/** The object is out of reach when the provider answers, so the answer goes to the queue. */
function sendUnreported(refundId) {
  const refundObject = (id) => ({
    execute: (call) =>
      call.command.type === "report" ? Promise.reject(new Error("Out of reach")) : world.objectFor(id).execute(call),
  });
  return world.deliver({ body: { refundId }, attempts: 1 }, { ...world.services, refundObject });
}

export async function writeHistory(retiredId) {
  await ask("expired", 8000);
  await world.pass(7 * 24 * HOUR_MS + HOUR_MS);

  await approved("paid", 7500);
  await ask("paidByRule", 2500);
  await world.approve(await approved("paidByTwo", 25_000), APPROVER);
  await approved("paidInYen", 4800, { currency: "jpy" });
  await approved("paidByClip", 12_050, { provider: "clip" });
  await world.as(APPROVER, release.rejectRefund, { id: await ask("rejected", 9000), note: NOTES.rejection });
  await world.as(agentId, release.cancelRefund, { id: await ask("canceledByAgent", 6100) });
  await world.as(ADMIN, release.cancelRefund, { id: await ask("canceledByAdmin", 6200) });
  await ask("canceledByDisabling", 6300, { agent: retiredId });
  await owner("setAgentDisabled", { agentId: retiredId, disabled: true });
  await approved("refusedByClip", 13_000, { provider: "clip", faults: ["balance_too_low"] });
  await approved("refusedByStripe", 6400, { faults: ["balance_insufficient"] });
  await approved("failedLate", 6500, { faults: ["fails_later"] });
  await approved("failedOnDispute", 6600);
  world.stripe.dispute(cases.failedOnDispute.payment);
  await ask("disputed", 6700);
  world.stripe.dispute(cases.disputed.payment);
  await approved("returned", 6800);
  world.stripe.refundOutside(cases.returned.payment, 1500);
  await approved("resolvedAsRefunded", 14_000, { provider: "clip", faults: ["reply_lost"] });
  await approved("resolvedAsNotRefunded", 15_000, { provider: "clip", faults: ["request_lost"] });
  await approved("unknownAtClip", 16_000, { provider: "clip", faults: ["reply_lost"] });
  await world.pass(2 * HOUR_MS);

  const resolve = (name, outcome, note) =>
    world.as(ADMIN, release.resolveRefund, { id: cases[name].id, outcome, note });
  await resolve("resolvedAsRefunded", "refunded", NOTES.refunded);
  await resolve("resolvedAsNotRefunded", "not_refunded", NOTES.notRefunded);
  await ask("awaiting", 7000);
  await world.approve(await ask("oneOfTwoVotes", 30_000), APPROVER);
  await world.request(cases.paid.payment, 99_000, { agent: agentId, requestKey: "too-much" }).catch(() => {});
  await world.drain();
}

async function loseRowToRestore() {
  await pay("lostToRestore");
  const [snapshot, queue] = [await world.snapshot(), [...world.queue]];
  await send(await approved("lostToRestore", 7100));
  await world.restore(snapshot);
  world.queue = queue;
  world.runners.clear();
}

/** The moment of the upgrade: work of every kind is under way. */
export async function leaveWorkUnderWay(firstOfAll) {
  const { webhookMode } = world.stripe;
  world.stripe.webhookMode = "drop";
  world.stripe.laterMs = HOUR_MS;
  await firstOfAll();
  await send(await approved("pending", 7200, { faults: ["pending"] }));
  await send(await approved("pendingAtClip", 17_000, { provider: "clip", faults: ["pending"] }));
  await send(await approved("replyLost", 7300, { faults: ["reply_lost"] }));
  await send(await approved("requestLost", 7400, { faults: ["request_lost"] }));
  await sendUnreported(await approved("answerQueued", 7600));
  await sendUnreported(await approved("clipAnswerQueued", 18_000, { provider: "clip" }));
  await sendUnreported(await approved("refusalQueued", 19_000, { provider: "clip", faults: ["balance_too_low"] }));

  await owner("addTarget", { kind: "webhook", name: "Shop", url: release.RECEIVER, secretName: "NOTICE_WEBHOOK" });
  await owner("addTarget", { kind: "slack", name: "Support channel", secretName: "NOTICE_SLACK" });
  await ask("announced", 7700);
  await world.as(APPROVER, release.pause);
  await send(await ask("heldByPause", 3000));
  await approved("approved", 7800);

  await pay("refundedOutside");
  world.stripe.webhookMode = webhookMode;
  world.stripe.refundOutside(cases.refundedOutside.payment, 2200);
  world.stripe.setRefundStatus(world.stripe.refundsOf(cases.pending.payment)[0].id, "requires_action");
  world.stripe.setRefundStatus(world.stripe.refundsOf(cases.pending.payment)[0].id, "pending");
  await world.stripe.tick();
  for (const webhook of world.webhooks.splice(0)) await world.deliverWebhook(webhook);
  await world.coverWholeAccounts();
  await owner("backfill", { connectionId: release.STRIPE_CONNECTION, from: "2027-03-01" });
}

/** What the release itself answers, for today's answers to be held against. */
async function recordAnswers() {
  for (const [name, each] of Object.entries(cases)) {
    each.paymentSeen = { ...(await owner("getPayment", { paymentId: each.payment })), refunds: undefined };
    if (each.id && name !== "lostToRestore") each.refundSeen = await world.refund(each.id);
  }
  return {
    setup: await owner("getSetup"),
    changes: (await owner("getAudit")).entries,
    refusals: (await owner("getAudit", { kind: "refusal" })).entries,
    totals: (await owner("getOverview")).totals,
    receipt: (await owner("getReceipt", { id: cases.paid.id })).receipt,
  };
}

export function dumpRows() {
  const tables = world.database.all("select name from sqlite_master where type = 'table' and name not glob 'sqlite*'");
  return tables.flatMap(({ name }) => {
    const columns = world.database.all("select name from pragma_table_info(?)", name);
    const values = columns.map((column) => `quote("${column.name}")`).join(" || ',' || ");
    return world.database
      .all(`select ${values} as row from ${name}`)
      .map(({ row }) => `insert into ${name} values (${row});`);
  });
}

export async function writeLedger(load, folder) {
  await openWorld(load);
  await world.setUp();
  const { keys, retiredId } = await setUpShop();
  await writeHistory(retiredId);
  await leaveWorkUnderWay(loseRowToRestore);
  const answers = await recordAnswers();

  const save = (file, lines) => writeFileSync(join(folder, file), `${lines.join("\n")}\n`);
  const saveRecords = (name, records) =>
    save(
      `${name}.jsonl`,
      records.map((record) => JSON.stringify(record)),
    );
  save("ledger.sql", dumpRows());
  saveRecords("queue", world.queue);
  saveRecords("objects", [...world.notes]);
  saveRecords("stripe", journals.stripe);
  saveRecords("clip", journals.clip);
  saveRecords("cases", Object.entries(cases));
  save("shop.json", [JSON.stringify({ now: world.now, agentId, keys, ...answers }, null, 1)]);
}
