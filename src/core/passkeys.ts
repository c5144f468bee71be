/** A passkey shows that a person, and not only their signed-in browser, made a change. */
import { digestOf } from "./ids.ts";
import type { Mode } from "./policy/policy.ts";
import { DAY_MS } from "./time/calendar.ts";

/** Which workspaces' changes need one. */
export type PasskeyRequirement = "live" | "all" | "none";

export function requiresPasskey(requirement: PasskeyRequirement, mode: Mode): boolean {
  return requirement === "all" || requirement === mode;
}

/** The only changes that need none: each can only stop money or add information. Any other operation needs one. */
export type PasskeyExemption =
  "pause" | "reject" | "cancel" | "disable_agent" | "revoke" | "comment" | "ask" | "check_now" | "draft_bulk";

export interface Passkey {
  fingerprint: string;
  email: string;
  name: string;
  /** These two are base64url. */
  credentialId: string;
  publicKey: string;
  /** The hostname that it was made for. A browser offers it to no other. */
  hostname: string;
  createdAt: number;
  confirmedAt: number | null;
  confirmedBy: string | null;
  removedAt: number | null;
}

/** An assertion that has been verified for one post of one form. */
export interface PasskeyUse {
  fingerprint: string;
  nonce: string;
  /** Random for each HTTP request. Only the first request to commit with the nonce can change anything. */
  useId: string;
  at: number;
}

/** A script in the page can make a software passkey, so a new one counts for nothing until it is confirmed. */
export const CONFIRM_WITHIN_MS = DAY_MS;

export type PasskeyState = "active" | "unconfirmed" | "lapsed" | "other_hostname" | "removed";

export function passkeyState(passkey: Passkey, hostname: string, now: number): PasskeyState {
  if (passkey.removedAt !== null) return "removed";
  if (passkey.confirmedAt === null && now >= passkey.createdAt + CONFIRM_WITHIN_MS) return "lapsed";
  if (passkey.hostname !== hostname) return "other_hostname";
  return passkey.confirmedAt === null ? "unconfirmed" : "active";
}

/** Where a person stands, going by the best of their passkeys. */
export type PasskeyStatus = "active" | "unconfirmed" | "other_hostname" | "none";

export function passkeyStatus(own: readonly Passkey[], hostname: string, now: number): PasskeyStatus {
  const states = own.map((passkey) => passkeyState(passkey, hostname, now));
  return (["active", "unconfirmed", "other_hostname"] as const).find((state) => states.includes(state)) ?? "none";
}

/** 128 bits. It covers the holder, so one person's fingerprint confirms nobody else's passkey. */
export function passkeyFingerprint(email: string, publicKey: string): string {
  return digestOf("passkey", email, publicKey);
}

/** In groups of four, to be read aloud. */
export function formatFingerprint(fingerprint: string): string {
  return fingerprint.replace(/(.{4})(?=.)/g, "$1-");
}

/** Null unless it is one, in any letter case and with any separators. */
export function parseFingerprint(typed: string): string | null {
  const digits = typed.replace(/[\s:\p{Pd}]/gu, "").toLowerCase();
  return /^[0-9a-f]{32}$/.test(digits) ? digits : null;
}
