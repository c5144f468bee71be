/** The merchant's code says whom a call is for. No argument of a tool or a route can change that. */
import * as z from "zod";
import { customerKeyOf } from "../../core/payment/customers.ts";
import { Refused } from "../../core/refusal.ts";
import * as fields from "../../platform/operations/fields.ts";
import { type AgentActor, parseInput } from "../../platform/operations/operation.ts";
import { CUSTOMER_TOKEN_PREFIX } from "./token-seal.ts";

export const CUSTOMER_HEADER = "Refundgate-Customer";

const headers = z.object({ [CUSTOMER_HEADER]: fields.customer });

/** Who reads this request's refusal. It goes by the headers, since a call can be refused before it has an actor. */
export function audienceOfRequest({ headers }: Request): "agent" | "customer" {
  const token = headers.get("Authorization")?.split(/\s+/)[1];
  return headers.has(CUSTOMER_HEADER) || token?.startsWith(CUSTOMER_TOKEN_PREFIX) ? "customer" : "agent";
}

/** A header can narrow a token, and never widen it. */
export function confine(actor: AgentActor, header: string | undefined): AgentActor {
  if (header === undefined) return actor;
  const customer = parseInput(headers, { [CUSTOMER_HEADER]: header })[CUSTOMER_HEADER];
  if (actor.kind !== "agent") throw Refused.from({ reason: "caller", problem: "recorder_names_customer" });
  const allowed = actor.customer?.map(customerKeyOf);
  if (allowed && !customer.every((identifier) => allowed.includes(customerKeyOf(identifier)))) {
    throw Refused.from({ reason: "caller", problem: "token_for_other_customer" });
  }
  return { ...actor, customer };
}
