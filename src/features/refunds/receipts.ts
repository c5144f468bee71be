/** Signing receipts. The private key comes from one Worker secret; every public key that has signed stays in the ledger. */
import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes, hexToBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { calculateJwkThumbprint, exportJWK, type JSONWebKeySet, type JWTPayload, SignJWT } from "jose";
import { RECEIPT_TYPE } from "../../core/refund/receipt.ts";
import { commitWrites } from "../../platform/journal/commit.ts";
import type { Services } from "../../platform/services.ts";
import { listKeys, type PublicKey } from "./queries/receipt-keys.ts";

/** What comes before the 32-byte seed in an Ed25519 private key (RFC 8410). */
const PKCS8_PREFIX = hexToBytes("302e020100300506032b657004220420");
const KEY_TYPE = { kty: "OKP", crv: "Ed25519" };

async function signingKey(secret: string): Promise<PublicKey & { privateKey: CryptoKey }> {
  const pkcs8 = concatBytes(PKCS8_PREFIX, sha256(utf8ToBytes(secret)));
  const privateKey = await crypto.subtle.importKey("pkcs8", pkcs8, "Ed25519", true, ["sign"]);
  const { x = "" } = await exportJWK(privateKey);
  return { privateKey, x, kid: await calculateJwkThumbprint({ ...KEY_TYPE, x }) };
}

export async function signReceipt(services: Services, subject: string, claims: JWTPayload): Promise<string> {
  const { privateKey, ...publicKey } = await signingKey(services.settings.required("RECEIPT_SECRET"));
  // Before the receipt exists, so that no rotation can leave one without its key.
  const known = await services.ledger.run(listKeys());
  if (!known.some(({ kid }) => kid === publicKey.kid)) await commitWrites(services, [["rememberKey", publicKey]]);
  return new SignJWT(claims)
    .setProtectedHeader({ alg: "EdDSA", kid: publicKey.kid, typ: RECEIPT_TYPE })
    .setIssuer(services.settings.publicUrl)
    .setSubject(subject)
    .setIssuedAt(new Date(services.now()))
    .sign(privateKey);
}

export async function publicKeys({ settings, ledger }: Services): Promise<JSONWebKeySet> {
  const all = [await signingKey(settings.required("RECEIPT_SECRET")), ...(await ledger.run(listKeys()))];
  const withdrawn = settings.optional("RECEIPT_WITHDRAWN_KEYS")?.split(/[\s,]+/) ?? [];
  const keys = new Map(all.map(({ kid, x }) => [kid, { ...KEY_TYPE, alg: "EdDSA", use: "sig", kid, x }]));
  return { keys: [...keys.values()].filter(({ kid }) => !withdrawn.includes(kid)) };
}
