/** A key confined to one customer, for hosts that can send no header. It is encrypted, and stored nowhere. */
import { sha256 } from "@noble/hashes/sha2.js";
import { utf8ToBytes } from "@noble/hashes/utils.js";
import { EncryptJWT, errors, jwtDecrypt } from "jose";
import { Refused } from "../core/refusal.ts";
import type { Services } from "../services.ts";

export const CUSTOMER_TOKEN_PREFIX = "rg_customer_";

export interface Confinement {
  credentialId: string;
  customer: string[];
}

function keyOf({ settings }: Services): Uint8Array {
  return sha256(utf8ToBytes(`customer tokens ${settings.required("FORM_SECRET")}`));
}

export async function sealToken(services: Services, confinement: Confinement, expiresAt: number): Promise<string> {
  const sealed = await new EncryptJWT({ ...confinement })
    .setProtectedHeader({ alg: "dir", enc: "A256GCM" })
    .setExpirationTime(new Date(expiresAt))
    .encrypt(keyOf(services));
  return CUSTOMER_TOKEN_PREFIX + sealed;
}

export async function openToken(services: Services, token: string): Promise<Confinement> {
  const rules = { currentDate: new Date(services.now()), keyManagementAlgorithms: ["dir"] };
  try {
    return (await jwtDecrypt<Confinement>(token.slice(CUSTOMER_TOKEN_PREFIX.length), keyOf(services), rules)).payload;
  } catch (error) {
    if (!(error instanceof errors.JOSEError)) throw error;
    throw new Refused("unauthorized", "This customer token has expired or is not known here. Make a new one.");
  }
}
