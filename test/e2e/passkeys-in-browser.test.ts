/** Passkeys in real Chromium, with a virtual authenticator. Each test goes on from where the last one ended. */
import { createHash } from "node:crypto";
import { beforeAll, expect, it } from "vitest";
import { describeWithBrowser } from "../support/browser.ts";
import { useGateway } from "../support/gateway.ts";
import { DESK, PHONE, type Tab, useTabs } from "../support/tab.ts";

const APPROVER = "approver@sample.example";
const NOTE = "Shipping is not refunded.\n\nSee the ticket: «año».";

/** Gives the tab a device that verifies its user at once. */
async function plugIn({ page }: Tab) {
  const session = await page.context().newCDPSession(page);
  await session.send("WebAuthn.enable");
  const abilities = { hasResidentKey: true, hasUserVerification: true, isUserVerified: true };
  const { authenticatorId } = await session.send("WebAuthn.addVirtualAuthenticator", {
    options: { protocol: "ctap2", transport: "internal", ...abilities },
  });
  const device = {
    touches: 0,
    verifies: (isUserVerified) => session.send("WebAuthn.setUserVerified", { authenticatorId, isUserVerified }),
    /** Gives a function that puts them back. */
    async takePasskeys() {
      const { credentials } = await session.send("WebAuthn.getCredentials", { authenticatorId });
      await session.send("WebAuthn.clearCredentials", { authenticatorId });
      return () =>
        Promise.all(
          credentials.map((credential) => session.send("WebAuthn.addCredential", { authenticatorId, credential })),
        );
    },
  };
  session.on("WebAuthn.credentialAsserted", () => device.touches++);
  return device;
}

async function enrol(tab: Tab, name: string) {
  await tab.fill("Name", name);
  await tab.page.getByRole("button", { name: "Add passkey" }).dblclick();
  await tab.sees("The passkey was added.");
  return tab.page.locator(".fingerprint").first().innerText();
}

/** After a decision, the page reloads until the refund is paid, which would interrupt a visit elsewhere. */
async function followToEnd({ page }: Tab) {
  await page.waitForURL(/acted/);
  await page.locator("body:not([data-follow-url])").waitFor();
}

describeWithBrowser("passkeys", () => {
  const gateway = useGateway({ hostname: "localhost", vars: { REQUIRE_PASSKEYS: "all" } });
  const openTab = useTabs(gateway);
  const statusOf = async ({ id }) => (await gateway.get(`/v1/refunds/${id}`)).body.status;
  let owner: Tab;
  let device;
  beforeAll(async () => {
    owner = await openTab(DESK);
    device = await plugIn(owner);
  });

  async function review(tab: Tab) {
    const made = await gateway.waiting();
    await tab.visit(`/admin/refunds/${made.refund.id}`);
    return made;
  }

  async function refundLess(tab: Tab, amount: string) {
    await tab.unfold("Refund less");
    const form = tab.page.locator("details[open] form");
    await form.locator("input[type=text]").first().fill(amount);
    await form.locator("textarea").last().fill(NOTE);
    await form.getByRole("button").click();
    return form;
  }

  it("an owner's first passkey counts only once TRUSTED_PASSKEY names it", async () => {
    const { refund, payment } = await review(owner);
    await owner.press(/^Approve/);
    await owner.follow("Add a passkey");
    const fingerprint = await enrol(owner, "My laptop");
    expect(await gateway.count("passkeys")).toBe(1);
    await owner.sees(`npm start -- --passkeys --trust-passkey ${fingerprint}`);
    await owner.inspect("passkeys-unconfirmed");
    await owner.follow("Back to where you were");
    await owner.press(/^Approve/);
    await owner.sees("Yours has not been confirmed yet.");
    expect(await statusOf(refund)).toBe("awaiting_approval");

    await gateway.sandbox.restartWorker({ vars: { TRUSTED_PASSKEY: fingerprint } });
    await owner.page.getByRole("button", { name: /^Approve/ }).dblclick();
    await followToEnd(owner);
    expect([gateway.paidOut(payment), device.touches]).toEqual([[2500], 1]);
  });

  it("one touch approves a list", async () => {
    const made = [await gateway.waiting(1100), await gateway.waiting(1200)];
    await gateway.decide(gateway.sandbox.sampleRefundId, "reject");
    device.touches = 0;
    await owner.visit(gateway.base);
    await owner.press("Approve all…");
    await owner.page.getByRole("button", { name: "Approve 2 requests" }).dblclick();
    await owner.sees("2 of 2 approved refunds");
    expect([made.map(({ payment }) => gateway.paidOut(payment)), device.touches]).toEqual([[[1100], [1200]], 1]);
  });

  it("an approver with none adds one, an owner confirms it, and what was typed is still there", async () => {
    await owner.visit(`${gateway.base}/members`);
    const member = owner.page.locator("form[action$='/members']").last();
    await member.locator("[name=email]").fill(APPROVER);
    await member.locator("[name=role]").selectOption("approver");
    await member.getByRole("button").click();
    await owner.page.waitForURL(/done=/);

    const tab = await openTab(PHONE, APPROVER);
    const phone = await plugIn(tab);
    const { payment, refund } = await review(tab);
    const form = await refundLess(tab, "12.50");
    await tab.sees("You have none yet.");
    await tab.inspect("passkey-needed");
    await tab.follow("Add a passkey");
    const fingerprint = await enrol(tab, "My phone");
    await tab.inspect("passkeys-unconfirmed");

    await owner.visit("/admin/passkeys");
    expect((await owner.page.content()).replaceAll("-", "")).not.toContain(fingerprint.replaceAll("-", ""));
    await owner.inspect("passkeys-of-others");
    await owner.fill("Fingerprint", fingerprint.toUpperCase());
    await owner.press("Confirm passkey");
    await owner.sees("The passkey was confirmed.");

    await tab.follow("Back to where you were");
    await expect.poll(() => form.locator("textarea").last().inputValue()).toBe(NOTE);
    await phone.verifies(false);
    await form.getByRole("button").click();
    await tab.sees("The passkey prompt was canceled");
    await tab.sees("You pressed “Approve the smaller refund”.");
    await tab.inspect("passkey-canceled");
    expect(await form.locator("textarea").last().inputValue()).toBe(NOTE);
    expect(gateway.paidOut(payment)).toEqual([]);
    await phone.verifies(true);
    await tab.page.getByRole("button", { name: "Use my passkey" }).dblclick();
    await followToEnd(tab);
    expect(gateway.paidOut(payment)).toEqual([1250]);
    expect((await gateway.open(`/admin/refunds/${refund.id}`)).text).toContain(NOTE.replace(/\s+/g, " "));
  });

  it("an edit after a canceled prompt withdraws it, so the old amount cannot be signed", async () => {
    const { payment } = await review(owner);
    await device.verifies(false);
    const form = await refundLess(owner, "20");
    await owner.sees("The passkey prompt was canceled");
    await owner.inspect("passkey-canceled");
    await device.verifies(true);
    await form.locator("input[type=text]").first().fill("2");
    expect(await owner.page.getByRole("button", { name: "Use my passkey" }).count()).toBe(0);
    await form.getByRole("button").click();
    await followToEnd(owner);
    expect(gateway.paidOut(payment)).toEqual([200]);
  });

  it("a form that asks first is saved once it is answered and signed", async () => {
    await owner.visit(`${gateway.base}/rules`);
    await owner.fill("Days to keep", "3650");
    device.touches = 0;
    await owner.page.getByLabel("Days to keep").press("Enter");
    await owner.sees("Erase customer details 3,650 days after a payment?");
    expect(await gateway.count("workspaces where retention_days = 3650")).toBe(0);
    await device.verifies(false);
    await owner.press(/^Yes/);
    await owner.sees("The passkey prompt was canceled");
    await owner.inspect("passkey-after-question");
    await device.verifies(true);
    await owner.press("Use my passkey");
    await owner.page.waitForURL(/done=/);
    expect([await gateway.count("workspaces where retention_days = 3650"), device.touches]).toEqual([1, 1]);
  });

  it("consent to an app takes a touch, and the app gets a code that works", async () => {
    const redirect_uri = `${gateway.sandbox.url}/sample-callback`;
    const app = { client_name: "Sample app", redirect_uris: [redirect_uri], token_endpoint_auth_method: "none" };
    const { client_id } = (await gateway.call("POST", "/oauth/register", app)).body;
    const code_verifier = "v".repeat(50);
    const code_challenge = createHash("sha256").update(code_verifier).digest("base64url");
    const query = { client_id, redirect_uri, response_type: "code", code_challenge, code_challenge_method: "S256" };
    await owner.visit(`/admin/oauth/authorize?${new URLSearchParams({ ...query, state: "a b&c" })}`);
    device.touches = 0;
    const returned = owner.page.waitForRequest((request) => request.url().startsWith(redirect_uri));
    await owner.press("Allow");
    const { code, state } = Object.fromEntries(new URL((await returned).url()).searchParams);
    const body = new URLSearchParams({
      grant_type: "authorization_code",
      client_id,
      code,
      code_verifier,
      redirect_uri,
    });
    const { status } = await fetch(`${gateway.sandbox.url}/oauth/token`, { method: "POST", body });
    expect([status, state, device.touches]).toEqual([200, "a b&c", 1]);
    await owner.page.waitForURL((url) => url.pathname === "/sample-callback");
  });

  it("a second passkey is confirmed by the first, and can be removed", async () => {
    await owner.visit("/admin/passkeys");
    await owner.fill("Name", "The same laptop");
    await owner.press("Add passkey");
    await owner.sees("This device already has one of your passkeys.");
    const putBack = await device.takePasskeys();
    const fingerprint = await enrol(owner, "Security key");
    // The first one may be lost, although it is still listed.
    await owner.sees(`--trust-passkey ${fingerprint}`);
    await device.takePasskeys();
    await putBack();
    await owner.press("Confirm with my other passkey");
    await owner.sees("The passkey was confirmed.");
    expect(await gateway.count("passkeys where confirmed_at is not null")).toBe(3);

    await owner.page.locator(".passkey", { hasText: "Security key" }).locator("summary").click();
    await owner.press("Yes, remove it");
    await owner.sees("The passkey was removed.");
    expect(await owner.text()).not.toContain("Security key");
  });

  it("a browser without WebAuthn and a changed hostname each get a plain message", async () => {
    const tab = await openTab(PHONE);
    await tab.page.addInitScript("delete window.PublicKeyCredential");
    const { refund } = await review(tab);
    await tab.press(/^Approve/);
    await tab.sees("This browser cannot use passkeys");
    await tab.inspect("passkey-unsupported");

    await gateway.sandbox.db.prepare("update passkeys set hostname = 'old.sample.example'").run();
    await tab.press(/^Approve/);
    await tab.sees("Yours was made for old.sample.example, and does not work at this hostname.");
    await tab.follow("Add a passkey");
    await tab.sees("Only for old.sample.example");
    await tab.inspect("passkeys-other-hostname");
    expect(await statusOf(refund)).toBe("awaiting_approval");
  });
});
