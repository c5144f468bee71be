/** No single failure stops the gateway, and /health says what is wrong. */
import { beforeEach, describe, expect, it } from "vitest";
import { HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { erasePayer } from "../../src/features/privacy/operations/erasure.ts";
import { cancelRefund, requestRefund } from "../../src/features/refunds/operations/refunds.ts";
import { pause, previewResume, unpause } from "../../src/features/review/operations/pause.ts";
import { getRecoveryState } from "../../src/features/review/operations/recovery.ts";
import { rejectRefund } from "../../src/features/review/operations/review.ts";
import { setAgentDisabled } from "../../src/features/workspaces/operations/agents.ts";
import { addLimit, getLimits } from "../../src/features/workspaces/operations/limits.ts";
import { saveMember } from "../../src/features/workspaces/operations/members.ts";
import { commitWrites } from "../../src/platform/journal/commit.ts";
import { sweep } from "../../src/worker/cron.ts";
import { checkHealth } from "../../src/worker/health.ts";
import { MAX_BATCH_LENGTH } from "../../src/worker/journal/keeper.ts";
import { newWorld, refusal } from "../support/workerd.ts";
import { AGENTS, OWNER, WORKSPACE_ID, type World } from "../support/world.ts";

const ADMIN = "admin@sample.example";
const CPU_RESET = "D1_ERROR: D1 DB exceeded its CPU time limit and was reset.";
let world: World;

beforeEach(async () => {
  world = await newWorld();
  Object.assign(world.vars, { ACCESS_TEAM_URL: "https://team.example", ACCESS_AUD: "a" });
  await world.as(OWNER, addLimit, { amountMinor: 50_000, currency: "usd", period: "day" });
  await world.as(OWNER, saveMember, { email: ADMIN, role: "admin" });
});

async function cronTick() {
  await sweep(world.services);
  await world.drain();
}

/** D1 refuses each batch that `isRefused` picks, until the returned function is called. */
function refuseBatches(isRefused) {
  const batch = world.database.batch.bind(world.database);
  world.database.batch = async (statements) => {
    if (isRefused(statements)) throw new Error(CPU_RESET);
    return batch(statements);
  };
  return () => Object.assign(world.database, { batch });
}
const holding = (text) => (statements) => statements.some(({ values }) => values.includes(text));
const movesHead = ([{ sql }]) => sql.startsWith('insert into "ledger_head"');

/** D1 takes the journal's batches, but no reply to them arrives, until the returned function is called. */
function loseReplies() {
  const batch = world.database.batch.bind(world.database);
  world.database.batch = async (statements) => {
    if (!movesHead(statements)) return batch(statements);
    await batch(statements).catch(() => undefined);
    throw new Error("Network connection lost");
  };
  return () => Object.assign(world.database, { batch });
}

const limit = (id) => ["putLimit", "ws", { id, currency: "usd", period: "day", amountMinor: 1 }];
const limitIds = async () => (await world.sql("select id from limits where workspace_id = 'ws'")).map(({ id }) => id);
const pausedBy = async () => (await world.sql("select paused_by from workspaces"))[0].paused_by;
const health = () => checkHealth(world.services);

describe("a batch that D1 refuses every time, in words that we do not know", () => {
  it("fails alone, and stays out after a restore", async () => {
    const point = await world.snapshot();
    const { id } = await world.approved();
    const mend = refuseBatches(holding("bad"));
    const outcomes = await Promise.allSettled(["a", "bad", "c"].map((id) => commitWrites(world.services, [limit(id)])));
    expect(outcomes.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
    await world.as(OWNER, pause);
    await world.as(OWNER, cancelRefund, { id });
    await health();
    expect(await getRecoveryState(world.services, OWNER)).toBeNull();

    mend();
    await world.restore(point);
    await cronTick();
    expect([await limitIds(), await world.status(id), await pausedBy()]).toEqual([["a", "c"], "canceled", OWNER]);
  });

  it("stays pending while an empty batch fails too: nothing is sent, and /health says why", async () => {
    const { id } = await world.approved();
    const mend = refuseBatches(movesHead);
    await expect(commitWrites(world.services, [limit("a")])).rejects.toThrow("CPU");
    await world.drain();
    expect(world.posts()).toEqual([]);
    await expect(health()).rejects.toThrow("Writes to the database keep failing");
    expect(await getRecoveryState(world.services, OWNER)).toBe("commits_failing");

    mend();
    await world.pass(5 * MINUTE_MS);
    await health();
    expect([await limitIds(), await world.status(id), world.posts().length]).toEqual([["a"], "succeeded", 1]);
  });

  it("is known to be out if the empty batch committed unseen", async () => {
    const batch = world.database.batch.bind(world.database);
    world.database.batch = async (statements) => {
      if (!holding("bad")(statements)) await batch(statements);
      throw new Error(CPU_RESET);
    };
    await expect(commitWrites(world.services, [limit("bad")])).rejects.toThrow("CPU");
    Object.assign(world.database, { batch });
    world.keeper = null;
    await commitWrites(world.services, [limit("a")]);
    expect(await limitIds()).toEqual(["a"]);
  });

  it("leaves no unknown head if the empty batch arrives late, after the first has lost a race", async () => {
    let late;
    const mend = refuseBatches((statements) => {
      if (movesHead(statements)) late = statements;
      return movesHead(statements);
    });
    const guards = [["policyUnchanged", { id: WORKSPACE_ID, policyVersion: -1 }]];
    await expect(world.journal().commit({ guards, writes: [limit("bad")] })).rejects.toThrow("CPU");
    mend();
    await world.journal().check();
    await world.database.batch(late).catch(() => undefined);
    await commitWrites(world.services, [limit("a")]);
    expect(await limitIds()).toEqual(["a"]);
  });

  it("closes the ledger if it was ruled out, and then lands on a restored one after all", async () => {
    let late;
    const mend = refuseBatches((statements) => {
      if (holding("bad")(statements)) late = statements;
      return holding("bad")(statements);
    });
    const point = await world.snapshot();
    await expect(commitWrites(world.services, [limit("bad")])).rejects.toThrow("CPU");
    mend();
    await world.restore(point);
    await world.database.batch(late);

    await expect(commitWrites(world.services, [limit("a")])).rejects.toThrow();
    expect(await world.journal().check()).toBe("unknown_head");
    expect(await limitIds()).toEqual(["bad"]);
  });

  it("fails /health once a full database has refused several, until a write goes through", async () => {
    const payment = await world.pay();
    world.database.limits.maxBytes = 1;
    for (let tries = 0; tries < 3; tries++)
      await expect(world.request(payment, 100)).rejects.toThrow("maximum DB size");
    world.keeper = null;
    await expect(health()).rejects.toThrow("not full");
    world.database.limits.maxBytes = Number.POSITIVE_INFINITY;
    await world.request(payment, 100);
    await health();
  });
});

it("a write that is too large for the journal is refused at once, and alone", async () => {
  await expect(commitWrites(world.services, [limit("x".repeat(MAX_BATCH_LENGTH))])).rejects.toThrow("too large");
  const large = ["a", "b", "c"].map((letter) => letter.repeat(MAX_BATCH_LENGTH * 0.4));
  await Promise.all(large.map((id) => commitWrites(world.services, [limit(id)])));
  expect(await limitIds()).toHaveLength(3);
  expect(Math.max(...world.journalBatches().map(({ entries }) => entries.length))).toBeLessThan(MAX_BATCH_LENGTH);
});

it("a failure of the journal's own storage after a commit is not taken for a rollback", async () => {
  const set = world.journalStorage.set.bind(world.journalStorage);
  let failures = 1;
  world.journalStorage.set = (key, value) => {
    if (key.startsWith("sent:") && failures-- > 0) throw new Error("SQLITE_CONSTRAINT, from the object's storage");
    return set(key, value);
  };
  const { id, payment } = await world.approved();
  await world.drain();
  expect([failures < 1, await world.status(id), world.paidOut(payment)]).toEqual([true, "succeeded", [2500]]);
  expect(world.journalStorage.get(`sent:${id}`)).toBe(1);
  await health();
});

it("a pause is not answered from a ledger that was restored to an earlier pause", async () => {
  await world.as(OWNER, pause);
  const point = await world.snapshot();
  await world.as(OWNER, unpause);
  await world.approved();
  await world.restore(point);
  await expect(world.as(OWNER, pause)).rejects.toMatchObject(refusal("busy"));
  await world.journal().alarm();
  await world.as(OWNER, pause);
  await world.pass(HOUR_MS);
  expect(world.posts()).toEqual([]);

  const stored = world.journalBatches().length;
  await world.as(OWNER, pause);
  expect(world.journalBatches()).toHaveLength(stored);
});

it("staff are told of a second restore that hides the unconfirmed report of the first", async () => {
  const point = await world.snapshot();
  await commitWrites(world.services, [limit("a")]);
  await world.restore(point);
  const mend = refuseBatches((statements) => movesHead(statements) && !holding("replaying")(statements));
  await world.journal().alarm();
  expect(await world.journal().status()).toMatchObject({ hasPending: true });
  mend();
  await world.restore(point);
  await cronTick();
  expect(await world.sql("select 1 from audit where action like '%database_restored%'")).toHaveLength(2);
});

it.each([
  ["commits", "lost_race", []],
  ["fails too", "closed", ["a"]],
])("a restore during a batch's last try is no error, if the empty batch %s", async (fence, outcome, kept) => {
  const point = await world.snapshot();
  const batch = world.database.batch.bind(world.database);
  let tries = 0;
  world.database.batch = async (statements) => {
    if (!movesHead(statements)) return batch(statements);
    tries++;
    if (tries === 2) await batch(statements);
    if (tries === 3) return batch(statements).finally(() => world.restore(point));
    if (tries < 3 || (tries === 4 && fence === "fails too")) throw new Error("Network connection lost");
    return batch(statements);
  };
  expect(await world.journal().commit({ guards: [], writes: [limit("a")] })).toMatchObject({ outcome });
  await cronTick();
  await health();
  expect(await limitIds()).toEqual(kept);
});

it("an empty batch that meets a restore, which is then undone, closes the ledger and blames no write", async () => {
  const point = await world.snapshot();
  await commitWrites(world.services, [limit("a")]);
  const latest = await world.snapshot();
  const batch = world.database.batch.bind(world.database);
  world.database.batch = async (statements) => {
    if (holding("bad")(statements)) throw new Error(CPU_RESET);
    world.database.batch = batch;
    await world.restore(point);
    return batch(statements).finally(() => world.restore(latest));
  };
  await expect(commitWrites(world.services, [limit("bad")])).rejects.toMatchObject(refusal("busy"));
  refuseBatches(holding("bad"));
  await cronTick();
  await commitWrites(world.services, [limit("c")]);
  expect(await limitIds()).toEqual(["a", "c"]);
});

it("keeps a batch that a restore brings back, if nobody heard that an empty one had taken its place", async () => {
  const point = await world.snapshot();
  const batch = world.database.batch.bind(world.database);
  let withBatch;
  world.database.batch = async (statements) => {
    if (!movesHead(statements)) return batch(statements);
    const isEmpty = statements.length === 1;
    if (isEmpty) {
      withBatch = await world.snapshot();
      await world.restore(point);
    }
    if (isEmpty || !(await limitIds()).length) await batch(statements);
    throw new Error("Network connection lost");
  };
  await expect(commitWrites(world.services, [limit("a")])).rejects.toThrow("connection lost");
  Object.assign(world.database, { batch });
  expect(await limitIds()).toEqual([]);

  await world.restore(withBatch);
  await commitWrites(world.services, [limit("b")]);
  await world.restore(point);
  await cronTick();
  await health();
  expect(await limitIds()).toEqual(["a", "b"]);
});

it("/health fails when the sweep has not run for some minutes", async () => {
  await health();
  world.now += 21 * MINUTE_MS;
  await expect(health()).rejects.toThrow("cron");
  await cronTick();
  world.now += 4 * MINUTE_MS;
  await health();
  world.now += 2 * MINUTE_MS;
  await expect(health()).rejects.toThrow("cron");
});

describe("a replay", () => {
  it("keeps each step under D1's limit on bytes", async () => {
    const point = await world.snapshot();
    for (let made = 0; made < 60; made++) await commitWrites(world.services, [limit(`${made}${"李".repeat(200_000)}`)]);
    await world.restore(point);
    const steps = [];
    refuseBatches((statements) => void (movesHead(statements) && steps.push(JSON.stringify(statements).length * 2)));
    await cronTick();
    expect(Math.max(...steps)).toBeLessThan(9 * 2 ** 20);
    expect(await world.sql("select count(*) as back from limits where workspace_id = 'ws'")).toEqual([{ back: 60 }]);
  });

  it("shrinks its steps after a failure", async () => {
    const point = await world.snapshot();
    for (let made = 0; made < 40; made++) await commitWrites(world.services, [limit(`${made}`)]);
    await world.restore(point);
    refuseBatches((statements) => movesHead(statements) && statements.length > 10);
    await cronTick();
    expect(await limitIds()).toHaveLength(40);
    await health();
  });

  it("is written into the audit log once D1 takes that, and holds nothing up until then", async () => {
    const point = await world.snapshot();
    await commitWrites(world.services, [limit("a")]);
    await world.restore(point);
    const mend = refuseBatches(([, second]) => second?.sql.startsWith('insert into "audit"'));
    await cronTick();
    await commitWrites(world.services, [limit("b")]);
    mend();
    await cronTick();
    await cronTick();
    expect(await world.sql("select actor from audit where actor = 'Refundgate'")).toHaveLength(1);
  });

  it("waits on any error but a constraint, and fails /health", async () => {
    const point = await world.snapshot();
    await commitWrites(world.services, [limit("a")]);
    await world.restore(point);
    const mend = refuseBatches(holding("a"));
    await cronTick();
    await expect(health()).rejects.toThrow("writing back what it lost keeps failing");
    expect(await getRecoveryState(world.services, OWNER)).toBe("replay_stalled");
    mend();
    world.now += MINUTE_MS;
    await cronTick();
    await health();
    expect([await limitIds(), await pausedBy()]).toEqual([["a"], null]);
  });
});

describe("work on a damaged database, which is then restored", () => {
  const setAside = async () => (await world.as(OWNER, previewResume)).setAside;
  const used = async () => {
    const [{ heldMinor, spentMinor }] = (await world.as(OWNER, getLimits)).limits;
    return { heldMinor, spentMinor };
  };
  const resume = async (who = OWNER) =>
    world.as(who, unpause, { choice: "send", ...(await world.as(who, previewResume)).seen });

  async function restore(point) {
    await world.restore(point);
    world.runners.clear();
    await cronTick();
    await world.pass(5 * MINUTE_MS);
  }

  it.each(["pay", "payWithClip"])("%s: what was sent is not sent again, and ends as the provider says", async (pay) => {
    const payment = await world[pay]();
    const { id } = await world.request(payment, 6000);
    const point = await world.snapshot();
    await world.sql("delete from events");
    await world.approve(id);
    await world.drain();
    await world.as(OWNER, setAgentDisabled, { agentId: AGENTS[1], disabled: true });
    const other = await world.approved();
    await world.drain();

    await restore(point);
    await health();
    expect([await world.status(id), await world.status(other.id)]).toEqual(["succeeded", "succeeded"]);
    expect((pay === "pay" ? world.stripe : world.clip).refundsOf(payment)).toHaveLength(1);
    expect(await world.sql("select id from agents where disabled")).toEqual([{ id: AGENTS[1] }]);
    expect(await used()).toEqual({ heldMinor: 0, spentMinor: pay === "pay" ? 8500 : 2500 });
    expect(await world.sql("select sum(moved_minor) as moved from events")).toEqual([{ moved: 8500 }]);
    expect((await setAside()).entries).toMatchObject(
      ["approved", "submitting", "succeeded"].map((status) => ({ refundId: id, amountMinor: 6000, facts: { status } })),
    );
  });

  it("tells owners once that work was set aside, and not also of the pause", async () => {
    world.vars.EMAIL_FROM = "refunds@sample.example";
    const { id } = await world.request(await world.pay(), 6000);
    const point = await world.snapshot();
    await world.sql("delete from events");
    await world.approve(id);
    await restore(point);
    for (let ticks = 0; ticks < 2; ticks++) {
      world.now += 5 * MINUTE_MS;
      await cronTick();
    }
    expect(world.mail.filter(({ subject }) => /set aside|paused/.test(subject))).toMatchObject([
      { to: OWNER, subject: "[test] Work was set aside after a restore" },
    ]);
  });

  it("keeps a request that only its repeat acknowledged", async () => {
    const payment = await world.pay();
    await world.request(payment, 100);
    const point = await world.snapshot();
    await world.sql("delete from events");
    const mend = loseReplies();
    await expect(world.request(payment, 200, { requestKey: "again" })).rejects.toThrow("connection lost");
    mend();
    const { id, replayed } = await world.request(payment, 200, { requestKey: "again" });
    await restore(point);
    expect([replayed, await world.status(id)]).toEqual([true, "awaiting_approval"]);
    expect((await setAside()).entries).toMatchObject([{ refundId: id }]);
  });

  it("stays paused until an owner has been shown what was set aside, also after a second restore", async () => {
    const { id } = await world.request(await world.pay(), 6000);
    const point = await world.snapshot();
    await world.sql("delete from events");
    await world.as(OWNER, pause);
    await world.approve(id);
    await world.as(OWNER, unpause);
    await restore(point);
    expect([await pausedBy(), await world.status(id), world.posts()]).toEqual(["Refundgate", "awaiting_approval", []]);
    await expect(resume(ADMIN)).rejects.toMatchObject(refusal("forbidden"));
    await expect(world.as(OWNER, unpause)).rejects.toMatchObject(refusal("forbidden"));

    await world.sql("update usage set held_minor = 777 where day = 'all'");
    await resume();
    expect(await used()).toEqual({ heldMinor: 0, spentMinor: 0 });
    await world.approve(id);
    await world.drain();
    await restore(point);
    expect([await pausedBy(), await world.status(id), world.posts().length]).toEqual([null, "succeeded", 1]);
    expect([(await setAside()).count, await used()]).toEqual([0, { heldMinor: 0, spentMinor: 6000 }]);
  });

  it("an owner's Resume does not cover what a later restore, to an earlier point, sets aside", async () => {
    const points = [];
    const requests = [await world.request(await world.pay(), 6000), await world.request(await world.pay(), 6000)];
    for (const { id } of requests) {
      points.push(await world.snapshot());
      await world.sql(`delete from events where refund_id = '${id}'`);
      await world.as(OWNER, rejectRefund, { id, note: "No" });
    }
    for (const index of [1, 0]) {
      world.now += MINUTE_MS;
      await restore(points[index]);
      expect([await pausedBy(), (await setAside()).entries]).toMatchObject([
        "Refundgate",
        [{ refundId: requests[index].id }],
      ]);
      await resume();
    }
    expect([await pausedBy(), (await setAside()).count]).toEqual([null, 0]);
  });

  it("an agent's retry after its row was deleted pays nothing twice", async () => {
    const { id, payment, requestKey } = await world.approved([], 6000);
    await world.drain();
    const point = await world.snapshot();
    await world.sql("delete from refunds");
    world.runners.clear();
    await world.request(payment, 4000, { requestKey });
    await restore(point);
    expect(await world.refund(id)).toMatchObject({ status: "succeeded", amountMinor: 6000 });
    expect([world.paidOut(payment), await used()]).toEqual([[6000], { heldMinor: 0, spentMinor: 6000 }]);
    expect((await setAside()).count).toBeGreaterThan(0);
  });

  it("a key that was used again for another amount, and sent, counts as what was paid", async () => {
    const payment = await world.pay();
    const { id, requestKey } = await world.request(payment, 2500);
    const point = await world.snapshot();
    await world.sql("delete from refunds");
    await world.request(payment, 6000, { requestKey });
    await world.approve(id);
    await world.drain();
    await restore(point);
    await world.pass(10 * MINUTE_MS);
    expect(await world.refund(id)).toMatchObject({ status: "succeeded", amountMinor: 6000 });
    expect([world.paidOut(payment), await used()]).toEqual([[6000], { heldMinor: 0, spentMinor: 6000 }]);
  });

  it("a request that was set aside keeps its key, stays refused if it was, and is reached by erasure", async () => {
    const paymentId = await world.pay(10_000, { email: "jo@sample.example" });
    await world.as(AGENTS[0], cancelRefund, { id: (await world.request(paymentId, 1000)).id });
    const point = await world.snapshot();
    await world.sql("delete from events");
    const input = { paymentId, amountMinor: 6000, requestKey: "for-zyx", note: "zyx wrote in" };
    const { id } = await world.as(AGENTS[0], requestRefund, input);
    await world.as(OWNER, rejectRefund, { id, note: "zyx again" });
    await restore(point);
    expect(await world.as(AGENTS[0], requestRefund, input)).toMatchObject({ id, replayed: true, status: "canceled" });
    expect(await world.sql("select sum(open_requests) as open from usage")).toEqual([{ open: 0 }]);

    await world.as(OWNER, erasePayer, { paymentId, payments: 1 });
    await restore(point);
    expect(JSON.stringify([await world.snapshot(), [...world.journalStorage]])).not.toContain("zyx");
  });

  it("of any other entry only the write that fails is set aside", async () => {
    const key = (id) => ["insertCredential", { id, agentId: AGENTS[0], label: "key", createdAt: 0 }];
    await commitWrites(world.services, [key("old"), key("twice")]);
    const point = await world.snapshot();
    await world.sql("delete from credentials where id = 'twice'");
    const change = { workspaceId: WORKSPACE_ID, at: world.now, actor: OWNER, action: "Replaced a key" };
    await commitWrites(world.services, [key("twice"), ["revokeCredential", "old", 1], ["logChange", change]]);
    await restore(point);
    expect(await world.sql("select id from credentials where revoked_at")).toEqual([{ id: "old" }]);
    expect((await setAside()).entries).toMatchObject([{ facts: { action: "Replaced a key", actor: OWNER } }]);
    expect(await pausedBy()).toBe("Refundgate");
  });
});
