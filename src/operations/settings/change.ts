/** What every change to the policy shares. */
import { z } from "zod";
import { currencyProblem } from "../../core/money.ts";
import { Refused } from "../../core/refusal.ts";
import { parseAmount } from "../../core/typed-amounts.ts";
import { commit } from "../../journal/commit.ts";
import type { Condition, Write } from "../../ledger/entries.ts";
import type { Services } from "../../services.ts";
import * as fields from "../fields.ts";
import { invalid, type MemberActor } from "../operation.ts";

export interface Change {
  action: string;
  before?: object | null;
  after?: object | null;
  writes: Write[];
  guards?: Condition[];
  /** Goes through even if someone else changed the policy a moment ago. */
  isUrgent?: boolean;
}

/** The change, its audit entry and the new policy version commit together or not at all. */
export async function commitChange(
  services: Services,
  actor: MemberActor,
  { writes, guards = [], isUrgent, ...entry }: Change,
): Promise<void> {
  const { id, policyVersion } = actor.workspace;
  const unchanged: Condition[] = isUrgent ? actor.standing : [["policyUnchanged", { id, policyVersion }]];
  const { outcome } = await commit(services, {
    guards: [...unchanged, ...guards],
    writes: [
      ["advancePolicy", id],
      ...writes,
      ["logChange", { workspaceId: id, at: services.now(), actor: actor.email, ...entry }],
    ],
  });
  if (outcome !== "committed") {
    throw new Refused("busy", "Someone else changed the settings at the same moment. Nothing was saved. Try again.");
  }
}

export function randomId(prefix: string): string {
  return `${prefix}_${crypto.randomUUID().replaceAll("-", "").slice(-20)}`;
}

export function ensureRoom(existing: readonly unknown[], most: number, things: string): void {
  if (existing.length >= most) throw new Refused("invalid_request", `There can be at most ${most} ${things}.`);
}

export const name = fields.text(80);
export const typedAmount = fields.text(40, "must be an amount, such as 25.00.");
/** One ticked box arrives as a single value, and none as nothing. */
export const ticked = z.preprocess((value) => [value ?? []].flat(), z.array(fields.text(100)).max(100));
/** Spaces alone are an empty field. */
export const optionalAmount = z.preprocess(
  (value) => (typeof value === "string" && value.trim() === "" ? undefined : value),
  typedAmount.optional(),
);

export function secretNamed(prefix: string, pattern: RegExp) {
  const error = `must be the name of a Worker secret that begins with ${prefix}. Never type the secret itself here.`;
  return fields.text(200, error, (typed) => typed.toUpperCase()).pipe(z.string().regex(pattern, { error }));
}

export function checkCurrency(field: string, currency: string): void {
  const problem = currencyProblem(currency);
  if (problem) throw new Refused("invalid_request", problem, { field });
}

export function amountOf(field: string, typed: string, currency: string): number {
  const parsed = parseAmount(typed, currency);
  if ("problem" in parsed) throw invalid(field, parsed.problem);
  return parsed.amountMinor;
}
