/** What is known of a connection's key. */

import type { ConnectionProblem } from "../../core/connection-problem.ts";
import type { Connection } from "../../core/policy/policy.ts";
import type { SendResult } from "../../core/refund/machine/types.ts";
import type { Services } from "../../platform/services.ts";
import type { Permission } from "../../providers/provider.ts";
import { providerKind } from "../../providers/registry.ts";
import { amendMissingPermissions } from "./queries/connections.ts";

/** Among the missing permissions once a send was forbidden. No read can show that it is back. */
export const SENDING = "Sending refunds";

type Key = Pick<Connection, "provider" | "missingPermissions">;

export function lacking({ provider, missingPermissions }: Key, ...needs: Permission["need"][]): Permission[] {
  return providerKind(provider).permissions.filter(
    ({ name, need }) => needs.includes(need) && missingPermissions.includes(name),
  );
}

export function lackOf(permissions: Permission[]): ConnectionProblem {
  return { code: "lacks_read_access", permissions: permissions.map(({ name }) => name) };
}

/** Null while it can refund, as far as is known. */
export function whyNotWorking(connection: Connection): ConnectionProblem | null {
  const vital = lacking(connection, "to_send");
  if (vital.length > 0) return lackOf(vital);
  if (connection.problem !== null || !connection.missingPermissions.includes(SENDING)) return connection.problem;
  return { code: "lacks_write_access", provider: providerKind(connection.provider).label };
}

/** Costs a write only when the send says something new about the key. */
export async function noteSend(services: Services, connection: Connection, result: SendResult): Promise<void> {
  if (result.outcome === "created") {
    const disproved = [SENDING, ...lacking(connection, "to_send").map(({ name }) => name)];
    if (!connection.missingPermissions.some((name) => disproved.includes(name))) return;
    await services.ledger.run(amendMissingPermissions(connection, { remove: disproved, add: [] }));
  } else if (result.outcome !== "deferred" && result.answer.httpStatus === 403) {
    await services.ledger.run(amendMissingPermissions(connection, { remove: [], add: [SENDING] }));
  }
}

export type WebhookState = "unproven" | "refused" | "working" | "questioned";

/**
 * Anyone can post a bad signature, so a refusal only questions a webhook that works. If it is truly broken, a sync
 * finds what it missed and forgets `lastWebhookAt`.
 */
export function webhookState({ lastWebhookAt, webhookRefusedAt }: Connection): WebhookState {
  if (lastWebhookAt === null) return webhookRefusedAt === null ? "unproven" : "refused";
  return webhookRefusedAt !== null && webhookRefusedAt > lastWebhookAt ? "questioned" : "working";
}
