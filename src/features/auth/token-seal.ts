/** A key confined to one customer, for hosts that can send no header. It is encrypted, and stored nowhere. */
import { sha256 } from "@noble/hashes/sha2.js";
import { utf8ToBytes } from "@noble/hashes/utils.js";
import { EncryptJWT, errors, jwtDecrypt } from "jose";
import { Refused } from "../../core/refusal.ts";
import type { Services } from "../../platform/services.ts";

export const CUSTOMER_TOKEN_PREFIX = "rg_customer_";

export interface Confinement {
  credentialId: string;
  customer: string[];
  expiresAt: number;
}

function keyOf({ settings }: Services): Uint8Array {
  return sha256(utf8ToBytes(`customer tokens ${settings.required("FORM_SECRET")}`));
}

export async function sealToken(services: Services, confinement: Confinement): Promise<string> {
  const sealed = await new EncryptJWT({ ...confinement })
    .setProtectedHeader({ alg: "dir", enc: "A256GCM" })
    .encrypt(keyOf(services));
  return CUSTOMER_TOKEN_PREFIX + sealed;
}

export async function openToken(services: Services, token: string): Promise<Confinement> {
  const sealed = token.slice(CUSTOMER_TOKEN_PREFIX.length);
  const opened = await jwtDecrypt<Confinement>(sealed, keyOf(services), { keyManagementAlgorithms: ["dir"] }).catch(
    (error: unknown) => {
      if (error instanceof errors.JOSEError) return null;
      throw error;
    },
  );
  if (opened && services.now() < opened.payload.expiresAt) return opened.payload;
  throw Refused.from({ reason: "caller", problem: "customer_token_unknown" });
}
