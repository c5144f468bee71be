/** What a browser is asked to sign, and the check of its answer. */
import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { utf8ToBytes } from "@noble/hashes/utils.js";
import type {
  PublicKeyCredentialCreationOptionsJSON,
  PublicKeyCredentialRequestOptionsJSON,
} from "@simplewebauthn/server";
import { base64url } from "jose";
import { type Passkey, type PasskeyUse, passkeyState } from "../../core/passkeys.ts";
import { MINUTE_MS } from "../../core/time/calendar.ts";
import type { Services } from "../../platform/services.ts";
import { listPasskeys } from "./queries/passkeys.ts";

const NONCE_LIFETIME_MS = 5 * MINUTE_MS;
/** The page that enrols may lie open for a while, and what it makes counts for nothing yet. */
const ENROLMENT_LIFETIME_MS = 60 * MINUTE_MS;
/** ES256, EdDSA and RS256. */
const ALGORITHMS = [-7, -8, -257];

/** Loaded at first use, since it is large and most calls need none of it. */
const library = () => import("@simplewebauthn/server");

/** All that an assertion is good for. */
export interface SignedForm {
  email: string;
  /** The path and query that it is posted to. */
  action: string;
  fields: Record<string, string | string[]>;
}

/** What the browser sends back. `credential` is JSON. */
export interface Signature {
  nonce: string;
  credential: string;
}

const newNonce = (expiresAt: number): string => `${expiresAt}.${crypto.randomUUID()}`;
const isUnexpired = (nonce: string, now: number): boolean => now < Number.parseInt(nonce, 10);

/** Keyed, so that only a nonce and an expiry which the Worker issued can be signed. */
function challengeOf({ settings }: Services, ...parts: unknown[]): string {
  const key = utf8ToBytes(`passkeys ${settings.required("FORM_SECRET")}`);
  return base64url.encode(hmac(sha256, key, utf8ToBytes(JSON.stringify(parts))));
}

function formChallenge(services: Services, { email, action, fields }: SignedForm, nonce: string): string {
  // A browser rewrites line endings each time that it sends a form.
  const valuesOf = (name: string): string[] => [fields[name] ?? []].flat().map((text) => text.replace(/\r\n?/g, "\n"));
  const sorted = Object.keys(fields)
    .sort()
    .map((name) => [name, valuesOf(name)]);
  return challengeOf(services, "sign", email, action, sorted, nonce);
}

const descriptorsOf = (passkeys: readonly Passkey[]) =>
  passkeys.map(({ credentialId }) => ({ type: "public-key" as const, id: credentialId }));

export function signingOptions(
  services: Services,
  form: SignedForm,
  active: readonly Passkey[],
): { nonce: string; options: PublicKeyCredentialRequestOptionsJSON } {
  const nonce = newNonce(services.now() + NONCE_LIFETIME_MS);
  const options = {
    challenge: formChallenge(services, form, nonce),
    rpId: services.settings.hostname,
    allowCredentials: descriptorsOf(active),
    userVerification: "required" as const,
    timeout: NONCE_LIFETIME_MS,
  };
  return { nonce, options };
}

/** Undefined unless one of the person's confirmed passkeys signed this very form a moment ago. */
export async function verifySignature(
  services: Services,
  form: SignedForm,
  { nonce, credential }: Signature,
): Promise<PasskeyUse | undefined> {
  const { hostname, publicUrl } = services.settings;
  const at = services.now();
  if (!isUnexpired(nonce, at)) return undefined;
  const own = await services.ledger.run(listPasskeys([form.email]));
  const { verifyAuthenticationResponse } = await library();
  const expectedChallenge = formChallenge(services, form, nonce);
  try {
    const response = JSON.parse(credential);
    const passkey = own.find(
      (each) => each.credentialId === response.id && passkeyState(each, hostname, at) === "active",
    );
    if (!passkey) return undefined;
    const { verified } = await verifyAuthenticationResponse({
      response,
      expectedChallenge,
      expectedOrigin: publicUrl,
      expectedRPID: hostname,
      // Synced passkeys keep no counter. The nonce is what stops a replay.
      credential: { id: passkey.credentialId, publicKey: base64url.decode(passkey.publicKey).slice(), counter: 0 },
      requireUserVerification: true,
    });
    return verified ? { fingerprint: passkey.fingerprint, nonce, useId: crypto.randomUUID(), at } : undefined;
  } catch {
    // The library throws for every kind of wrong answer.
    return undefined;
  }
}

export function enrolmentOptions(
  services: Services,
  email: string,
  existing: readonly Passkey[],
): { nonce: string; options: PublicKeyCredentialCreationOptionsJSON } {
  const nonce = newNonce(services.now() + ENROLMENT_LIFETIME_MS);
  const options: PublicKeyCredentialCreationOptionsJSON = {
    challenge: challengeOf(services, "enrol", email, nonce),
    rp: { id: services.settings.hostname, name: "Refundgate" },
    // A device replaces any passkey that has the same user id, so each gets its own.
    user: { id: challengeOf(services, "user", nonce), name: email, displayName: email },
    pubKeyCredParams: ALGORITHMS.map((alg) => ({ type: "public-key", alg })),
    excludeCredentials: descriptorsOf(existing),
    authenticatorSelection: { residentKey: "preferred", userVerification: "required" },
    attestation: "none",
  };
  return { nonce, options };
}

/** Undefined unless a device made this passkey for this person's page. */
export async function verifyEnrolment(
  services: Services,
  email: string,
  { nonce, credential }: Signature,
): Promise<Pick<Passkey, "credentialId" | "publicKey"> | undefined> {
  if (!isUnexpired(nonce, services.now())) return undefined;
  const { verifyRegistrationResponse } = await library();
  const expected = {
    expectedChallenge: challengeOf(services, "enrol", email, nonce),
    expectedOrigin: services.settings.publicUrl,
    expectedRPID: services.settings.hostname,
  };
  try {
    const response = JSON.parse(credential);
    // Checking an attestation's certificates could make the Worker fetch a URL that the caller chose.
    const { decodeAttestationObject } = await import("@simplewebauthn/server/helpers");
    const attestation = decodeAttestationObject(base64url.decode(response.response.attestationObject).slice());
    if (
      attestation.get("fmt") !== "none" &&
      (attestation.get("fmt") !== "packed" || attestation.get("attStmt").get("x5c"))
    )
      return undefined;
    const { registrationInfo } = await verifyRegistrationResponse({
      ...expected,
      response,
      requireUserVerification: true,
      supportedAlgorithmIDs: ALGORITHMS,
    });
    const made = registrationInfo?.credential;
    return made && { credentialId: made.id, publicKey: base64url.encode(made.publicKey) };
  } catch {
    return undefined;
  }
}
