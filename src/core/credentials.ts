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

export function hasMakerLostRole({ maker, makerRole }: Maker, ownerEmails: readonly string[]): boolean {
  return maker !== null && !ownerEmails.includes(maker) && !mayManageAgents(makerRole);
}
