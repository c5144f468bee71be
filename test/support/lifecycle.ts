/** A world with a second Stripe account, which its owner connects and removes. */
import { expect } from "vitest";
import { connectionIdFor } from "../../src/core/ids.ts";
import { importHistory } from "../../src/features/payments/operations/imports.ts";
import { addConnection } from "../../src/features/workspaces/operations/connections.ts";
import { createWorkspace } from "../../src/features/workspaces/operations/workspaces.ts";
import { SqliteDatabase } from "./sqlite.ts";
import { OWNER, WORKSPACE_ID, World } from "./world.ts";

export const SPARE_KEY = "sk_test_spare";
export const SPARE = connectionIdFor("stripe", "acct_spare", "test");
export const SPARE_SETTINGS = { name: "Spare", secretName: "PROVIDER_SPARE", currencies: ["usd"] };

export class SpareWorld extends World {
  static async open() {
    const world = new SpareWorld(new SqliteDatabase());
    world.vars.PROVIDER_SPARE = SPARE_KEY;
    world.stripe.addKey(SPARE_KEY, "acct_spare");
    return world.setUp();
  }

  owner = (operation, input = {}, workspaceId = WORKSPACE_ID) =>
    this.as(OWNER, operation, input, this.services, workspaceId);

  newWorkspace = async (name = "Other", more = {}) =>
    (await createWorkspace(this.services, OWNER, { name, mode: "test", timeZone: "UTC", ...more })).id;

  connect = (workspaceId = WORKSPACE_ID, more = {}) =>
    this.owner(
      addConnection,
      { provider: "stripe", accountId: "acct_spare", scope: "account", importDays: 0, ...SPARE_SETTINGS, ...more },
      workspaceId,
    );

  paySpare = (more = {}) => this.stripe.createPayment(SPARE_KEY, { amount: 10_000, currency: "usd", ...more });

  async load(workspaceId = WORKSPACE_ID) {
    this.now += 1000;
    await this.owner(importHistory, { connectionId: SPARE, from: "2027-03-01" }, workspaceId);
    await this.drain();
  }

  stored = () => this.sql("select * from payments where connection_id = ? order by amount_minor", SPARE);

  /** The tables in which a text occurs. */
  async tablesWith(text: string) {
    const tables = await this.snapshot();
    return tables.flatMap(({ name, rows }) => (JSON.stringify(rows).includes(text) ? name : [])).sort();
  }

  /** Runs `rival` to its end just before the next entry with this write reaches the journal. */
  justBefore(write: string, rival: () => Promise<unknown>) {
    const journal = this.journal();
    const commit = journal.commit.bind(journal);
    journal.commit = async (proposal) => {
      if (proposal.writes.some(([name]) => name === write)) {
        journal.commit = commit;
        await rival();
      }
      return commit(proposal);
    };
  }
}

export const refusedWith = (promise, words: string) => expect(promise).rejects.toThrow(words);
