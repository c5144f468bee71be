import { expect, it, vi } from "vitest";
import { describeWithBrowser } from "../support/browser.ts";
import { useGateway } from "../support/gateway.ts";
import { DESK, PHONE, useTabs } from "../support/tab.ts";

const KEY = "sk_test_mistaken";
const gateway = useGateway({ vars: { PROVIDER_MISTAKEN: KEY } });

const connect = (base: string) =>
  gateway.submit(`${base}/connections`, `${base}/providers/stripe`, {
    name: "Mistaken",
    accountId: "acct_mistaken",
    secretName: "PROVIDER_MISTAKEN",
    currencies: "usd",
    scope: "recorded",
  });

describeWithBrowser("an owner who made mistakes", () => {
  const openTab = useTabs(gateway);

  it("corrects the zone, the scope and the currencies, then archives, restores and deletes", async () => {
    const { stripe } = gateway.sandbox;
    stripe.addKey(KEY, "acct_mistaken");
    for (const currency of ["usd", "eur", "eur"]) stripe.createPayment(KEY, { amount: 5000, currency });
    const base = await gateway.addWorkspace({ name: "Wrong shop" });
    expect((await connect(base)).status).toBe(303);
    const tab = await openTab(PHONE);
    const reloadsUntil = (words: string) =>
      vi.waitFor(
        async () => {
          await tab.page.reload();
          expect(await tab.text()).toContain(words);
        },
        { timeout: 30_000, interval: 300 },
      );

    await tab.visit(`${base}/workspace`);
    await tab.fill("Time zone", "Europe/Madrid");
    await tab.press("Save workspace");
    await tab.sees("times in Europe/Madrid");
    await tab.inspect("workspace");

    await tab.follow("Connections");
    await tab.follow(/Mistaken/);
    await tab.page.getByText("Change what agents see").click();
    await tab.page.getByLabel("The whole account").check();
    await tab.press("Save scope");
    await tab.page.getByText("Choose how far back to import").click();
    await tab.fill("Import payments made since", new Date(Date.now() - 3 * 86_400_000).toISOString().slice(0, 10));
    await tab.press("Import history");
    await tab.sees("Started.");
    await reloadsUntil("1 payment imported. Skipped: 2 in EUR.");
    await tab.inspect("connection-skipped");
    await tab.fill("Currencies", "usd, EUR");
    await tab.press("Check and save");
    await tab.sees("Saved.");
    await reloadsUntil("3 payments imported.");

    await tab.follow("Delete or archive this connection");
    await tab.inspect("remove-connection");
    await tab.press("Archive");
    await tab.sees("No account is connected.");
    await tab.follow(/Mistaken/);
    await tab.press("Restore");
    await tab.sees("Restored.");

    const desk = await openTab(DESK);
    for (const each of [tab, desk]) await each.visit(`${base}/workspace/remove`);
    await desk.press("Archive");
    await desk.sees("This workspace is archived.");
    const setup = await gateway.open(`${base}/setup`);
    expect(setup.text).toContain("An archived workspace cannot be set up.");
    expect(setup.html).not.toContain("<form");
    await desk.follow("Restore");
    await desk.inspect("archived-workspace");
    for (const each of [tab, desk]) await each.unfold("Delete");
    await desk.press("Yes, delete it");
    await desk.sees("Only the audit log is kept.");
    await tab.press("Yes, delete it");
    await tab.sees("This workspace has been deleted.");
    for (const page of ["limits", "rules", "agents", "members", "connections", "notices", "setup"]) {
      const { text, html } = await gateway.open(`${base}/${page}`);
      expect(text, page).toContain("A deleted workspace has no settings.");
      expect(html, page).not.toContain("<form");
    }
    await desk.visit("/admin/workspaces");
    await desk.inspect("workspaces-deleted");
    await desk.follow(/Wrong shop/);
    await desk.sees("Deleted the workspace Wrong shop");
    await vi.waitFor(async () => expect((await connect(gateway.base)).status).toBe(303), { timeout: 30_000 });
  });
});

it("an agent is archived, found, restored and deleted from its own pages", async () => {
  const { id, key } = await gateway.addAgent({ name: "Short-lived" });
  const path = `${gateway.base}/agents/${id}`;
  const choose = (way: string) => gateway.submit(`${path}/remove`, `${path}/remove`, { way });
  expect((await gateway.open(path)).html).toContain(`href="${path}/remove"`);

  await choose("archive");
  expect((await gateway.open(`${gateway.base}/agents`)).text).toMatch(/Archived Short-lived/);
  expect((await gateway.open(path)).text).toContain("It returns disabled.");
  expect((await gateway.get("/v1/whoami", key)).status).toBe(401);
  await choose("restore");
  expect((await gateway.open(path)).text).toContain("This agent is disabled.");
  await choose("delete");
  expect((await gateway.open(path)).status).toBe(404);

  const used = await gateway.open(`${gateway.base}/agents/${gateway.sandbox.agentId}/remove`);
  expect(used.text).toMatch(/cannot be deleted.*It can be archived once none of its refunds/);
});
