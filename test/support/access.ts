/** Cloudflare Access in front of a gateway from `openTransports`, for tests that read console pages without a browser. */
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { OWNER } from "./world.ts";

const ACCESS = { ACCESS_TEAM_URL: "https://access.example", ACCESS_AUD: "sample" };
const KEY_HEADER = { alg: "RS256", kid: "sample" };
const { publicKey, privateKey } = await generateKeyPair("RS256");
const keys = [{ ...(await exportJWK(publicKey)), ...KEY_HEADER }];

export function putBehindAccess({ env, world }) {
  Object.assign(env, ACCESS);
  const network = world.network.bind(world);
  world.network = (url, init) =>
    String(url).startsWith(ACCESS.ACCESS_TEAM_URL) ? Promise.resolve(Response.json({ keys })) : network(url, init);
}

export async function getSignedIn(gateway, path, email = OWNER) {
  const token = await new SignJWT({ email, type: "app", sub: email, iat: 0, exp: 9e9 })
    .setProtectedHeader(KEY_HEADER)
    .setIssuer(ACCESS.ACCESS_TEAM_URL)
    .setAudience(ACCESS.ACCESS_AUD)
    .sign(privateKey);
  const headers = { "Cf-Access-Jwt-Assertion": token };
  return gateway.send(new Request(gateway.world.vars.PUBLIC_URL + path, { headers }));
}
