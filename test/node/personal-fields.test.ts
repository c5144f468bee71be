/** Every column that can hold text is either listed as personal, or listed here with the reason why it need not be. */
import { getTableColumns, is, Table } from "drizzle-orm";
import { expect, it } from "vitest";
import { PERSONAL_FIELDS, withoutPersonalFields } from "../../src/core/personal-fields.ts";
import { addChannel } from "../../src/features/notifications/operations/channels.ts";
import { erasePayments } from "../../src/features/privacy/queries/erasure.ts";
import { orm, query } from "../../src/platform/database/ledger.ts";
import * as schema from "../../src/platform/database/schema.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { OWNER, RECEIVER, WORKSPACE_ID, World } from "../support/world.ts";

const TABLES = { ...schema };

/** Ids, codes, hashes, amounts, and what staff set up. They say nothing of a customer, and outlast an erasure. */
const NOT_PERSONAL = {
  agents: "id workspaceId name kind connectionIds faces",
  audit: "workspaceId kind actor action before",
  bulkItems: "bulkId refundId digest concerns outcome",
  bulks: "id workspaceId email verb",
  connections: `id workspaceId name provider mode accountId platformAccountId currencies secretName webhookSecretName
    secretFingerprint problem transferTerms creditNotes scope orderIdKey missingPermissions`,
  credentials: "id agentId label createdBy",
  erasedRefunds: "workspaceId hash token",
  erasureMarks: "connectionId hash",
  erasuresDue: "paymentId",
  events: "paymentId stepId workspaceId refundId type status actor",
  failedGuards: "name",
  formerSalts: "connectionId salt",
  jobs: "connectionId kind cursor problem skipped leftOut",
  ledgerHead: "id closed",
  announcements: "workspaceId key",
  passkeys: "fingerprint email name credentialId publicKey hostname confirmedBy",
  spentNonces: "nonce useId",
  setAsideEntries: "workspaceId id refundId facts",
  limits: "workspaceId id currency period connectionId agentId",
  members: "workspaceId email role ceilings",
  lookups: "id connectionId caller subject state found",
  notifications: "id targetId topic state result recipient workspaceId",
  channelFailures: "targetId recipient problem",
  emailOptOuts: "workspaceId email",
  channels: "id workspaceId name kind url secretName lastTest",
  outsideRefunds: "paymentId key workspaceId currency state",
  outsideTotals: "workspaceId currency connectionId line",
  payments: `id workspaceId connectionId chargeId providerPaymentId orderId currency obstacle listedRefunds
    methodTerms signals`,
  receiptKeys: "kid x",
  refunds: `id workspaceId connectionId paymentId agentId currency transferTerms status attention providerRefundId
    providerStatus settledDay resolvedBy madeBy replacedBy atBank followUps`,
  dailyTotals: "workspaceId day currency agentId part reason wait",
  dailyTotalZones: "workspaceId timeZone",
  usage: "workspaceId day currency connectionId agentId",
  workspaces: "id name mode timeZone pausedBy rules salt",
};

/** Personal, and cleared by a mechanism of its own. */
const CLEARED_OTHERWISE = {
  // `ledger/refusal-erasure.ts` keeps only the fields that it names.
  audit: "after",
  // They are cleared when the bulk rejection ends.
  bulks: "message staffNote",
  // Customer keys and search terms are deleted, row and all.
  customerKeys: "workspaceId key paymentId",
  outsideRefundTerms: "workspaceId term paymentId",
  paymentKeys: "paymentId terms",
  paymentTerms: "workspaceId term paymentId",
  refundTerms: "workspaceId term refundId",
};

const namesIn = (list) =>
  Object.entries(list).flatMap(([table, names]) => names.split(/\s+/).map((name) => `${table}.${name}`));

it("every text or JSON column is classified, once", () => {
  const columns = Object.entries(TABLES)
    .filter(([, table]) => is(table, Table))
    .flatMap(([name, table]) =>
      Object.entries(getTableColumns(table))
        .filter(([, column]) => column.getSQLType() !== "integer")
        .map(([column]) => `${name}.${column}`),
    );
  const personal = Object.entries(PERSONAL_FIELDS).flatMap(([table, fields]) =>
    Object.keys(fields).map((path) => `${table}.${path.split(".")[0]}`),
  );
  const classified = [...new Set(personal), ...namesIn(NOT_PERSONAL), ...namesIn(CLEARED_OTHERWISE)];
  const advice = "List a new column in src/core/personal-fields.ts if it can be personal, or else in this file";
  expect(classified.sort(), advice).toEqual(columns.sort());
});

function withTextAt(value, [key, ...rest]) {
  if (key === undefined) return "zyx";
  const fields = typeof value === "object" ? value : null;
  return { ...fields, [key]: withTextAt(fields?.[key], rest) };
}

it("the ledger and the journal blank each listed field alike", async () => {
  const world = await new World(new SqliteDatabase()).setUp();
  await world.as(OWNER, addChannel, { kind: "webhook", name: "Shop", url: RECEIVER, secretName: "NOTICE_WEBHOOK" });
  await world.approved();
  await world.drain();
  const { ledger } = world.services;
  const rowsOf = (table) => ledger.run(query(orm.select().from(TABLES[table])));
  const ids = (await rowsOf("payments")).map(({ id }) => id);
  const erase = () => ledger.batch(erasePayments({ workspaceId: WORKSPACE_ID, ids, at: world.now }));
  await erase();

  for (const [table, fields] of Object.entries(PERSONAL_FIELDS)) {
    for (const path of Object.keys(fields)) {
      const [name, ...keys] = path.split(".");
      const [row] = await rowsOf(table);
      await ledger.run(query(orm.update(TABLES[table]).set({ [name]: withTextAt(row[name], keys) })));
      const before = await rowsOf(table);
      expect(JSON.stringify(before), path).toContain("zyx");
      await erase();
      const after = await rowsOf(table);
      expect(JSON.stringify(after), path).not.toContain("zyx");
      expect(after, path).toEqual(before.map((each) => withoutPersonalFields(table, each)));
    }
  }
});
