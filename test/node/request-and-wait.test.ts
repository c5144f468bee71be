/** MCP's `request_refund`, through the transport, on a virtual clock with Stripe's and D1's real delays. */
import { beforeEach, expect, it, vi } from "vitest";
import { bearer, forCustomer, openTransports, STAFF_KEY } from "../support/transports.ts";
import { AGENTS, STRIPE_KEY, WORKSPACE_ID } from "../support/world.ts";

const TRIP_MS = 40;
const KIM = "kim@sample.example";
const staff = bearer(STAFF_KEY);

let world;
let transports;
let paymentId: string;
let stripeMs: { GET: number; POST: number };
/** The Worker's own trips to D1. Those of objects and of the consumer are not counted. */
let trips: number;
let beforeTrip: () => unknown;
let alarms: { at: number; ring(): void }[];

const sleep = (ms) => new Promise<void>((ring) => alarms.push({ at: world.now + ms, ring }));

beforeEach(async () => {
  transports = await openTransports();
  ({ world } = transports);
  const rules = {
    usd: { byRuleUpToMinor: 5000, twoApproversAboveMinor: null, refuseAboveMinor: null, agentIds: AGENTS },
  };
  await world.sql("update workspaces set rules = ?", JSON.stringify(rules));
  await world.sql(
    "insert into limits (id, workspace_id, currency, period, amount_minor) values ('lim', ?, 'usd', 'day', 9000000)",
    WORKSPACE_ID,
  );
  paymentId = await world.pay(10_000, { email: KIM });

  [alarms, trips, beforeTrip, stripeMs] = [[], 0, () => {}, { GET: 230, POST: 1200 }];
  vi.stubGlobal("scheduler", { wait: sleep });
  const { database } = world;
  transports.env.DB = {
    prepare: database.prepare,
    async batch(statements) {
      trips++;
      await beforeTrip();
      await sleep(TRIP_MS / 2);
      const answers = await database.batch(statements);
      await sleep(TRIP_MS / 2);
      return answers;
    },
  };
});

/** Moves the clock from alarm to alarm until `work` is done. `ms` counts from when the first request was stored. */
async function timed(work, { hasConsumer = true } = {}) {
  const { network } = Object.getPrototypeOf(world);
  world.network = async (url, init) => {
    await sleep(stripeMs[init.method]);
    return network.call(world, url, init);
  };
  const realTimeout = setTimeout;
  // Only the limit on the whole wait moves to the virtual clock.
  vi.stubGlobal("setTimeout", (ring, ms) => (ms === 3000 ? sleep(ms).then(ring) : realTimeout(ring, ms)));
  let result;
  let storedAt;
  let statusAt;
  let status;
  const done = work().finally(() => {
    result = { ms: world.now - storedAt, lateMs: world.now - statusAt };
  });
  while (!result) {
    for (let turns = 0; turns < 5; turns++) await new Promise(setImmediate);
    const [row] = world.database.all("select status from refunds");
    if (row) storedAt ??= world.now;
    if (row?.status !== status) [status, statusAt] = [row?.status, world.now];
    const due = hasConsumer ? world.queue.findIndex(({ at }) => at <= world.now) : -1;
    if (due !== -1) world.deliver(world.queue.splice(due, 1)[0]);
    else if (!result && alarms.length > 0) {
      world.now = Math.min(...alarms.map(({ at }) => at));
      for (const alarm of alarms) if (alarm.at === world.now) alarm.ring();
      alarms = alarms.filter(({ at }) => at > world.now);
    }
  }
  vi.stubGlobal("setTimeout", realTimeout);
  delete world.network;
  return { answer: await done, ms: result.ms || 0, lateMs: result.lateMs };
}

const input = (more = {}) => ({ paymentId, amountMinor: 2500, currency: "usd", requestKey: "k", ...more });
const request = ({ headers = staff, hasConsumer = true, ...more } = {}) =>
  timed(() => transports.tool(headers, "request_refund", input(more)), { hasConsumer });

it.each([1200, 1250, 1300, 1350, 1400, 2300])(
  "tells of a refund that takes %i ms within a quarter of a second, and asks for no status call",
  async (POST) => {
    stripeMs.POST = POST;
    const { answer, lateMs } = await request();
    expect(answer).toMatchObject({ status: "succeeded", replayed: false, providerRefundId: expect.any(String) });
    expect(answer.nextStep).toBe(
      "The provider made the refund. Tell the user that it can take 5 to 10 business days to show.",
    );
    expect(lateMs).toBeLessThanOrEqual(250);
    expect(world.paidOut(paymentId)).toEqual([2500]);
  },
);

it("gives up on a slow send within 3 seconds, and a repeat waits for the same one", async () => {
  stripeMs.POST = 4000;
  const { answer, ms } = await request();
  expect(answer).toMatchObject({ status: "submitting", nextStep: expect.stringContaining("Check the status again") });
  expect(ms).toBeGreaterThan(2750);
  expect(ms).toBeLessThanOrEqual(3000);
  expect((await request()).answer).toMatchObject({ status: "succeeded", replayed: true, requestKey: "k" });
  expect(world.paidOut(paymentId)).toEqual([2500]);
});

it("leaves HTTP answering at once", async () => {
  const { answer, ms } = await timed(() => transports.http(staff, "/v1/refunds", input()));
  expect([answer.status, answer.body.status, ms]).toEqual([201, "approved", 0]);
});

it("does not wait for a person", async () => {
  expect(await request({ amountMinor: 6000 })).toMatchObject({ answer: { status: "awaiting_approval" }, ms: 0 });
});

it("does not wait for a pause, and names it", async () => {
  await timed(() => transports.http(staff, "/v1/refunds", input()), { hasConsumer: false });
  transports.env.SENDS_PAUSED = "true";
  const before = world.now;
  const { answer } = await request({ hasConsumer: false });
  expect(answer).toMatchObject({ status: "approved", nextStep: expect.stringMatching(/Held up: .*paused/i) });
  expect(world.now - before).toBe(TRIP_MS);
});

it("does not wait on a connection that has a problem", async () => {
  await world.sql("update connections set problem = ?", JSON.stringify({ code: "key_rejected", provider: "Stripe" }));
  expect(await request({ hasConsumer: false })).toMatchObject({ answer: { status: "approved" }, ms: 0 });
});

it.each([
  ["pending", "pending", "Tell the user it is pending"],
  ["rate_limited", "approved", "Held up"],
  ["reply_lost", "outcome_unknown", "do not say that it succeeded"],
])("stops as soon as the send ends in %s", async (fault, status, advice) => {
  world.stripe.scriptFaults(paymentId, [fault]);
  const { answer, lateMs } = await request();
  expect(answer).toMatchObject({ status, nextStep: expect.stringContaining(advice) });
  expect(lateMs).toBeLessThanOrEqual(250);
});

it("stops when the provider cannot be read, which changes no status", async () => {
  world.stripe.fetch = async () => Response.json({ error: { type: "api_error" } }, { status: 500 });
  const { answer, ms } = await request();
  expect(answer).toMatchObject({ status: "approved", nextStep: expect.stringContaining("Held up") });
  expect(ms).toBeLessThan(750);
});

it.each([
  ["staff", staff, expect.any(String)],
  ["a customer", forCustomer(KIM), undefined],
])("stops when the refund goes back to a person, in words for %s", async (_name, headers, approvalUrl) => {
  await world.stripe.fetch(`${world.vars.STRIPE_API_URL}/v1/refunds`, {
    method: "POST",
    headers: { Authorization: `Bearer ${STRIPE_KEY}`, "Content-Type": "application/x-www-form-urlencoded" },
    body: `payment_intent=${paymentId}&amount=100`,
  });
  const { answer, ms, lateMs } = await request({ headers });
  expect([answer.status, answer.approvalUrl]).toEqual(["awaiting_approval", approvalUrl]);
  expect(ms).toBeGreaterThan(0);
  expect(lateMs).toBeLessThanOrEqual(250);
});

it("tells a customer their own outcome with no threshold, and nothing of another's", async () => {
  const { answer } = await request({ headers: forCustomer(KIM) });
  expect(answer.status).toBe("succeeded");
  expect(JSON.stringify(answer)).not.toMatch(/\$50|\/admin/);
  const other = await request({ headers: forCustomer("lee@sample.example") });
  expect(other.answer).toHaveProperty("code");
  expect(JSON.stringify(other.answer)).not.toMatch(/succeeded|rf_/);
});

const isStored = () => world.database.all("select id from refunds").length > 0;

it.each([
  ["every poll fails", () => (beforeTrip = () => isStored() && Promise.reject(new Error("Network connection lost.")))],
  ["a poll hangs", () => (beforeTrip = () => isStored() && new Promise(() => {}))],
  ["it cannot sleep", () => vi.stubGlobal("scheduler", { wait: () => Promise.reject(new Error("Canceled")) })],
])("answers with the accepted request if %s", async (_name, breakIt) => {
  breakIt();
  const { answer, ms } = await request();
  expect(answer).toMatchObject({ status: "approved", replayed: false });
  expect(ms).toBeLessThanOrEqual(3000);
});

it.each([
  ["together", 0],
  ["one after another", 130],
])("keeps the largest batch under an invocation's 1,000 queries when its requests end %s", async (_name, gapMs) => {
  let calls = 0;
  transports.env.REFUND_REQUEST.getByName = (id) => ({
    execute: (call) => sleep(gapMs * calls++).then(() => world.objectFor(id).execute(call)),
  });
  const params = { name: "request_refund", arguments: input() };
  const batch = Array.from({ length: 100 }, (_, id) => ({ jsonrpc: "2.0", id, method: "tools/call", params }));
  const post = new Request(`${world.vars.PUBLIC_URL}/mcp`, {
    method: "POST",
    headers: [...staff, ["Content-Type", "application/json"]],
    body: JSON.stringify(batch),
  });
  const { answer } = await timed(async () => (await transports.send(post)).json(), { hasConsumer: false });
  expect(answer.map(({ result }) => result.structuredContent.status)).toEqual(Array(100).fill("approved"));
  expect(trips).toBeLessThan(600);
});
