import { beforeEach, expect, it } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { addChannel, getChannels, testChannel } from "../../src/features/notifications/operations/channels.ts";
import { getListeners, switchOwnEmail, testOwnEmail } from "../../src/features/notifications/operations/email.ts";
import { listFailingChannels } from "../../src/features/notifications/queries/recipients.ts";
import { alertWrites, findRecipients } from "../../src/features/notifications/recipients.ts";
import { commitWrites } from "../../src/platform/journal/commit.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { OWNER, WORKSPACE_ID, World } from "../support/world.ts";

const [ADMIN, APPROVER, VIEWER] = ["admin", "approver", "viewer"].map((role) => `${role}@mail.example`);
const workspace = { id: WORKSPACE_ID, name: "Marked shop", mode: "test" };
const FOR_OWNERS = { code: "restored" };
const FOR_ADMINS = { code: "paused", by: "member" };
const FOR_APPROVERS = {
  code: "refunds",
  topic: "request",
  totals: [{ count: 2, amountMinor: 500, currency: "usd" }],
  refunds: [],
};

let world: World;
const member = (email, role) => ["putMember", WORKSPACE_ID, { email, role, ceilings: {} }];
beforeEach(async () => {
  world = await new World(new SqliteDatabase()).setUp();
  world.vars.EMAIL_FROM = "refunds@sample.example";
  await world.sql("delete from members");
  await commitWrites(world.services, [member(ADMIN, "admin"), member(APPROVER, "approver"), member(VIEWER, "viewer")]);
});

/** Sends no wake-up message, so the sweeper must find them. */
async function announce(facts, key = crypto.randomUUID()) {
  const recipients = await findRecipients(world.services, WORKSPACE_ID);
  const { writes } = alertWrites(recipients, { workspace, ...facts }, key, world.now);
  if (writes.length > 0) await commitWrites(world.services, writes);
}
async function mailedTo(waitMs = 2 * MINUTE_MS) {
  await world.pass(waitMs);
  const mail = world.mail.splice(0).filter(({ text }) => text.includes(workspace.name));
  return mail.map(({ to }) => to).sort();
}
const failing = () => world.services.ledger.run(listFailingChannels(WORKSPACE_ID, world.services.settings));
const ownRow = async () =>
  (await world.sql("select * from notices where snapshot ->> 'code' = 'restored' and recipient = ?", OWNER))[0];

it.each([
  [FOR_OWNERS, [OWNER]],
  [FOR_ADMINS, [ADMIN, OWNER]],
  [FOR_APPROVERS, [ADMIN, APPROVER, OWNER]],
])("mails %o once to each person who can act on it", async (alert, people) => {
  await announce(alert, "same");
  await announce(alert, "same");
  expect(await mailedTo()).toEqual(people);
});

it("sends nothing without a sender, and says that nobody would hear", async () => {
  world.vars.EMAIL_FROM = "";
  await announce(FOR_ADMINS);
  expect(await mailedTo()).toEqual([]);
  expect(await world.as(OWNER, getListeners)).toEqual({ channelNames: [], approversByEmail: 0 });
});

it("drops the mail of someone who left, lost their role or turned it off before the send", async () => {
  await announce(FOR_APPROVERS);
  await commitWrites(world.services, [["deleteMember", WORKSPACE_ID, ADMIN], member(APPROVER, "viewer")]);
  await world.as(OWNER, switchOwnEmail, { turn: "off" });
  expect(await mailedTo()).toEqual([]);
  expect((await world.as(OWNER, getListeners)).approversByEmail).toBe(0);
});

it("tells an owner of a new passkey even with e-mail off", async () => {
  await world.as(OWNER, switchOwnEmail, { turn: "off" });
  await announce(FOR_OWNERS);
  await announce({ code: "passkey_added", email: VIEWER });
  expect(await mailedTo()).toEqual([OWNER, VIEWER]);
  await world.as(OWNER, switchOwnEmail, { turn: "on" });
  await announce(FOR_OWNERS);
  expect(await mailedTo()).toEqual([OWNER]);
});

it("keeps a name from adding a header", async () => {
  await announce({ code: "channel_failing", name: `x\r\nBcc: other@mail.example ${"y".repeat(1000)}` });
  await world.pass(2 * MINUTE_MS);
  expect(world.mail[0].subject).toMatch(/^[^\r\n]{200}$/);
});

it.each([
  ["E_RECIPIENT_SUPPRESSED", "failed", 1],
  ["E_SENDER_NOT_VERIFIED", "failed", 1],
  ["E_VALIDATION_ERROR", "failed", 1],
  ["E_DELIVERY_FAILED", "failed", 3],
  ["E_DAILY_LIMIT_EXCEEDED", "waiting", 1],
  ["E_RATE_LIMIT_EXCEEDED", "waiting", 7],
  ["E_EMAIL_SENDING_NOT_READY", "waiting", 7],
])("an hour of %s leaves it %s after %d tries, and the channel failing", async (code, state, tries) => {
  world.mailErrors.set(OWNER, code);
  await announce(FOR_OWNERS);
  await world.pass(HOUR_MS);
  expect(await ownRow()).toMatchObject({ state, tries, result: expect.stringContaining(code) });
  expect((await ownRow()).result).not.toContain("@");
  expect(await failing()).toMatchObject([{ kind: "email", recipients: [OWNER] }]);

  world.mailErrors.clear();
  if (state === "failed") await world.as(OWNER, testOwnEmail);
  else await world.pass(DAY_MS / 3);
  expect(await failing()).toEqual([]);
});

it("one refused address stops nobody else's mail, and is forgotten when its member leaves", async () => {
  world.mailErrors.set(ADMIN, "E_RECIPIENT_SUPPRESSED");
  await announce(FOR_APPROVERS);
  expect(await mailedTo()).toEqual([APPROVER, OWNER]);
  expect(await failing()).toMatchObject([{ recipients: [ADMIN] }]);
  await commitWrites(world.services, [["deleteMember", WORKSPACE_ID, ADMIN]]);
  expect(await failing()).toEqual([]);
});

it("counts Slack as failing only after a brief outage, and until a test arrives", async () => {
  await world.as(OWNER, addChannel, { kind: "slack", name: "#refunds", secretName: "NOTICE_SLACK" });
  world.receiverStatus = 404;
  await announce(FOR_ADMINS);
  await world.pass(2 * MINUTE_MS);
  expect(world.received.length).toBeGreaterThan(0);
  expect(await failing()).toEqual([]);
  await world.pass(10 * MINUTE_MS);
  expect(await failing()).toMatchObject([{ name: "#refunds", problem: "It answered 404." }]);
  expect((await world.as(OWNER, getListeners)).channelNames).toEqual([]);

  world.receiverStatus = 200;
  await world.as(OWNER, testChannel, { channelId: (await world.as(OWNER, getChannels))[0].channel.id });
  expect(await failing()).toEqual([]);
});
