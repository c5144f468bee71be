import { Refused } from "../../../core/refusal.ts";
import { isoTime, SECOND_MS } from "../../../core/time/calendar.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { readOperation } from "../../../platform/operations/operation.ts";
import type * as Wire from "../../../platform/operations/wire.ts";
import { sealToken } from "../token-seal.ts";

const HOUR_SECONDS = 3600;

export const createCustomerToken = readOperation({
  allow: ["agent"],
  needsNoCustomer: true,
  input: {
    customer: fields.customer,
    ttlSeconds: fields
      .integer(1, 24 * HOUR_SECONDS)
      .optional()
      .describe("One hour by default, a day at most."),
  },
  async run(services, actor, { customer, ttlSeconds = HOUR_SECONDS }): Promise<Wire.CustomerToken> {
    if (actor.customer) throw Refused.from({ reason: "caller", problem: "customer_cannot_make_token" });
    const expiresAt = services.now() + ttlSeconds * SECOND_MS;
    const token = await sealToken(services, { credentialId: actor.credentialId, customer, expiresAt });
    return { token, expiresAt: isoTime(expiresAt) };
  },
});
