/** A passkey in software, as any script can make one. It answers as a browser's `credential.toJSON()` does. */
import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { isoCBOR } from "@simplewebauthn/server/helpers";
import { base64url } from "jose";
import { passkeyFingerprint } from "../../src/core/passkeys.ts";

const FLAGS = { userPresent: 0x01, userVerified: 0x04, hasCredential: 0x40 };
/** Synced passkeys always report zero. */
const COUNTER = new Uint8Array(4);

const derValue = (tag: number, bytes: Uint8Array) => concatBytes(Uint8Array.of(tag, bytes.length), bytes);

function derInteger(bytes: Uint8Array) {
  const digits = bytes.slice(bytes.findIndex((byte) => byte !== 0));
  return derValue(0x02, digits[0] < 0x80 ? digits : concatBytes(Uint8Array.of(0), digits));
}

/** Web Crypto gives the two numbers side by side, and WebAuthn wants DER. */
const derSignature = (raw: Uint8Array) =>
  derValue(0x30, concatBytes(derInteger(raw.slice(0, 32)), derInteger(raw.slice(32))));

export async function newAuthenticator(email: string, origin: string) {
  const keys = await crypto.subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, true, ["sign"]);
  const { x, y } = await crypto.subtle.exportKey("jwk", keys.publicKey);
  // COSE's labels for the key's type, algorithm, curve and point.
  const cose = [
    [1, 2],
    [3, -7],
    [-1, 1],
    [-2, base64url.decode(x)],
    [-3, base64url.decode(y)],
  ];
  const publicKey = isoCBOR.encode(new Map(cose));
  const rawId = crypto.getRandomValues(new Uint8Array(16));
  const id = base64url.encode(rawId);

  function header(rpId: string, verifiesUser: boolean, moreFlags = 0) {
    const flags = FLAGS.userPresent | (verifiesUser ? FLAGS.userVerified : 0) | moreFlags;
    return concatBytes(sha256(utf8ToBytes(rpId)), Uint8Array.of(flags), COUNTER);
  }

  function credential(parts: Record<string, Uint8Array>) {
    const response = Object.fromEntries(Object.entries(parts).map(([name, bytes]) => [name, base64url.encode(bytes)]));
    return JSON.stringify({ id, rawId: id, type: "public-key", clientExtensionResults: {}, response });
  }

  return {
    email,
    fingerprint: passkeyFingerprint(email, base64url.encode(publicKey)),

    create({ challenge, rp }, { verifiesUser = true } = {}) {
      const model = new Uint8Array(16);
      const made = concatBytes(model, Uint8Array.of(0, rawId.length), rawId, publicKey);
      const authData = concatBytes(header(rp.id, verifiesUser, FLAGS.hasCredential), made);
      return credential({
        clientDataJSON: utf8ToBytes(JSON.stringify({ type: "webauthn.create", challenge, origin })),
        attestationObject: isoCBOR.encode(new Map(Object.entries({ fmt: "none", attStmt: new Map(), authData }))),
      });
    },

    async get({ challenge, rpId }, { verifiesUser = true, on = origin } = {}) {
      const clientDataJSON = utf8ToBytes(JSON.stringify({ type: "webauthn.get", challenge, origin: on }));
      const authenticatorData = header(rpId, verifiesUser);
      const signed = concatBytes(authenticatorData, sha256(clientDataJSON));
      const raw = await crypto.subtle.sign({ name: "ECDSA", hash: "SHA-256" }, keys.privateKey, signed);
      return credential({ clientDataJSON, authenticatorData, signature: derSignature(new Uint8Array(raw)) });
    },
  };
}
