/**
 * A key is derived from a ticket, which is a hash of the form that asked for it: so two clicks
 * make one key, and both can show it. The form's 244 random bits are stored nowhere, and neither is the ticket.
 */
import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { utf8ToBytes } from "@noble/hashes/utils.js";
import { base64url } from "jose";
import { sha256Hex } from "../../../core/ids.ts";
import type { Agent } from "../../../core/policy/policy.ts";
import { DAY_MS, isoTime, MINUTE_MS } from "../../../core/time/calendar.ts";
import type { Write } from "../../../platform/journal/entry.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { type MemberActor, readOperation } from "../../../platform/operations/operation.ts";
import type { Services } from "../../../platform/services.ts";
import { findHolder } from "../../auth/queries/actors.ts";

/** After this, not even its ticket shows a key. */
export const KEY_SHOWN_FOR_MS = 5 * MINUTE_MS;

export interface KeyTicket {
  agentId: string;
  /** For `showNewKey`. It is of no use to anyone but the key's maker. */
  ticket: string;
}

export function ticketFor(input: { once: string }): string {
  return sha256Hex(JSON.stringify(["key ticket", input]));
}

function keyOf({ settings }: Services, { workspace, email }: MemberActor, ticket: string): string {
  const secret = utf8ToBytes(`api keys ${settings.required("FORM_SECRET")}`);
  const bytes = hmac(sha256, secret, utf8ToBytes(JSON.stringify([workspace.id, email, ticket])));
  return `rg_${workspace.mode}_${base64url.encode(bytes)}`;
}

export function makeKey(
  services: Services,
  actor: MemberActor,
  { agentId, ticket }: KeyTicket,
  days: number | undefined,
): { id: string; logged: object; write: Write } {
  const key = keyOf(services, actor, ticket);
  const id = sha256Hex(key);
  const label = `rg_${actor.workspace.mode}_…${key.slice(-4)}`;
  const createdAt = services.now();
  const expiresAt = days ? createdAt + days * DAY_MS : null;
  return {
    id,
    write: ["insertCredential", { id, agentId, label, createdAt, createdBy: actor.email, expiresAt }],
    logged: { key: label, expires: expiresAt ? isoTime(expiresAt) : "never" },
  };
}

/** Null unless this person made the key a moment ago, and it still stands. */
export const showNewKey = readOperation({
  allow: ["admin"],
  input: { agentId: fields.text(60), ticket: fields.text(100).optional() },
  async run(services, actor, { agentId, ticket }): Promise<{ agent: Agent; key: string } | null> {
    if (ticket === undefined) return null;
    const key = keyOf(services, actor, ticket);
    const holder = await services.ledger.run(findHolder(sha256Hex(key)));
    if (holder?.agent.id !== agentId || holder.credential.revokedAt !== null) return null;
    return services.now() < holder.credential.createdAt + KEY_SHOWN_FOR_MS ? { agent: holder.agent, key } : null;
  },
});
