import { beforeEach, expect, it } from "vitest";
import { GATHER_MS } from "../../src/core/announcements.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { addChannel } from "../../src/features/notifications/operations/channels.ts";
import { addRefundNote, askQuestion } from "../../src/features/refunds/operations/notes.ts";
import { requestRefund } from "../../src/features/refunds/operations/refunds.ts";
import { sweepAnnouncements } from "../../src/features/review/announcements/announce.ts";
import { listAttention } from "../../src/features/review/operations/attention.ts";
import { pause, unpause } from "../../src/features/review/operations/pause.ts";
import { rejectRefund } from "../../src/features/review/operations/review.ts";
import { addLimit, saveRule } from "../../src/features/workspaces/operations/limits.ts";
import { saveMember } from "../../src/features/workspaces/operations/members.ts";
import { saveWorkspace } from "../../src/features/workspaces/operations/workspaces.ts";
import { sweep } from "../../src/worker/cron.ts";
import { newWorld } from "../support/workerd.ts";
import { AGENTS, OWNER, STRIPE_KEY, WORKSPACE_ID, type World } from "../support/world.ts";

const [ADMIN, APPROVER, VIEWER] = ["admin", "approver", "viewer"].map((role) => `${role}@sample.example`);

let world: World;
beforeEach(async () => {
  world = await newWorld();
  world.vars.EMAIL_FROM = "refunds@sample.example";
  for (const email of [ADMIN, APPROVER, VIEWER])
    await world.as(OWNER, saveMember, { email, role: email.split("@")[0] });
});

const plain = (subject) => subject.replace("[test] ", "");
const mailTo = (email) => world.mail.filter(({ to }) => to === email).map(({ subject }) => plain(subject));
const ask = async (amountMinor, payment = {}) => world.request(await world.pay(10_000, payment), amountMinor);

/** Sweeps even when no row is due, as the cron does. */
async function wait(ms, every = ms) {
  for (const end = world.now + ms; world.now < end; ) {
    await world.pass(every);
    await sweep(world.services);
    await world.drain();
  }
}

it("over a weekend, each trouble is announced once to someone who can act", async () => {
  await world.as(OWNER, addChannel, { kind: "slack", name: "#refunds", secretName: "NOTICE_SLACK" });
  await world.as(OWNER, addLimit, { amountMinor: 5000, currency: "usd", period: "total" });

  // Friday: a burst, whose first request goes out at once.
  const burst = [];
  for (let count = 0; count < 21; count++) {
    burst.push(await ask(1000));
    await world.drain();
    expect(mailTo(APPROVER)).toEqual(["A refund of $10.00 needs approval"]);
  }
  await wait(GATHER_MS, MINUTE_MS);
  const ofBurst = ["A refund of $10.00 needs approval", "20 refunds for $200.00 need approval"];
  expect(world.received.map(({ body }) => plain(JSON.parse(body).text))).toEqual(ofBurst);

  // The key is revoked. Five approvals fill the limit, and one request is ignored.
  world.stripe.revokeKey(STRIPE_KEY);
  for (const { id } of burst.slice(0, 5)) await world.approve(id);
  for (const { id } of burst.slice(6)) await world.as(OWNER, rejectRefund, { id });
  await wait(10 * MINUTE_MS, MINUTE_MS);
  await wait(12 * HOUR_MS, HOUR_MS);

  // Saturday: the key is mended, and the Slack channel dies.
  world.stripe.addKey(STRIPE_KEY, "acct_world");
  world.receiverStatus = 404;
  await wait(2 * DAY_MS, 2 * HOUR_MS);

  const reminder = "A refund of $10.00 is still waiting for a decision";
  const forApprovers = [...ofBurst, "5 refunds for $50.00 are approved, but held up", reminder, reminder, reminder];
  const forAdmins = [
    "The connection Stripe is not working",
    "The limit of $50.00 in total is full",
    "The channel #refunds is failing",
  ];
  expect(mailTo(APPROVER)).toEqual(forApprovers);
  for (const email of [ADMIN, OWNER]) expect(mailTo(email).sort()).toEqual([...forApprovers, ...forAdmins].sort());
  expect(mailTo(VIEWER)).toEqual([]);
  expect(await world.as(ADMIN, listAttention)).toMatchObject({
    attention: [],
    failingChannels: [{ name: "#refunds" }],
  });
}, 60_000);

it("gives a request's facts and a link, and nothing of the customer or of the agent's note", async () => {
  const paymentId = await world.pay(10_000, { email: "zyxa@sample.example", metadata: { order_id: "A-17" } });
  await world.request(paymentId, 100);
  await wait(GATHER_MS, GATHER_MS);
  await wait(GATHER_MS, GATHER_MS);
  const input = { paymentId, amountMinor: 200, requestKey: "zyxa-2", reason: "wrong_item", note: "Zyxa called" };
  const { approvalUrl } = await world.as(AGENTS[0], requestRefund, input);
  await world.drain();
  const { text } = world.mail.at(-1);
  expect(text).toContain(
    `$2.00 · Order A-17 · Reason: wrong item · Requested by ${AGENTS[0]} · Concerns: the payment has another refund`,
  );
  expect(text).toContain(approvalUrl);
  expect(JSON.stringify(world.mail)).not.toMatch(/zyxa/i);
});

it("asks for a second vote only those who can give it, and tells of an answer", async () => {
  await world.as(OWNER, saveRule, { currency: "usd", twoApproversAboveMinor: 1000 });
  const { id } = await ask(2000);
  await world.drain();
  await world.as(APPROVER, askQuestion, { id, question: "Was it returned?" });
  await world.as(AGENTS[0], addRefundNote, { id, note: "Yes." });
  await world.drain();
  await world.approve(id, APPROVER);
  await world.drain();
  const before = ["A refund of $20.00 needs approval", "A refund of $20.00 has an answer to a reviewer's question"];
  expect(mailTo(APPROVER)).toEqual(before);
  expect(mailTo(ADMIN)).toEqual([...before, "A refund of $20.00 needs a second approval"]);
});

it("reminds at the workspace's age, of a later request too, and then daily", async () => {
  await world.as(OWNER, saveWorkspace, { name: "World", reviewHours: 168, reminderHours: 2, maxOpenRequests: 10 });
  const start = world.now;
  await ask(100);
  await wait(5 * HOUR_MS, HOUR_MS);
  await ask(200);
  await wait(27 * HOUR_MS, HOUR_MS);
  const reminders = world.mail.filter(({ to, subject }) => to === APPROVER && subject.includes("still waiting"));
  expect(reminders.map(({ at, subject }) => [(at - start) / HOUR_MS, subject.match(/\$\S+/)[0]])).toEqual([
    [2, "$1.00"],
    [7, "$3.00"],
    [31, "$3.00"],
  ]);
});

it("announces each pause once, even if two sweeps race", async () => {
  for (const pauses of [1, 2]) {
    await world.as(APPROVER, pause);
    await Promise.all([0, 1].map((skew) => sweepAnnouncements({ ...world.services, now: () => world.now + skew })));
    await wait(2 * MINUTE_MS, MINUTE_MS);
    expect(mailTo(ADMIN)).toEqual(Array(pauses).fill("Sending is paused"));
    await world.as(ADMIN, unpause);
    await wait(MINUTE_MS);
  }
});

it("sums up the trouble that stood before anyone could hear, and a restore repeats none of it", async () => {
  world.vars.EMAIL_FROM = "";
  for (let count = 0; count < 7; count++) await world.approved(["fails_later"], 100);
  await wait(HOUR_MS);
  const point = await world.snapshot();
  world.vars.EMAIL_FROM = "refunds@sample.example";
  await wait(MINUTE_MS);
  await world.restore(point);
  await wait(20 * MINUTE_MS, 5 * MINUTE_MS);
  const summary = "7 refunds for $7.00 failed after they had succeeded";
  expect(mailTo(ADMIN)).toEqual([summary]);
  expect(mailTo(OWNER)).toEqual([summary, "The database was restored"]);
});

it("tells owners of storage and of a passkey once, however many workspaces there are", async () => {
  await world.addWorkspace("ws_other", "UTC");
  await world.sql("insert into email_opt_outs values (?, ?)", WORKSPACE_ID, APPROVER);
  await world.sql(
    `insert into passkeys (fingerprint, email, name, credential_id, public_key, hostname, created_at)
     values ('f', ?, 'Phone', 'c', 'k', 'localhost', ?)`,
    APPROVER,
    world.now,
  );
  const journal = world.journal();
  const status = journal.status.bind(journal);
  journal.status = async () => ({ ...(await status()), bytes: 7.5e9 });
  await wait(3 * MINUTE_MS, MINUTE_MS);
  const passkey = `A passkey was added for ${APPROVER}`;
  expect([OWNER, APPROVER, ADMIN].map(mailTo)).toEqual([[passkey, "Storage is running low"], [passkey], []]);
});

it("a quiet sweep reads no more for a fuller inbox, and writes nothing", async () => {
  async function costOfSweep() {
    await wait(2 * GATHER_MS, GATHER_MS);
    const cost = { read: 0, written: 0 };
    const batch = world.database.batch.bind(world.database);
    world.database.batch = async (statements) => {
      const results = await batch(statements);
      for (const { meta } of results) {
        cost.read += meta.rows_read;
        cost.written += meta.rows_written;
      }
      return results;
    };
    await sweepAnnouncements(world.services);
    Object.assign(world.database, { batch });
    return cost;
  }
  for (let count = 0; count < 2; count++) await ask(100);
  const few = await costOfSweep();
  for (let count = 0; count < 10; count++) await ask(100);
  expect(few.read).toBeGreaterThan(0);
  expect(await costOfSweep()).toEqual({ read: few.read, written: 0 });
});
