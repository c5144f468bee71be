/** What an assertion is good for, and how passkeys come and go. */
import { beforeEach, describe, expect, it } from "vitest";
import { DAY_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import {
  addPasskey,
  confirmPasskey,
  getPasskeys,
  MAX_PASSKEYS_PER_PERSON,
  removePasskey,
} from "../../src/features/auth/operations/passkeys.ts";
import { enrolmentOptions, signingOptions, verifySignature } from "../../src/features/auth/webauthn.ts";
import { pause, unpause } from "../../src/features/review/operations/pause.ts";
import { approveRefund, getReview } from "../../src/features/review/operations/review.ts";
import { addLimit } from "../../src/features/workspaces/operations/limits.ts";
import { saveMember } from "../../src/features/workspaces/operations/members.ts";
import { createWorkspace, getWorkspaceCopy } from "../../src/features/workspaces/operations/workspaces.ts";
import { sweep } from "../../src/worker/cron.ts";
import { newAuthenticator } from "../support/authenticator.ts";
import { newWorld, refusal } from "../support/workerd.ts";
import { OWNER, WORKSPACE_ID, type World } from "../support/world.ts";

const APPROVER = "approver@sample.example";
const FORM = { email: OWNER, action: "/admin/refunds/ref_1/less", fields: { amount: "10.00", note: "a\r\nb" } };
const NEEDS_PASSKEY = { refusal: { needsPasskey: true } };
let world: World;
let owners;

async function enrol(email: string, device = undefined, how = {}) {
  device ??= await newAuthenticator(email, world.vars.PUBLIC_URL);
  const { nonce, options } = enrolmentOptions(world.services, email, []);
  await addPasskey(world.services, email, { name: "Phone" }, { nonce, credential: device.create(options, how) });
  return device;
}

async function sign(device, form = { ...FORM, email: device.email }, how = {}) {
  const { nonce, options } = signingOptions(world.services, form, []);
  return { nonce, credential: await device.get(options, how) };
}

const verify = (signature, form = FORM) => verifySignature(world.services, form, signature);
const touch = async (device) => verify(await sign(device), { ...FORM, email: device.email });
const signedBy = async (device) => ({ email: device.email, passkey: await touch(device) });
const confirm = async (by, { fingerprint }) => confirmPasskey(world.services, await signedBy(by), { fingerprint });
const remove = async (by, { fingerprint }) => removePasskey(world.services, await signedBy(by), { fingerprint });
const statesOf = async (email) => (await getPasskeys(world.services, email)).own.map(({ state }) => state);
const isPaused = async () => (await world.sql("select paused_by from workspaces"))[0].paused_by !== null;
const withPasskey = (passkey, operation, input = {}) =>
  world.as(OWNER, (services, actor) => operation(services, { ...actor, passkey }, input));

async function restore(snapshot) {
  await world.restore(snapshot);
  await sweep(world.services);
  await world.drain();
}

beforeEach(async () => {
  world = await newWorld();
  await world.as(OWNER, saveMember, { email: APPROVER, role: "approver" });
  await world.as(OWNER, addLimit, { amountMinor: 50_000, currency: "usd", period: "day" });
  owners = await enrol(OWNER);
  Object.assign(world.vars, { REQUIRE_PASSKEYS: "all", TRUSTED_PASSKEY: owners.fingerprint });
  await sweep(world.services);
});

describe("an assertion", () => {
  it("is useless for another action, amount, request or person", async () => {
    await confirm(owners, await enrol(APPROVER));
    const signature = await sign(owners);
    const others = [
      { action: "/admin/refunds/ref_1/approve" },
      { action: "/admin/refunds/ref_2/less" },
      { action: `${FORM.action}?all=1` },
      { fields: { ...FORM.fields, amount: "100.00" } },
      { fields: { ...FORM.fields, amount: ["10.00", "100.00"] } },
      { fields: { ...FORM.fields, more: "" } },
      { fields: { amount: "10.00" } },
      { email: APPROVER },
    ];
    for (const other of others)
      expect(await verify(signature, { ...FORM, ...other }), JSON.stringify(other)).toBeUndefined();
    const resent = { ...FORM, fields: { note: "a\nb", amount: "10.00" } };
    expect(await verify(signature, resent)).toMatchObject({ fingerprint: owners.fingerprint });
  });

  it("is useless from another person's passkey, another site or with no user verification", async () => {
    const approvers = await enrol(APPROVER);
    await confirm(owners, approvers);
    expect(await verify(await sign(approvers, FORM))).toBeUndefined();
    expect(await verify(await sign(owners, FORM, { on: "https://other.example" }))).toBeUndefined();
    expect(await verify(await sign(owners, FORM, { verifiesUser: false }))).toBeUndefined();
    for (const credential of ["null", "{", "{}"])
      expect(await verify({ ...(await sign(owners)), credential })).toBeUndefined();
  });

  it("expires after five minutes, and cannot be given a later time", async () => {
    const signature = await sign(owners);
    world.now += 5 * MINUTE_MS - 1;
    expect(await verify(signature)).toBeDefined();
    world.now += 1;
    expect(await verify(signature)).toBeUndefined();
    expect(await verify({ ...signature, nonce: signature.nonce.replace(/^\d+/, world.now + 1000) })).toBeUndefined();
  });

  it("changes nothing more when it is replayed, even after a restore", async () => {
    await world.as(OWNER, pause);
    const before = await world.snapshot();
    const signature = await sign(owners);
    await withPasskey(await verify(signature), unpause);
    expect(await isPaused()).toBe(false);
    await world.as(OWNER, pause);
    await expect(withPasskey(await verify(signature), unpause)).rejects.toThrow("used already");
    await world.restore(before);
    await expect(withPasskey(await verify(signature), unpause)).rejects.toMatchObject(refusal("busy"));
    await restore(before);
    await expect(withPasskey(await verify(signature), unpause)).rejects.toThrow("used already");
    expect(await isPaused()).toBe(true);
  });

  it("makes one live copy of a test workspace, and is spent by it", async () => {
    world.vars.REQUIRE_PASSKEYS = "live";
    const { digest: copyDigest } = await getWorkspaceCopy(world.services, OWNER, WORKSPACE_ID);
    const fields = { name: "Live", mode: "live", timeZone: "UTC", copyOf: WORKSPACE_ID, copyDigest };
    const form = { email: OWNER, action: "/admin/workspaces", fields };
    const signature = await sign(owners, form);
    const create = async (posted) =>
      createWorkspace(world.services, OWNER, posted, await verify(signature, { ...form, fields: posted }));
    await expect(create({ ...fields, name: "Other" })).rejects.toMatchObject(NEEDS_PASSKEY);

    const { id } = await create(fields);
    expect(await world.sql("select email from members where workspace_id = ?", id)).toEqual([{ email: APPROVER }]);
    expect(await world.sql("select amount_minor from limits where workspace_id = ?", id)).toEqual([
      { amount_minor: 50_000 },
    ]);
    const again = createWorkspace(world.services, OWNER, { ...fields, name: "Other" }, await verify(signature, form));
    await expect(again).rejects.toThrow("used already");
    expect(await world.sql("select id from workspaces where mode = 'live'")).toEqual([{ id }]);
  });

  it("pays once when it is sent twice at once, and is spent by the approval", async () => {
    const [payment, other] = [await world.pay(), await world.pay()];
    const approval = async ({ id }) => ({ id, digest: (await world.as(OWNER, getReview, { id })).digest });
    const first = await approval(await world.request(payment, 2500));
    const second = await approval(await world.request(other, 1100));
    await expect(withPasskey(undefined, approveRefund, first)).rejects.toMatchObject(NEEDS_PASSKEY);
    const signature = await sign(owners);
    await Promise.all([1, 2].map(async () => withPasskey(await verify(signature), approveRefund, first)));
    await expect(withPasskey(await verify(signature), approveRefund, second)).rejects.toThrow("used already");
    await world.drain();
    expect([world.paidOut(payment), world.paidOut(other)]).toEqual([[2500], []]);
  });

  it("is refused if its passkey is removed before the commit", async () => {
    await world.as(OWNER, pause);
    const use = await touch(owners);
    await remove(owners, owners);
    await expect(withPasskey(use, unpause)).rejects.toThrow("the passkey was removed");
    expect(await isPaused()).toBe(true);
  });
});

describe.each(["all", "none"])("enrolment with REQUIRE_PASSKEYS=%s", (requirement) => {
  beforeEach(() => void Object.assign(world.vars, { REQUIRE_PASSKEYS: requirement }));

  it("counts a new passkey for nothing until another confirms it", async () => {
    const added = await enrol(OWNER);
    await expect(confirm(added, added)).rejects.toMatchObject(NEEDS_PASSKEY);
    await expect(remove(added, owners)).rejects.toMatchObject(NEEDS_PASSKEY);
    await confirm(owners, added);
    expect(await touch(added)).toBeDefined();
  });

  it("lets a member confirm and remove only their own, and trusts only an owner's from outside", async () => {
    const [first, second, another] = [await enrol(APPROVER), await enrol(APPROVER), await enrol(OWNER)];
    world.vars.TRUSTED_PASSKEY = first.fingerprint;
    expect(await statesOf(APPROVER)).toEqual(["unconfirmed", "unconfirmed"]);
    await confirm(owners, first);
    await confirm(first, second);
    expect(await statesOf(APPROVER)).toEqual(["active", "active"]);
    await expect(confirm(first, another)).rejects.toThrow("no passkey that waits");
    await expect(remove(first, owners)).rejects.toMatchObject(refusal("not_found"));
  });

  it("keeps a removed passkey removed, and reopens nothing when it was the last", async () => {
    await remove(owners, owners);
    await expect(enrol(OWNER, owners)).rejects.toThrow("was removed");
    const added = await enrol(OWNER);
    await sweep(world.services);
    expect(await statesOf(OWNER)).toEqual(["unconfirmed"]);
    for (const device of [owners, added]) await expect(confirm(device, added)).rejects.toMatchObject(NEEDS_PASSKEY);
    world.vars.REQUIRE_PASSKEYS = "all";
    await expect(world.as(OWNER, unpause)).rejects.toMatchObject(NEEDS_PASSKEY);
  });
});

it("enrols no stranger, and no device that verifies nobody", async () => {
  await expect(enrol("stranger@sample.example")).rejects.toMatchObject(refusal("forbidden"));
  await expect(enrol(OWNER, undefined, { verifiesUser: false })).rejects.toThrow("No passkey was added");
});

it("lets an unconfirmed passkey lapse after a day", async () => {
  const added = await enrol(OWNER);
  world.now += DAY_MS;
  world.vars.TRUSTED_PASSKEY = added.fingerprint;
  await expect(confirm(owners, added)).rejects.toThrow("lapses after a day");
  expect(await statesOf(OWNER)).toEqual(["active"]);
});

it("holds the cap when several are added at once, and has room again once they lapse", async () => {
  for (let count = 1; count < MAX_PASSKEYS_PER_PERSON; count++) await enrol(APPROVER);
  await Promise.allSettled([1, 2, 3].map(() => enrol(APPROVER)));
  expect(await statesOf(APPROVER)).toHaveLength(MAX_PASSKEYS_PER_PERSON);
  await expect(enrol(APPROVER)).rejects.toThrow("at most 10 passkeys");
  world.now += DAY_MS;
  await enrol(APPROVER);
  expect(await statesOf(APPROVER)).toEqual(["unconfirmed"]);
});

it("shows the trusted passkey to two pages that load at once", async () => {
  world.vars.TRUSTED_PASSKEY = (await enrol(OWNER)).fingerprint;
  expect(await Promise.all([statesOf(OWNER), statesOf(OWNER)])).toEqual(Array(2).fill(["active", "active"]));
});

it("keeps passkeys and their removal through a restore", async () => {
  await world.as(OWNER, pause);
  const before = await world.snapshot();
  const added = await enrol(OWNER);
  await confirm(owners, added);
  await remove(added, owners);
  // Until the replay, the ledger shows the removed passkey as good.
  await world.restore(before);
  const use = await touch(owners);
  expect(use).toBeDefined();
  await expect(withPasskey(use, unpause)).rejects.toMatchObject(refusal("busy"));
  await restore(before);
  expect([await touch(owners), await isPaused()]).toEqual([undefined, true]);
  await withPasskey(await touch(added), unpause);
  expect(await isPaused()).toBe(false);
});
