/** An UPDATE that matches nothing would let its batch commit, so a condition of a write is a statement that can abort. */
import { type SQL, sql } from "drizzle-orm";
import { orm } from "./ledger.ts";
import { failedGuards } from "./schema.ts";

export function guard(condition: SQL | undefined) {
  return orm.insert(failedGuards).select(sql`select '' where (${condition}) is not true`);
}

/** The batch lost a race, and nothing in it was written. After any other error it may have been. */
export function isGuardFailure(error: unknown): boolean {
  return error instanceof Error && error.message.includes("guard_failed");
}
