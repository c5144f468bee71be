/** Faults that outlast a retry: in the ledger, in its schema, and in the journal's own storage. */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { ChaoticWorld } from "./chaotic-world.ts";

/** Thrown by the simulation, and so no bug. */
export class Injected extends Error {}

const migrations = readdirSync(join(import.meta.dirname, "../../migrations")).filter((file) => file.endsWith(".sql"));
export const LATEST_SCHEMA = Math.max(...migrations.map((file) => Number.parseInt(file, 10)));

const LASTING_ERRORS = [
  "D1_ERROR: Exceeded maximum DB size",
  "D1_ERROR: D1 DB exceeded its CPU time limit and was reset.",
  "D1_ERROR: an error that nobody has seen before",
];

export class Outages {
  readonly #world: ChaoticWorld;
  /** The ledger refuses a batch that holds one of these values, so many more times. */
  readonly #poisons = new Map<string, { error: Error; times: number }>();
  /** The ledger refuses so many more of the journal's batches, even empty ones. */
  refusalsLeft = 0;
  /** Whether each coming use of the journal's storage fails. */
  storageScript: boolean[] = [];
  /** The same, from the moment that the ledger takes the next batch. */
  storageScriptAfterCommit: boolean[] = [];
  /** How many faults have struck, other than poisons. */
  struck = 0;

  constructor(world: ChaoticWorld) {
    this.#world = world;
  }

  poison(value: string, times: number) {
    this.#poisons.set(value, { error: new Injected(this.#world.pick(LASTING_ERRORS)), times });
  }

  /** Only the journal's batches come here. */
  beforeBatch(statements) {
    const { checker } = this.#world;
    if (statements.every(({ sql }) => sql.startsWith("select"))) return;
    if (this.refusalsLeft > 0) {
      this.refusalsLeft--;
      this.struck++;
      checker.count("every batch refused");
      throw new Injected(LASTING_ERRORS[0]);
    }
    for (const [value, poison] of this.#poisons) {
      if (poison.times === 0 || !statements.some(({ values }) => values.includes(value))) continue;
      poison.times--;
      checker.count("one entry refused");
      throw poison.error;
    }
  }

  afterCommit() {
    this.storageScript.push(...this.storageScriptAfterCommit.splice(0));
  }

  beforeStorage() {
    if (!this.storageScript.shift()) return;
    this.struck++;
    this.#world.checker.count("journal storage failed");
    throw new Injected("Internal error in Durable Object storage");
  }

  /** Gives the check for a proposal's error: unless another fault strikes meanwhile, a poison fails only its own write. */
  watch(proposal) {
    const { checker } = this.#world;
    const struckBefore = this.struck;
    return (error: unknown) => {
      const [value] = [...this.#poisons].find(([, poison]) => poison.error === error) ?? [];
      if (value === undefined || this.struck !== struckBefore) return;
      checker.expect(JSON.stringify(proposal).includes(value), "P12: a write failed for another's lasting error");
      checker.count("only the refused write failed");
    };
  }

  /** As when new code is deployed before its migration. */
  fallBehindSchema() {
    this.#world.database.all("update ledger_head set schema_version = ?", LATEST_SCHEMA - 1);
  }

  migrate() {
    this.#world.database.all("update ledger_head set schema_version = ?", LATEST_SCHEMA);
  }

  end() {
    this.#poisons.clear();
    Object.assign(this, { refusalsLeft: 0, storageScript: [], storageScriptAfterCommit: [] });
    this.migrate();
  }
}
