import { beforeEach, describe, expect, it } from "vitest";
import { DAY_MS } from "../../src/core/time/calendar.ts";
import { saveMember } from "../../src/features/workspaces/operations/members.ts";
import { createWorkspace, getWorkspaceCopy } from "../../src/features/workspaces/operations/workspaces.ts";
import { permissionsAskedFor } from "../../src/providers/stripe/forbidden.ts";
import { SPARE_KEY, SpareWorld } from "../support/lifecycle.ts";
import { OWNER, WORKSPACE_ID } from "../support/world.ts";

let world;
beforeEach(async () => {
  world = await SpareWorld.open();
});

describe("connecting Stripe", () => {
  const connect = (more = {}) => world.connect(WORKSPACE_ID, { accountId: undefined, importDays: undefined, ...more });

  it("reads the account from the key, and imports the last 90 days", async () => {
    world.paySpare({ amount: 100, created: world.now - 89 * DAY_MS });
    world.paySpare({ amount: 200, created: world.now - 91 * DAY_MS });
    expect((await connect()).accountId).toBe("acct_spare");
    expect((await connect()).accountId).toBe("acct_spare");
    await world.drain();
    expect((await world.stored()).map((row) => row.amount_minor)).toEqual([100]);
    await expect(connect({ name: "Again" })).rejects.toThrow("The account acct_spare is already connected");
  });

  it("imports nothing where agents see only recorded payments", async () => {
    world.paySpare({ created: world.now - DAY_MS });
    await connect({ scope: "recorded" });
    await world.drain();
    expect(await world.stored()).toEqual([]);
  });

  it("names both permissions that the account check may need", async () => {
    world.stripe.addKey(SPARE_KEY, "acct_spare", { lacks: ["Accounts"] });
    await expect(connect()).rejects.toThrow("Accounts, Basic Business Contact Information. Nothing was saved.");
  });

  it.each([
    [
      "Key 'rk_live_***Ab12' on 'acct_1'. Having the 'rak_charge_write' permission",
      ["write access to Charges and Refunds"],
    ],
    [
      "Permission denied for rk_live_ab_read. Enable 'plan_read' and 'new_thing_read'",
      ["read access to Prices", "read access to new_thing"],
    ],
    ["The key 'rk_live_***Ab12' does not have access to account 'acct_1'.", []],
  ])("takes only permissions from %j", (message, named) => {
    expect(permissionsAskedFor(message)).toEqual(named);
  });
});

describe("many people at once", () => {
  const add = (email, role = "approver", who = OWNER) => world.as(who, saveMember, { email, role });
  const people = async () => (await world.sql("select email from members order by email")).map(({ email }) => email);
  const many = (count, from = 0) => Array.from({ length: count }, (_, n) => `p${from + n}@sample.example`).join(" ");

  it("are added from a pasted list, once", async () => {
    const pasted = "A@sample.example, Sample B <b@sample.example>; c@sample.example\na@sample.example";
    await add(pasted);
    await add(pasted);
    expect(await people()).toEqual(["a@sample.example", "b@sample.example", "c@sample.example"]);
  });

  it("are all refused if one is", async () => {
    await add("admin@sample.example", "admin");
    await expect(add("a@sample.example nonsense")).rejects.toThrow('"nonsense" does not');
    await expect(add(`a@sample.example ${OWNER}`)).rejects.toThrow("is an owner");
    await expect(add("a@sample.example admin@sample.example")).rejects.toThrow("another role");
    await expect(add(many(2), "approver", "admin@sample.example")).rejects.toThrow("Only an owner");
    await expect(add(many(51))).rejects.toThrow("at most 50");
    expect(await people()).toEqual(["admin@sample.example"]);
    for (const from of [0, 50, 100]) await add(many(50, from));
    await expect(add(many(50, 150))).rejects.toThrow("at most 200");
    await add(many(49, 150));
    expect(await people()).toHaveLength(200);
  });
});

describe("a live copy of a test workspace", () => {
  const rule = { byRuleUpToMinor: 500, twoApproversAboveMinor: 900, refuseAboveMinor: null, agentIds: ["agt_0"] };
  const listed = async () => ({
    name: "Live",
    mode: "live",
    timeZone: "UTC",
    copyOf: WORKSPACE_ID,
    copyDigest: (await getWorkspaceCopy(world.services, OWNER, WORKSPACE_ID)).digest,
  });
  const create = (form) => createWorkspace(world.services, OWNER, form);

  beforeEach(async () => {
    world.vars.REQUIRE_PASSKEYS = "none";
    await world.owner(saveMember, { email: "a@sample.example", role: "approver", ceilings: { usd: 700 } });
    await world.sql("update workspaces set rules = ?", JSON.stringify({ usd: rule }));
    await world.sql("insert into limits values (?, 'lim_all', 'usd', 'day', 5000, null, null)", WORKSPACE_ID);
    await world.sql("insert into limits values (?, 'lim_one', 'usd', 'day', 100, null, 'agt_0')", WORKSPACE_ID);
    await world.sql(
      "insert into notice_targets (id, workspace_id, name, kind, secret_name) values ('ntg', ?, 'Team', 'slack', 'NOTICE_TEAM')",
      WORKSPACE_ID,
    );
  });

  it("has its people, rules, shared limits and channels, and approves nothing automatically", async () => {
    const { id } = await create(await listed());
    const rows = (table) => world.sql(`select * from ${table} where workspace_id = ?`, id);
    expect(await rows("members")).toMatchObject([{ email: "a@sample.example", ceilings: '{"usd":700}' }]);
    expect(await rows("limits")).toMatchObject([{ amount_minor: 5000 }]);
    expect(await rows("notice_targets")).toMatchObject([{ secret_name: "NOTICE_TEAM" }]);
    expect([...(await rows("agents")), ...(await rows("connections"))]).toEqual([]);
    const [{ rules }] = await world.sql("select rules from workspaces where id = ?", id);
    expect(JSON.parse(rules)).toEqual({ usd: { ...rule, byRuleUpToMinor: null, agentIds: [] } });
  });

  it.each([
    "update members set role = 'admin'",
    "update limits set amount_minor = 999999",
    "update workspaces set rules = '{}'",
    "update notice_targets set secret_name = 'NOTICE_OTHER'",
  ])("is refused if this comes after the form was drawn: %s", async (change) => {
    const form = await listed();
    await world.sql(change);
    await expect(create(form)).rejects.toThrow("changed after you opened the page");
    expect(await world.sql("select id from workspaces where mode = 'live'")).toEqual([]);
  });

  it("needs a passkey and an owner", async () => {
    world.vars.REQUIRE_PASSKEYS = "live";
    await expect(create(await listed())).rejects.toThrow(/passkey/);
    await expect(getWorkspaceCopy(world.services, "a@sample.example", WORKSPACE_ID)).rejects.toThrow("Only an owner");
  });
});

it.each([
  ["New York", "America/New_York"],
  ["são paulo", "America/Sao_Paulo"],
])("suggests a time zone for %s", async (timeZone, zone) => {
  await expect(world.newWorkspace("Other", { timeZone })).rejects.toThrow(`Did you mean ${zone}?`);
});
