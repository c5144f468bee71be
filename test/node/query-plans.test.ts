import { readdirSync } from "node:fs";
import { expect, it } from "vitest";
import { browsePayments } from "../../src/features/payments/operations/payments.ts";
import { eraseCustomer, previewErasure, saveRetention } from "../../src/features/privacy/operations/erasure.ts";
import { browseRefunds } from "../../src/features/refunds/operations/lists.ts";
import { getPayment } from "../../src/features/refunds/operations/payment-refunds.ts";
import { listDueRefunds, listExpiredRequests } from "../../src/features/refunds/queries/due.ts";
import { getOverview, listLineRows } from "../../src/features/reports/operations/reports.ts";
import { listAttention } from "../../src/features/review/operations/attention.ts";
import { getInbox } from "../../src/features/review/operations/inbox.ts";
import { pause, previewResume, unpause } from "../../src/features/review/operations/pause.ts";
import { getReview } from "../../src/features/review/operations/review.ts";
import { SCHEMA_VERSION } from "../../src/platform/database/head.ts";
import { sweep } from "../../src/worker/cron.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { OWNER, World } from "../support/world.ts";

/** Every combination of the values, each also left out. */
function combinations(choices) {
  const withField = (inputs, [field, values]) =>
    inputs.flatMap((input) => [input, ...values.map((value) => ({ ...input, [field]: value }))]);
  return Object.entries(choices).reduce(withField, [{}]);
}

it("no search, read or step walks a table that grows with use", async () => {
  const database = new SqliteDatabase();
  const world = await new World(database).setUp();
  const statements = new Map();
  const transact = database.transact.bind(database);
  database.transact = (batch) => {
    for (const { sql, values } of batch) statements.set(sql, values);
    return transact(batch);
  };

  const { id, payment } = await world.approved();
  await world.drain();
  await world.refund(id);
  await world.as(OWNER, previewErasure, { paymentId: payment });
  await world.as("agt_recorder", eraseCustomer, { customer: "jo@sample.example" });
  await world.as(OWNER, saveRetention, { retentionDays: 30 });
  await sweep(world.services);
  await world.as(OWNER, getPayment, { paymentId: payment });
  await world.as(OWNER, getInbox);
  await world.as(OWNER, pause);
  await world.approved();
  await world.as(OWNER, listAttention, { cursor: "1.x" });
  await world.as(OWNER, unpause, { choice: "send_back", ...(await world.as(OWNER, previewResume)).seen });
  await world.as(OWNER, getReview, { id });
  await world.sql("insert into daily_total_zones values ('ws_world', 'none')");
  await world.as(OWNER, getOverview);
  for (const line of ["total", "pending"]) await world.as(OWNER, listLineRows, { line, currency: "usd" });
  const common = { query: ["jane", "jane q doe"], from: ["2027-01-01"], to: ["today"], cursor: ["1.x"] };
  for (const input of combinations({ ...common, amountMinor: [1], currency: ["usd"], last4: ["4242"] }))
    await world.as(OWNER, browsePayments, input);
  for (const input of combinations({
    ...common,
    status: ["expired", "failed"],
    paymentId: [payment],
    requestKey: ["k"],
  }))
    await world.as(OWNER, browseRefunds, input);
  for (const input of combinations({ ...common, status: ["failed", "expired", "awaiting_approval"] }))
    await world.as(OWNER, browseRefunds, { ...input, amountMinor: 1, currency: "usd", agentId: "staff" });

  for (const query of ["Jane D. $100.00", "$100.00", "Thanks, Jane Mary Doe, card ending in 4242"])
    for (const list of [browsePayments, browseRefunds]) await world.as(OWNER, list, { query, cursor: "1.x" });

  const steps = [...statements].flatMap(([sql, values]) =>
    database.all(`explain query plan ${sql}`, ...values).map(({ detail }) => ({ detail, sql })),
  );
  expect(steps.length).toBeGreaterThan(500);
  const listings = steps.filter(({ detail }) => detail.startsWith("SEARCH refund_index"));
  expect(new Set(listings.map(({ detail }) => /USING (.*) \(connection_id/.exec(detail)?.[1]))).toEqual(
    new Set(["COVERING INDEX refunds_by_time", "COVERING INDEX refunds_by_status"]),
  );
  // These partial indexes are empty except just after an upgrade.
  const onFullTables = steps.filter(
    ({ detail }) => !/INDEX (payment_keys_outdated|payments_never_indexed)$/.test(detail),
  );
  expect(
    onFullTables.filter(({ detail }) =>
      /^SCAN (payments|named|refund_index|refunds|sibling|related|near|own|shared|recent|owned|customer_keys|erased_refunds|payment_keys|outside_refunds|outside_refund_terms|outside_totals|events|payment_terms|refund_terms|other|usage|daily_totals|misses|notices|audit|erasure_marks|erasures_due)\b/.test(
        detail,
      ),
    ),
  ).toEqual([]);
});

it("a search by name, amount, card and currency finds the same payments, whichever of them is the rarest", async () => {
  const world = await new World(new SqliteDatabase()).setUp();
  await world.sql(`update connections set currencies = '["usd", "eur"]'`);
  const paid = [];
  for (let made = 0; made < 130; made++) {
    world.now += 1000;
    const name = made % 11 === 0 ? "Sample Lee" : "Sample Jane";
    const currency = made % 5 === 0 ? "eur" : "usd";
    const [amountMinor, last4] = [made % 13 === 0 ? 700 : 900, made % 7 === 0 ? "1111" : "4242"];
    const id = await world.pay(amountMinor, { currency, customer: { name }, card: { last4 } });
    paid.unshift({ id, name, amountMinor, currency, last4 });
  }
  const choices = {
    query: ["Jane", "Lee", "Sample Jane"],
    amountMinor: [700, 900],
    currency: ["usd", "eur", "mxn"],
    last4: ["1111", "4242"],
  };
  for (const { query, ...fields } of combinations(choices)) {
    const expected = paid.filter(
      (each) => each.name.includes(query ?? "") && Object.entries(fields).every(([key, value]) => each[key] === value),
    );
    const { records, paging } = await world.as(OWNER, browsePayments, { query, ...fields, limit: 5 });
    expect([records.map(({ payment }) => payment.providerPaymentId), paging.count]).toEqual([
      expected.slice(0, 5).map(({ id }) => id),
      expected.length,
    ]);
  }
});

it("the last migration and the code agree on the schema's version", () => {
  const version = readdirSync("migrations").filter((name) => name.endsWith(".sql")).length - 1;
  expect(SCHEMA_VERSION).toBe(version);
  expect(new SqliteDatabase().all("select schema_version from ledger_head")).toEqual([{ schema_version: version }]);
});

it("the sweeper finds each due refund once, through an index of open work", async () => {
  const database = new SqliteDatabase();
  const world = await new World(database).setUp();
  const { id } = await world.request(await world.pay(), 2500);
  const expiresAt = Date.parse((await world.refund(id)).expiresAt);
  const queriesAt = (now) => [listDueRefunds({ now }), listExpiredRequests({ now })];
  const dueAt = async (now) => (await world.services.ledger.batch(queriesAt(now))).flat().map((refund) => refund.id);

  // Its own time, then hastened, then put off.
  for (const time of [expiresAt, expiresAt - 5000, expiresAt + 5000]) {
    await world.sql("update refunds set due_at = ?", time);
    expect([await dueAt(time - 1), await dueAt(time), await dueAt(time + 9000)]).toEqual([[], [id], [id]]);
  }
  const plans = await Promise.all(
    queriesAt(0).map(({ sql, params }) => world.sql(`explain query plan ${sql}`, ...params)),
  );
  expect(plans.map(([{ detail }]) => detail)).toEqual([
    expect.stringMatching(/INDEX refunds_due \(.*due_at<\?\)/),
    expect.stringContaining("INDEX refunds_inbox (workspace_id=? AND expires_at<?)"),
  ]);
});
