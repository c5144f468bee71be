/** A settings page shows what is stored, or marks what is not. */
import { expect, it } from "vitest";
import { describeWithBrowser } from "../support/browser.ts";
import { hiddenFields, useGateway } from "../support/gateway.ts";
import { DESK, PHONE, useTabs } from "../support/tab.ts";

const gateway = useGateway();

/** Answers the preview, if one is shown. */
async function saveRule(fields) {
  const action = `${gateway.base}/rules/usd`;
  const answer = await gateway.submit(`${gateway.base}/rules`, action, fields);
  return answer.status === 200 ? gateway.post(action, hiddenFields(answer.html, action)) : answer;
}

describeWithBrowser("what was typed and not saved", () => {
  const openTab = useTabs(gateway);
  const entryIn = ({ page }, label) => page.getByLabel(label).first().inputValue();
  const marked = ({ page }) => page.locator(":has(> .unsaved) > :first-child").allInnerTexts();

  it("is marked when another form is saved, and the page says which that was", async () => {
    const tab = await openTab(PHONE);
    await tab.visit(`${gateway.base}/connections/${gateway.sandbox.stripeConnectionId}`);
    expect(await marked(tab)).toEqual([]);
    const narrow = tab.page.getByLabel("Only payments that your backend records");
    await tab.unfold("Change what agents see");
    await narrow.check();
    await tab.press("Check and save");
    await tab.sees("The connection's settings were saved.");
    await tab.inspect("unsaved-scope");
    expect([await narrow.isChecked(), await marked(tab)]).toEqual([true, ["What may agents see?"]]);
    await tab.page.getByLabel("The whole account").check();
    expect(await marked(tab)).toEqual([]);
  });

  it("never comes back over a colleague's newer change", async () => {
    await saveRule({ byRuleUpTo: "20" });
    const tab = await openTab(DESK);
    await tab.visit(`${gateway.base}/rules`);
    await tab.page.getByText("Edit the USD rule").click();
    await tab.fill("Two approvers above", "1.000");
    await tab.fill("Refuse above", "900");
    await tab.press("Save USD rule");
    await tab.sees("could be read two ways");
    await tab.page.waitForLoadState();
    await saveRule({ byRuleUpTo: "5", refuseAbove: "700" });

    await tab.page.reload();
    await tab.sees("your edit was dropped");
    await tab.inspect("dropped-draft");
    expect(await marked(tab)).toEqual(["Two approvers above"]);
    await tab.fill("Two approvers above", "100");
    await tab.press("Save USD rule");
    await tab.press("Yes, save the rule");
    await tab.sees("The USD rule was saved.");
    const values = ["Approve automatically up to", "Two approvers above", "Refuse above"].map((label) =>
      entryIn(tab, label),
    );
    expect([await Promise.all(values), await marked(tab)]).toEqual([["5.00", "100.00", "700.00"], []]);
  });

  it("does not pass from one person's form to another's", async () => {
    const members = `${gateway.base}/members`;
    for (const name of ["one", "two"])
      await gateway.submit(members, members, { email: `${name}@sample.example`, role: "approver" });
    const tab = await openTab(DESK);
    await tab.visit(`${members}?email=one@sample.example`);
    await tab.fill("Ceiling in USD", "9000");
    await tab.visit(`${members}?email=two@sample.example`);
    expect(await entryIn(tab, "Ceiling in USD")).toBe("");
  });
});

it("a refused form marks what is not stored, without script", async () => {
  const { html } = await saveRule({ byRuleUpTo: "lots" });
  expect(html).toMatch(/value="lots"(?:(?!<\/label>).)*Not saved yet/);
});

it("a post that does not say what it showed saves over nothing", async () => {
  await saveRule({ byRuleUpTo: "5" });
  const { formToken } = hiddenFields((await gateway.open(`${gateway.base}/rules`)).html, `${gateway.base}/rules/usd`);
  expect((await gateway.post(`${gateway.base}/rules/usd`, { formToken, byRuleUpTo: "20" })).status).toBe(409);
});

it.each([
  ["rules", "rules/usd", { byRuleUpTo: "Off" }],
  ["rules", "staff-refunds", { makersMayVote: "true" }],
  ["limits", "limits/lim_sample", { amount: "7" }],
  ["workspace", "workspace", { reviewHours: "7" }],
  ["agents/AGENT", "agents/AGENT", { name: "Renamed" }],
  ["connections/STRIPE", "connections/STRIPE", { name: "Renamed" }],
  ["connections/STRIPE", "connections/STRIPE/scope", { scope: "recorded" }],
])("%s: the form for %s saves only over what it showed", async (page, path, change) => {
  const { agentId, stripeConnectionId } = gateway.sandbox;
  const at = (end) => `${gateway.base}/${end.replace("AGENT", agentId).replace("STRIPE", stripeConnectionId)}`;
  const hidden = hiddenFields((await gateway.open(at(page))).html, at(path));
  const shown = JSON.parse(hidden.shown);
  const send = (showed) => gateway.post(at(path), { ...hidden, ...shown, ...change, shown: JSON.stringify(showed) });
  // A field that is sent as it is stored undoes nothing, so only an edited one can be stale.
  const [edited] = Object.keys(change);
  expect((await send({ ...shown, [edited]: "older" })).status).toBe(409);
  expect((await send(shown)).status).toBe(303);
});
