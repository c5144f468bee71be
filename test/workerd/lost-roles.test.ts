/** What becomes of a person's OAuth grants and keys when they stop being an owner or admin. */

import { beforeEach, describe, expect, it, vi } from "vitest";
import { agentForCredential, agentForKey } from "../../src/features/auth/api-keys.ts";
import { getAudit } from "../../src/features/reports/operations/audit.ts";
import { addKey, grantAccess } from "../../src/features/workspaces/operations/agents.ts";
import { showNewKey } from "../../src/features/workspaces/operations/keys.ts";
import { removeMember, saveMember } from "../../src/features/workspaces/operations/members.ts";
import { sweep } from "../../src/worker/cron.ts";
import { newWorld } from "../support/workerd.ts";
import { AGENTS, OWNER, type World } from "../support/world.ts";

const [LEAVER, STAYER] = ["leaver@sample.example", "stayer@sample.example"];
const LIMITER = { limit: async () => ({ success: true }) };
let world: World;

const setOwners = (...emails) => vi.spyOn(world.services.settings, "ownerEmails", "get").mockReturnValue(emails);
const makeAdmin = (email) => world.as(OWNER, saveMember, { email, role: "admin" });
const isLetIn = (call) =>
  call.then(
    () => true,
    (error) => (error.refusal?.code === "unauthorized" ? false : Promise.reject(error)),
  );

beforeEach(async () => {
  world = await newWorld();
  await makeAdmin(STAYER);
});

describe.each([
  ["on the credential", false],
  ["only in the audit log, as by the first release", true],
])("with the maker recorded %s", (_name, isOnlyLogged) => {
  /** Gives a function that tries the app and the key. Everyone's app has the same label. */
  async function connectAs(email) {
    world.now += 1000;
    const grant = await world.as(email, grantAccess, { agentId: AGENTS[0], label: "App" });
    const { key } = await world.as(email, showNewKey, await world.as(email, addKey, { agentId: AGENTS[0] }));
    if (isOnlyLogged) await world.sql("update credentials set created_by = null");
    return async () => ({
      app: await isLetIn(agentForCredential(world.services, LIMITER, grant, 1)),
      key: await isLetIn(agentForKey(world.services, LIMITER, key)),
    });
  }

  it.each([
    ["removed", removeMember, {}, true],
    ["removed with their keys", removeMember, { revokesKeys: true }, false],
    ["demoted", saveMember, { role: "approver", replaces: true }, true],
    ["demoted with their keys", saveMember, { role: "viewer", replaces: true, revokesKeys: true }, false],
  ])("an admin who is %s loses their app for good, and nobody else does", async (_how, operation, input, key) => {
    await makeAdmin(LEAVER);
    const [earlier, theirs, later] = [await connectAs(STAYER), await connectAs(LEAVER), await connectAs(OWNER)];
    await world.as(OWNER, saveMember, { email: LEAVER, role: "admin", replaces: true, ceilings: { usd: 100 } });
    expect(await theirs()).toEqual({ app: true, key: true });

    await world.as(OWNER, operation, { email: LEAVER, ...input });
    expect(await theirs()).toEqual({ app: false, key });
    setOwners(OWNER, LEAVER);
    await sweep(world.services);
    expect(await theirs()).toEqual({ app: false, key });
    for (const others of [earlier, later]) expect(await others()).toEqual({ app: true, key: true });
  });

  it("an owner who leaves OWNER_EMAILS loses their app at once, and for good after a sweep", async () => {
    setOwners(OWNER, LEAVER);
    const theirs = await connectAs(LEAVER);
    // An empty list is a mistake in the deployment.
    setOwners();
    await sweep(world.services);
    setOwners(OWNER, LEAVER);
    expect(await theirs()).toEqual({ app: true, key: true });

    setOwners(OWNER);
    expect(await theirs()).toEqual({ app: false, key: true });
    await sweep(world.services);
    await sweep(world.services);
    setOwners(OWNER, LEAVER);
    expect(await theirs()).toEqual({ app: false, key: true });
    expect((await world.as(OWNER, getAudit, { person: "Refundgate" })).entries).toMatchObject([
      { action: `Revoked an app connected by ${LEAVER}, who is no longer an owner or admin` },
    ]);
  });
});

it("a grant that cannot be traced to anyone is refused", async () => {
  const grant = await world.as(OWNER, grantAccess, { agentId: AGENTS[0], label: "App" });
  await world.sql("update credentials set created_by = null, label = 'In no audit entry'");
  expect(await isLetIn(agentForCredential(world.services, LIMITER, grant, 1))).toBe(false);
});
