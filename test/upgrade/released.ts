/** Opens what the release stored with today's code. */
import { execFileSync } from "node:child_process";
import { globSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { EVENT_TYPES } from "../../src/providers/stripe/event-types.ts";
import { ClipStandIn } from "../../src/sandbox/clip/stand-in.ts";
import { StripeStandIn } from "../../src/sandbox/stripe/stand-in.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { CLIP_KEY, STRIPE_CONNECTION, STRIPE_KEY, World } from "../support/world.ts";
import { replaceStandIns } from "./stand-ins.ts";

const FIXTURE = join(import.meta.dirname, "fixture");
const RELEASED_MIGRATION = "0000_ledger.sql";
const ROWS_AT_ONCE = 50;

const read = (file: string) => readFileSync(join(FIXTURE, file), "utf8").trim();
const records = (name: string) =>
  read(`${name}.jsonl`)
    .split("\n")
    .map((line) => JSON.parse(line));

/** The shop's keys and clock, and the release's own answers about its settings. */
export const shop = JSON.parse(read("shop.json"));
/** By a case's name: its ids, its request, and the release's own answers about it. */
export const stored = Object.fromEntries(records("cases"));
export const sandboxFacts = JSON.parse(read("sandbox.json"));

/** The shop at the moment of the upgrade, migrated, with its queue, its objects and its providers. */
export function openReleasedWorld(moreRows = "") {
  const world = new World(new SqliteDatabase({ [RELEASED_MIGRATION]: read("ledger.sql") + moreRows }));
  world.now = shop.now;
  Object.assign(world.vars, { RECEIPT_SECRET: "not the secret that signed the released receipt" });
  world.services = world.servicesOn(world.database);
  world.queue = records("queue");
  world.notes = new Map(records("objects"));
  restoreStandIns(world, records);
  return world;
}

export function restoreStandIns(world, journalOf) {
  const code = { StripeStandIn, ClipStandIn, STRIPE_KEY, STRIPE_CONNECTION, CLIP_KEY, EVENT_TYPES };
  replaceStandIns(code, world, (name) => ({ restore: journalOf(name) }));
}

/** For a sandbox's `adapt`: the shop's rows go into real D1 before the later migrations run. */
export const withReleasedLedger = (project) => withRows(project, RELEASED_MIGRATION, read("ledger.sql").split("\n"));

export async function withRows(project, afterMigration: string, inserts: string[]) {
  // D1 takes at most 100 KB of SQL at once.
  const parts = Array.from({ length: Math.ceil(inserts.length / ROWS_AT_ONCE) }, (_, part) => ({
    name: `released rows ${part}`,
    statements: inserts.slice(part * ROWS_AT_ONCE, (part + 1) * ROWS_AT_ONCE).map((insert) => insert.slice(0, -1)),
  }));
  const migrations = project.migrations.flatMap((each) => (each.name === afterMigration ? [each, ...parts] : [each]));
  return { ...project, migrations };
}

/**
 * Unpacks the sandbox's state folder. OAuth grants expire and are bound to an address, so KV alone is moved: its times
 * by as long as the fixture has lain, and its address to `url`. The ledger and the objects stay as they were written.
 */
export function unpackReleasedSandbox(stateDir: string, url: string, folder = FIXTURE) {
  const written = JSON.parse(readFileSync(join(folder, "sandbox.json"), "utf8"));
  execFileSync("tar", ["-xzf", join(folder, "sandbox.tar.gz"), "-C", stateDir]);
  const elapsedMs = Date.now() - written.writtenAt;
  const moveTime = (name, value) =>
    /^(createdAt|expiresAt|registrationDate|registrationExpiresAt)$/.test(name) && value
      ? value + Math.round(elapsedMs / 1000)
      : value;
  for (const file of globSync(join(stateDir, "storage/kv/*/blobs/*"))) {
    const text = readFileSync(file, "utf8").replaceAll(written.url, url);
    writeFileSync(file, JSON.stringify(JSON.parse(text, moveTime)));
  }
  for (const file of globSync(join(stateDir, "storage/kv/*/*.sqlite"))) {
    if (file.endsWith("metadata.sqlite")) continue;
    const entries = new DatabaseSync(file);
    entries.prepare("update _mf_entries set expiration = expiration + ?").run(elapsedMs);
    entries.close();
  }
}

/** What all the Durable Objects of one class keep. No workerd may have the files open. */
export function objectValues(storageDir: string, className: string) {
  return globSync(join(storageDir, `do/*-${className}/*.sqlite`)).flatMap((file) => {
    using object = new DatabaseSync(file);
    if (!object.prepare("select 1 from sqlite_master where name = '_cf_KV'").get()) return [];
    const rows = object.prepare("select key, value from _cf_KV").all();
    // V8 writes a string with one or two bytes to a character.
    return rows.map(({ key, value }) => ({ key, text: Buffer.from(value).toString("latin1").replaceAll("\0", "") }));
  });
}
