/** An OAuth grant lasts only while the person who gave it may manage agents. An API key outlasts its maker. */
import { hasRole, type Role } from "./policy.ts";

export interface Maker {
  /** An e-mail address. Null if nothing records it. */
  maker: string | null;
  makerRole: Role | null;
}

export function isGrant({ id }: { id: string }): boolean {
  return id.startsWith("grant_");
}

export function mayManageAgents(role: Role | null | undefined): boolean {
  return role ? hasRole(role, "admin") : false;
}

/** A grant that cannot be traced to anyone has ended too. */
export function isEndedGrant(
  credential: { id: string },
  { maker, makerRole }: Maker,
  ownerEmails: readonly string[],
): boolean {
  const isOwner = maker !== null && ownerEmails.includes(maker);
  return isGrant(credential) && !isOwner && !mayManageAgents(makerRole);
}
