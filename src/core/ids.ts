import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";

export function sha256Hex(text: string): string {
  return bytesToHex(sha256(utf8ToBytes(text)));
}

/** 128 bits of a hash. JSON keeps the parts apart, so no two lists of parts collide. */
export function digestOf(...parts: unknown[]): string {
  return sha256Hex(JSON.stringify(parts)).slice(0, 32);
}

// These ids are derived, not random, so the same thing always gets the same id.

export function refundIdFor(workspaceId: string, requestKey: string): string {
  return `rf_${digestOf(workspaceId, requestKey)}`;
}

export function paymentIdFor(connectionId: string, chargeId: string): string {
  return `pay_${digestOf(connectionId, chargeId)}`;
}

export function connectionIdFor(provider: string, accountId: string, mode: string): string {
  return `con_${digestOf(provider, accountId, mode)}`;
}

export function isRefundId(text: string): boolean {
  return /^rf_[0-9a-f]{32}$/.test(text);
}

/** How a person appears to an agent. */
export function personIdFor(salt: string, email: string): string {
  return `usr_${digestOf(salt, email).slice(0, 16)}`;
}
