/** Opens what b6ce72d stored with today's code. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { SqliteDatabase } from "../../support/sqlite.ts";
import { World } from "../../support/world.ts";
import { restoreStandIns, withRows } from "../released.ts";

export const FIXTURE = join(import.meta.dirname, "../fixture/format-2");
const RELEASED_MIGRATION = "0013_due.sql";

export const shop = JSON.parse(gunzipSync(readFileSync(join(FIXTURE, "shop.json.gz"))).toString());
export const sandboxFacts = JSON.parse(readFileSync(join(FIXTURE, "sandbox.json"), "utf8"));

/**
 * The shop at the moment of the upgrade, on one copy of its ledger: "last", or the earlier "midway" or "first".
 * The copy is migrated, and the journal has then finished what was missing from it.
 */
export async function openReleasedWorld(copy = "last") {
  const { ledgers, ...rest } = shop.stored;
  const { journal, queue, standIns } = structuredClone(rest);
  const world = new World(new SqliteDatabase({ [RELEASED_MIGRATION]: ledgers[copy].join("\n") }));
  Object.assign(world, { now: shop.now, queue, journalStorage: new Map(journal) });
  Object.assign(world.vars, { RECEIPT_SECRET: "not the secret that signed the released receipt" });
  world.services = world.servicesOn(world.database);
  restoreStandIns(world, (name) => standIns[name]);
  if (await world.journal().check()) await world.journal().alarm();
  const closure = await world.journal().check();
  if (closure) throw new Error(`The ledger stays closed (${closure}): ${JSON.stringify(world.logs)}`);
  return world;
}

/** For a sandbox's `adapt`. Its journal is new, so the pending batch is not there. */
export const withReleasedLedger = (project) => withRows(project, RELEASED_MIGRATION, shop.stored.ledgers.last);
