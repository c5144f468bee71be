/** The merchant's code says whom a call is for. No argument of a tool or a route can change that. */
import { z } from "zod";
import { customerKeyOf } from "../../core/payment/customers.ts";
import { Refused } from "../../core/refusal.ts";
import * as fields from "../../platform/operations/fields.ts";
import { type AgentActor, parseInput } from "../../platform/operations/operation.ts";

export const CUSTOMER_HEADER = "Refundgate-Customer";

const headers = z.object({ [CUSTOMER_HEADER]: fields.customer });

/** A header can narrow a token, and never widen it. */
export function confine(actor: AgentActor, header: string | undefined): AgentActor {
  if (header === undefined) return actor;
  const customer = parseInput(headers, { [CUSTOMER_HEADER]: header })[CUSTOMER_HEADER];
  if (actor.kind !== "agent") throw new Refused("forbidden", `${CUSTOMER_HEADER} is for agent keys. Leave it out.`);
  const allowed = actor.customer?.map(customerKeyOf);
  if (allowed && !customer.every((identifier) => allowed.includes(customerKeyOf(identifier)))) {
    throw new Refused("forbidden", `This token is for another customer than ${CUSTOMER_HEADER} names.`);
  }
  return { ...actor, customer };
}
