import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { decodeJwt } from "jose";
import { beforeEach, expect, it, onTestFinished, vi } from "vitest";
import { verifyCommand } from "../../src/cli/verify.ts";
import { formatFingerprint, passkeyFingerprint } from "../../src/core/passkeys.ts";
import { DAY_MS } from "../../src/core/time/calendar.ts";
import { insertPasskey } from "../../src/features/auth/queries/passkeys.ts";
import { getReceipt } from "../../src/features/refunds/operations/receipts.ts";
import { publicKeys } from "../../src/features/refunds/receipts.ts";
import { approveRefund, getReview } from "../../src/features/review/operations/review.ts";
import { saveMember } from "../../src/features/workspaces/operations/members.ts";
import { getSignedIn, putBehindAccess } from "../support/access.ts";
import { openTransports } from "../support/transports.ts";
import { AGENTS, OWNER, WORKSPACE_ID } from "../support/world.ts";

const SECOND = "second@sample.example";
const BASE = `/admin/w/${WORKSPACE_ID}`;

let gateway;
let world;
beforeEach(async () => {
  gateway = await openTransports();
  ({ world } = gateway);
  putBehindAccess(gateway);
  await world.as(OWNER, saveMember, { email: SECOND, role: "approver" });
});

function requirePasskeys(value = "all") {
  for (const vars of [world.vars, gateway.env]) vars.REQUIRE_PASSKEYS = value;
}

async function open(path, email = OWNER) {
  const response = await getSignedIn(gateway, path, email);
  const text = await response.text();
  expect(response.status, text).toBe(200);
  return text;
}

async function givePasskey(email, more = {}) {
  const publicKey = randomUUID();
  const fingerprint = passkeyFingerprint(email, publicKey);
  const key = { fingerprint, email, name: "Phone", credentialId: publicKey, publicKey, hostname: "refunds.example" };
  const times = { createdAt: world.now, confirmedAt: world.now, confirmedBy: OWNER, removedAt: null };
  await world.services.ledger.batch(insertPasskey({ ...key, ...times, ...more }));
  return fingerprint;
}

/** The operation, as the console calls it once it has verified an assertion. */
const signed = (operation, fingerprint) => (services, actor, input) => {
  const passkey = { fingerprint, nonce: randomUUID(), useId: randomUUID(), at: world.now };
  return operation(services, { ...actor, passkey }, input);
};
const needTwoAbove = (twoApproversAboveMinor) => {
  const rule = { byRuleUpToMinor: null, twoApproversAboveMinor, refuseAboveMinor: null };
  return world.sql("update workspaces set rules = ?", JSON.stringify({ usd: rule, jpy: rule, mxn: rule }));
};

it("People says who has a passkey and who waits, and never a waiting one's fingerprint", async () => {
  expect(await open(`${BASE}/members`)).not.toContain("No passkey");
  requirePasskeys();
  await givePasskey(OWNER);
  const waiting = await givePasskey(SECOND, { confirmedAt: null });
  const page = await open(`${BASE}/members`);
  expect(page).toMatch(/Set in OWNER_EMAILS · Has a passkey/);
  expect(page).toContain("Passkey waits to be confirmed");
  for (const form of [waiting, formatFingerprint(waiting)]) expect(page).not.toContain(form);
  world.now += DAY_MS;
  expect(await open(`${BASE}/members`)).toContain("No passkey");
});

it("Set-up is not ready until enough approvers have a passkey that works", async () => {
  const READY = "This workspace is ready";
  const setup = () => open(`${BASE}/setup`);
  expect(await setup()).toContain(READY);
  requirePasskeys();
  for (const useless of [{ confirmedAt: null }, { removedAt: 1 }, { hostname: "old.example" }])
    await givePasskey(OWNER, useless);
  await givePasskey("stranger@sample.example");
  expect(await setup()).toContain("Nobody who can approve USD has a confirmed passkey.");
  await givePasskey(OWNER);
  expect(await setup()).toContain(READY);

  await needTwoAbove(5000);
  expect(await setup()).toContain("until a second person can approve them and has a confirmed passkey");
  await needTwoAbove(0);
  expect(await setup()).toContain("needs two approvers, and only one has a confirmed passkey");
  expect(await setup()).not.toContain(READY);
  await givePasskey(SECOND);
  expect(await setup()).toContain(READY);
});

it("the review page tells a reviewer who cannot sign before they press, and leads them back", async () => {
  const path = `/admin/refunds/${(await world.request(await world.pay(), 2500)).id}`;
  expect(await open(path)).not.toContain("Approving takes a passkey");
  requirePasskeys();
  await givePasskey(SECOND);
  expect(await open(path)).toContain("you have none yet");
  expect(await open(path)).toContain(`/admin/passkeys?back=${encodeURIComponent(path)}`);
  await givePasskey(OWNER, { hostname: "old.example" });
  expect(await open(path)).toContain("made for another URL");
  await givePasskey(OWNER, { confirmedAt: null });
  expect(await open(path)).toContain("has not been confirmed yet");
  await givePasskey(OWNER);
  expect(await open(path)).not.toContain("Approving takes a passkey");
});

it("the timeline, the audit log and the receipt mark what was signed, and nothing else", async () => {
  await needTwoAbove(0);
  const { id } = await world.request(await world.pay(), 2500);
  await world.approve(id, SECOND);
  requirePasskeys();
  const fingerprint = await givePasskey(OWNER);
  const { digest } = await world.as(OWNER, getReview, { id });
  await world.as(OWNER, signed(approveRefund, fingerprint), { id, digest });
  await world.as(OWNER, signed(saveMember, fingerprint), { email: "third@sample.example", role: "viewer" });
  await world.drain();

  const marked = (parts) => parts.filter((part) => part.includes("Signed with a passkey"));
  expect(marked((await open(`/admin/refunds/${id}`)).split("<li>"))).toEqual([expect.stringContaining(OWNER)]);
  expect((await open(`${BASE}/audit`)).match(/Signed with a passkey/g)).toHaveLength(2);
  expect(marked((await open(`${BASE}/audit.csv`)).split("\n")).sort()).toEqual([
    expect.stringContaining("Approved a refund of $25.00"),
    expect.stringContaining("third@sample.example"),
  ]);

  const { receipt } = await world.as(OWNER, getReceipt, { id });
  const { events, ...claims } = decodeJwt(receipt);
  expect(claims).toMatchObject({ approvedBy: [SECOND, OWNER], signedWithPasskeyBy: [OWNER] });
  expect(events.filter((event) => event.signedWithPasskey)).toMatchObject([{ type: "approved", actor: OWNER }]);
  const forAgent = decodeJwt((await world.as(AGENTS[0], getReceipt, { id })).receipt);
  expect(forAgent.signedWithPasskeyBy).toEqual([expect.stringMatching(/^usr_/)]);

  const folder = mkdtempSync(join(tmpdir(), "receipt-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [file, keys] = [join(folder, "receipt.jws"), join(folder, "keys.json")];
  writeFileSync(file, receipt);
  writeFileSync(keys, JSON.stringify(await publicKeys(world.services)));
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  await verifyCommand().parseAsync([file, "--keys", keys], { from: "user" });
  expect(log).toHaveBeenCalledWith(`Signed with a passkey by ${OWNER}.`);
});

it("/health names a REQUIRE_PASSKEYS that it does not know", async () => {
  requirePasskeys("off");
  const { status, body } = await gateway.http([], "/health");
  expect([status, body.detail]).toEqual([503, expect.stringContaining("REQUIRE_PASSKEYS must be live, all or none")]);
  for (const value of ["", "Live", "all", "none"]) {
    requirePasskeys(value);
    expect((await gateway.http([], "/health")).status).toBe(200);
  }
});
