import { createHmac, timingSafeEqual } from "node:crypto";
import { type JWK, type JWTPayload, SignJWT } from "jose";

export const SIGN_IN_PATH = "/_sandbox/sign-in";

/** Shared by the stand-in inside workerd and the sandbox in Node. */
export interface AccessSettings {
  url: string;
  port: number;
  audience: string;
  signingKey: JWK;
  sessionSecret: string;
}

/** A signed e-mail address: the cookie's value, and the secret in a sign-in link. */
export function sessionFor(settings: AccessSettings, email: string): string {
  const signature = createHmac("sha256", settings.sessionSecret).update(email).digest("base64url");
  return `${Buffer.from(email).toString("base64url")}.${signature}`;
}

export function emailInSession(settings: AccessSettings, session = ""): string | undefined {
  const email = Buffer.from(session.split(".")[0] ?? "", "base64url").toString();
  const given = Buffer.from(session);
  const expected = Buffer.from(sessionFor(settings, email));
  return given.length === expected.length && timingSafeEqual(given, expected) ? email : undefined;
}

/** Browsers share cookies between ports, so each state folder has its own name. */
export function cookieName(settings: AccessSettings): string {
  return `refundgate_sandbox_${settings.audience.slice(0, 8)}`;
}

export function signToken(claims: JWTPayload, key: JWK): Promise<string> {
  return new SignJWT(claims).setProtectedHeader({ alg: "RS256", kid: key.kid }).sign(key);
}
