/** A plain word may be a name or a Clip receipt number. A lookup that was not made must never read as not found. */
import { expect, it, vi } from "vitest";
import { getSignedIn, putBehindAccess } from "../support/access.ts";
import { bearer, forCustomer, openTransports, STAFF_KEY } from "../support/transports.ts";
import { WORKSPACE_ID } from "../support/world.ts";

async function openShop() {
  const shop = await openTransports();
  await shop.world.useLiveClip();
  await shop.world.coverWholeAccounts();
  shop.env.PROVIDER_CLIP = shop.world.vars.PROVIDER_CLIP;
  const search = async (headers, query) => (await shop.http(headers, `/v1/payments?query=${query}`)).body;
  return { ...shop, search };
}

it.each([
  ["an internal agent", bearer(STAFF_KEY), 25],
  ["a customer", forCustomer("kim@sample.example"), 2],
])("%s is told when the budget keeps a search from the provider", async (_who, headers, allowed) => {
  const { search, tool } = await openShop();
  for (let count = 0; count < allowed; count++) {
    const list = await search(headers, `Thomps${10 + count}`);
    expect([list.data, list.providerNotAsked]).toEqual([[], undefined]);
  }
  expect(await search(headers, "Thompson")).toMatchObject({ data: [], providerNotAsked: true });
  expect((await tool(headers, "list_payments", { query: "Thompson" })).nextStep).toContain("the payment may exist");
  // No provider has ids of this shape, so there was nothing to ask.
  expect(await search(headers, "Jo")).not.toHaveProperty("providerNotAsked");
});

it("an outage is told too, and the receipt is found once it ends", async () => {
  const { world, search } = await openShop();
  const { receiptNo } = world.clip.createPayment(world.vars.PROVIDER_CLIP, { amountMinor: 100 });
  const outage = vi.spyOn(world.clip, "fetch").mockImplementation(async () => new Response("", { status: 503 }));
  for (const headers of [bearer(STAFF_KEY), forCustomer("kim@sample.example")])
    expect(await search(headers, receiptNo)).toMatchObject({ data: [], providerNotAsked: true });
  outage.mockRestore();
  const list = await search(bearer(STAFF_KEY), receiptNo);
  expect([list.data.length, list.providerNotAsked]).toEqual([1, undefined]);
});

it("the console says so too, in place of finding no payment", async () => {
  const shop = await openShop();
  const { world } = shop;
  putBehindAccess(shop);
  const page = async (query) => (await getSignedIn(shop, `/admin/w/${WORKSPACE_ID}/payments?query=${query}`)).text();
  expect(await page("Thompson")).toContain("No payment found");
  vi.spyOn(world.clip, "fetch").mockImplementation(async () => new Response("", { status: 503 }));
  const inOutage = await page("Anderson");
  expect(inOutage).toContain("the provider could not be asked");
  expect(inOutage).not.toContain("No payment found");
});
