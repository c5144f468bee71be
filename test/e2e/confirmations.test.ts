/** A change of settings that does something for good says so first, and saves nothing until it is answered. */
import { createHash } from "node:crypto";
import { expect, it } from "vitest";
import { describeWithBrowser } from "../support/browser.ts";
import { hiddenFields, useGateway } from "../support/gateway.ts";
import { DESK, PHONE, useTabs } from "../support/tab.ts";

const gateway = useGateway({ cronMs: 0 });
const at = (path) => `${gateway.base}/${path}`;
const statusOf = async ({ id }) => (await gateway.get(`/v1/refunds/${id}`)).body.status;
const keyStatus = async (key) => (await gateway.get("/v1/refunds", key)).status;

/** Sends a form with the values that it shows, except for `fields`. */
async function send(page, action, fields, email?) {
  const hidden = hiddenFields((await gateway.open(at(page), email)).html, at(action));
  return gateway.post(at(action), { ...hidden, ...JSON.parse(hidden.shown ?? "{}"), ...fields }, email);
}
const sayYes = (question, action, more = {}) =>
  gateway.post(at(action), { ...hiddenFields(question.html, at(action)), ...more });

async function addAdmin(email) {
  expect((await send("members", "members", { email, role: "admin" })).status).toBe(303);
  const agent = `agents/${gateway.sandbox.agentId}`;
  const made = await send(agent, `${agent}/keys`, {}, email);
  return /rg_test_[\w-]{20,}/.exec((await gateway.follow(made, email)).text)[0];
}

async function connectApp(email) {
  const redirect_uri = "http://127.0.0.1:9/callback";
  const registration = { client_name: "Sample app", redirect_uris: [redirect_uri], token_endpoint_auth_method: "none" };
  const { client_id } = (await gateway.call("POST", "/oauth/register", registration)).body;
  const code_verifier = "v".repeat(50);
  const code_challenge = createHash("sha256").update(code_verifier).digest("base64url");
  const query = { client_id, redirect_uri, response_type: "code", code_challenge, code_challenge_method: "S256" };
  const consent = `/admin/oauth/authorize?${new URLSearchParams(query)}`;
  const hidden = hiddenFields((await gateway.open(consent, email)).html, consent.replaceAll("&", "&amp;"));
  const { workspaceId, agentId, url } = gateway.sandbox;
  const allowed = await gateway.post(consent, { ...hidden, agent: `${workspaceId}/${agentId}` }, email);
  const code = new URL(allowed.headers.get("Location")).searchParams.get("code");
  const exchange = async (fields) =>
    (await fetch(`${url}/oauth/token`, { method: "POST", body: new URLSearchParams({ client_id, ...fields }) })).json();
  const tokens = await exchange({ grant_type: "authorization_code", code, code_verifier, redirect_uri });
  return {
    isLetIn: async () => (await gateway.call("GET", "/mcp", undefined, tokens.access_token)).status !== 401,
    refresh: () => exchange({ grant_type: "refresh_token", refresh_token: tokens.refresh_token }),
  };
}

it("an app whose maker was removed before grants ended with the role can neither call nor refresh", async () => {
  const email = "long-gone@sample.example";
  await addAdmin(email);
  const app = await connectApp(email);
  expect(await app.isLetIn()).toBe(true);
  await gateway.sandbox.db.prepare("delete from members where email = ?").bind(email).run();
  expect(await app.isLetIn()).toBe(false);
  expect(await app.refresh()).toMatchObject({ error: "invalid_grant" });
  expect((await gateway.open(at("members"))).text).toMatch(/Keys made by former owners and admins.*by long-gone@/s);
});

it("a demoted admin's keys are kept if the owner says so, and a key made meanwhile is asked about", async () => {
  const email = "demoted@sample.example";
  const key = await addAdmin(email);
  const question = await send(`members?email=${email}`, "members", { role: "approver" });
  expect(question.text).toContain(key.slice(-4));
  const agent = `agents/${gateway.sandbox.agentId}`;
  await send(agent, `${agent}/keys`, {}, email);
  const again = await sayYes(question, "members", { revokesKeys: "true" });
  expect(again.status).toBe(200);
  expect((await sayYes(again, "members", { revokesKeys: "false" })).status).toBe(303);
  expect(await gateway.count(`members where email = '${email}' and role = 'approver'`)).toBe(1);
  expect(await keyStatus(key)).toBe(200);
});

it("a retention period asks when it is set or shortened, and an answer holds only for its own question", async () => {
  const save = (retentionDays) => send("rules", "retention", { retentionDays });
  const kept = () => gateway.sandbox.db.prepare("select retention_days from workspaces").first("retention_days");
  const question = await save("3000");
  expect(question.text).toContain("Erase customer details 3,000 days after a payment?");
  expect((await sayYes(question, "retention", { retentionDays: "30" })).status).toBe(200);
  expect(await kept()).toBeNull();
  expect((await sayYes(question, "retention")).status).toBe(303);
  expect((await save("3001")).status).toBe(303);

  const shorter = await save("3000");
  expect((await save("")).status).toBe(303);
  expect((await sayYes(shorter, "retention")).text).toContain("this changed after you opened the page");
  expect(await kept()).toBeNull();

  await sayYes(await save("3000"), "retention");
  expect((await save("for ever and a day")).status).toBe(400);
  expect(await kept()).toBe(3000);
  expect((await save("For ever")).status).toBe(303);
  expect(await kept()).toBeNull();
});

it("taking a connection from an agent names what it cancels, and Approve then says why", async () => {
  const { stripeConnectionId, clipConnectionId } = gateway.sandbox;
  const agent = await gateway.addAgent({ connectionIds: [stripeConnectionId, clipConnectionId] });
  const { body: refund } = await gateway.request({ paymentId: (await gateway.pay()).id, amountMinor: 1234 }, agent.key);
  const approve = `/admin/refunds/${refund.id}/approve`;
  const review = hiddenFields((await gateway.open(`/admin/refunds/${refund.id}`)).html, approve);
  const path = `agents/${agent.id}`;
  const question = await send(path, path, { connectionIds: clipConnectionId });
  expect(question.text).toContain("It cancels 1 request waiting for approval, for $12.34.");
  expect(await statusOf(refund)).toBe("awaiting_approval");
  expect((await sayYes(question, path)).status).toBe(303);
  expect(await statusOf(refund)).toBe("canceled");
  expect((await gateway.post(approve, review)).text).toContain(
    "This request was canceled, so it cannot be approved. Its agent may no longer use this connection. Nothing was paid.",
  );
});

it("making an agent customer-facing first says that its OAuth apps will stop working", async () => {
  const { agentId } = gateway.sandbox;
  const path = `agents/${agentId}`;
  const isInternal = async () => (await gateway.count(`agents where id = '${agentId}' and faces = 'staff'`)) === 1;
  await addAdmin("connects@sample.example");
  await connectApp("connects@sample.example");
  const question = await send(path, path, { faces: "customers" });
  expect(question.text).toMatch(/OAuth apps? connected to this agent will stop working/);
  expect(await isInternal()).toBe(true);
  // `hiddenFields` keeps one value for each name, where a browser sends them all.
  const { connectionIds } = JSON.parse(hiddenFields(question.html, at(path)).shown);
  expect((await sayYes(question, path, { connectionIds })).status).toBe(303);
  expect(await isInternal()).toBe(false);
  expect((await send(path, path, { faces: "staff" })).status).toBe(303);
  expect(await isInternal()).toBe(true);

  const withoutApps = `agents/${(await gateway.addAgent({})).id}`;
  const aboutKeys = await send(withoutApps, withoutApps, { faces: "customers" });
  expect(aboutKeys.text).toContain("1 key will be refused");
  expect(aboutKeys.text).not.toContain("will stop working");
});

describeWithBrowser("in a browser", () => {
  const openTab = useTabs(gateway);

  it("removing an admin lists their apps and keys, and revokes both", async () => {
    const email = "removed@sample.example";
    const [key, app] = [await addAdmin(email), await connectApp(email)];
    const tab = await openTab(PHONE);
    await tab.visit(at(`members?email=${email}`));
    await tab.inspect("people-with-keys-left");
    await tab.unfold("Remove person");
    await tab.press("Yes, remove them");
    await tab.sees("Sample app");
    await tab.inspect("confirm-removal");
    expect([await keyStatus(key), await app.isLetIn()]).toEqual([200, true]);
    await tab.press("Remove them and revoke the keys");
    await tab.sees("Members");
    expect([await keyStatus(key), await app.isLetIn()]).toEqual([401, false]);
  });

  it("Enter on a retention period erases nothing, and a dropped currency cancels only once confirmed", async () => {
    const paidAt = Date.now() - 4000 * 86_400_000;
    const old = await gateway.pay();
    await gateway.sandbox.db.prepare("update payments set paid_at = ? where id = ?").bind(paidAt, old.id).run();
    const tab = await openTab(DESK);
    await tab.visit(at("rules"));
    await tab.fill("Days to keep", "3650");
    await expect
      .poll(
        async () => {
          const field = tab.page.getByLabel("Days to keep");
          if (await field.isVisible()) await field.press("Enter");
          return tab.text();
        },
        { interval: 1000, timeout: 15_000 },
      )
      .toContain("The customer details of 1 payment made before");
    await tab.inspect("confirm-retention");
    await tab.follow("Never mind");
    expect(await gateway.count("workspaces where retention_days is not null")).toBe(0);

    const { refund } = await gateway.waiting();
    await tab.visit(at(`connections/${gateway.sandbox.stripeConnectionId}`));
    await tab.fill("Currencies", "eur");
    await tab.press("Check and save");
    await tab.sees(/Drop .*USD/);
    expect(await statusOf(refund)).toBe("awaiting_approval");
    await tab.press("Yes, save and cancel them");
    await tab.sees("Check and save");
    expect(await statusOf(refund)).toBe("canceled");
  });
});
