/** What every change to the policy shares. */

import * as z from "zod";
import type { AuditAction } from "../../core/audit-actions.ts";
import { digestOf } from "../../core/ids.ts";
import { currencyProblem, MAX_AMOUNT_MINOR } from "../../core/money/money.ts";
import { parseAmount } from "../../core/money/typed-amounts.ts";
import { Refused } from "../../core/refusal.ts";
import type { RefusalReason } from "../../core/refusals/reasons.ts";
import { commit } from "../journal/commit.ts";
import type { Condition, Write } from "../journal/entry.ts";
import type { Services } from "../services.ts";
import * as fields from "./fields.ts";
import { invalid, type MemberActor } from "./operation.ts";

export interface Change {
  action: AuditAction;
  before?: object | null;
  after?: object | null;
  writes: Write[];
  guards?: Condition[];
  /** Goes through even if someone else changed the policy a moment ago. */
  isUrgent?: boolean;
  /** Only where `before` and `after` do not tell whether the writes would change anything. */
  changesNothing?: boolean;
}

function inKeyOrder(_key: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1)));
}

export function isSame(one: unknown, other: unknown): boolean {
  return JSON.stringify(one, inKeyOrder) === JSON.stringify(other, inKeyOrder);
}

const OUT_OF_DATE: RefusalReason = {
  reason: "text",
  code: "stale_review",
  text: "Nothing was saved, because this changed after you opened the page. Check what is marked, and save again.",
};

/** The change, its audit entry and the new policy version commit together or not at all. */
export async function commitChange(
  services: Services,
  actor: MemberActor,
  { writes, guards = [], isUrgent, changesNothing, ...entry }: Change,
): Promise<void> {
  // This comes first, so that the second tap on Save is not refused for what the first one changed.
  if (changesNothing ?? (entry.before && isSame(entry.before, entry.after))) return;
  if (actor.workspace.deletedAt !== null) throw new Refused("wrong_status", "This workspace has been deleted.");
  if (actor.isOutOfDate) throw Refused.from(OUT_OF_DATE);
  const { id, policyVersion } = actor.workspace;
  const unchanged: Condition[] = isUrgent ? actor.callerChecks : [["policyUnchanged", { id, policyVersion }]];
  const action = actor.passkey ? { ...entry.action, isSigned: true } : entry.action;
  const { outcome } = await commit(services, {
    guards: [...unchanged, ...guards],
    writes: [
      ["advancePolicy", id],
      ...writes,
      ["logChange", { workspaceId: id, at: services.now(), actor: actor.email, ...entry, action }],
    ],
  });
  if (outcome !== "committed") {
    throw new Refused("busy", "Someone else changed the settings at the same moment. Nothing was saved. Try again.");
  }
}

export function randomId(prefix: string): string {
  return `${prefix}_${crypto.randomUUID().replaceAll("-", "").slice(-20)}`;
}

/** Tells one drawing of a form from every other. Without it, each call makes a new thing. */
export const once = fields.text(100).default(() => crypto.randomUUID());

/** The same form, sent again by the same person with the same values, gives the same id. */
export function idOnce(prefix: string, email: string, input: { once: string }): string {
  return `${prefix}_${digestOf(prefix, email, input).slice(-20)}`;
}

const foldName = (text: string): string =>
  text
    .normalize("NFKC")
    .replace(/[\s\p{Cf}]/gu, "")
    .toLowerCase();

/** `thing` is "an agent", say. Whatever already shares its `present` name with another may keep it. */
export function ensureNameIsFree(
  existing: readonly { name: string }[],
  wanted: string,
  thing: string,
  present?: string,
): void {
  if (present !== undefined && foldName(present) === foldName(wanted)) return;
  const holder = existing.find((other) => foldName(other.name) === foldName(wanted));
  if (holder) throw invalid("name", `is taken: there is already ${thing} called "${holder.name}". Choose another.`);
}

export function ensureRoom(existing: readonly unknown[], most: number, things: string): void {
  if (existing.length >= most) throw new Refused("invalid_request", `There can be at most ${most} ${things}.`);
}

export const name = fields.text(80);
/** For a bound, which may be zero. */
export const boundMinor = z
  .int({ error: "must be an amount." })
  .min(0)
  .max(MAX_AMOUNT_MINOR, { error: "is too large." });
export const typedAmount = fields.text(40, "must be a number, such as 25.00.");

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
