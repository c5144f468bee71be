import { env } from "cloudflare:workers";
import { afterEach, expect, it, vi } from "vitest";
import { authorizationServer, CONSENT_PATH } from "../../src/features/auth/oauth.ts";

const GATEWAY = "https://refunds.example";
const CLIENT_ID = "https://app.example/client.json";
const DOCUMENT = {
  client_id: CLIENT_ID,
  client_name: "Sample app",
  redirect_uris: ["https://app.example/callback"],
  token_endpoint_auth_method: "none",
};

afterEach(() => vi.restoreAllMocks());

async function ask(redirect_uri: string) {
  // The document is answered here, so nothing leaves the test.
  vi.spyOn(globalThis, "fetch").mockImplementation(async () => Response.json(DOCUMENT));
  const oauth = (await authorizationServer(GATEWAY)).getOAuthApi(env);
  const query = new URLSearchParams({
    response_type: "code",
    client_id: CLIENT_ID,
    redirect_uri,
    code_challenge: "c".repeat(43),
    code_challenge_method: "S256",
  });
  return oauth.describeConsent(await oauth.parseAuthRequest(new Request(`${GATEWAY}${CONSENT_PATH}?${query}`)));
}

it("knows an unregistered client by its metadata document", async () => {
  expect(await ask("https://app.example/callback")).toMatchObject({
    clientName: "Sample app",
    clientDomain: "app.example",
  });
});

it("refuses a callback that the document does not list", async () => {
  await expect(ask("https://other.example/callback")).rejects.toThrow(/redirect/i);
});
