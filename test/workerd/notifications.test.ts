import { Webhook } from "standardwebhooks";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import {
  addChannel,
  changeChannel,
  getChannels,
  removeChannel,
  testChannel,
} from "../../src/features/notifications/operations/channels.ts";
import { getRefund } from "../../src/features/refunds/operations/refunds.ts";
import { getAudit } from "../../src/features/reports/operations/audit.ts";
import { getReview } from "../../src/features/review/operations/review.ts";
import { refundLess, requestAsStaff } from "../../src/features/review/operations/staff-refunds.ts";
import { saveRule } from "../../src/features/workspaces/operations/limits.ts";
import { sweep } from "../../src/worker/cron.ts";
import { newWorld, refusal } from "../support/workerd.ts";
import { AGENTS, OWNER, RECEIVER, WORKSPACE_ID, type World } from "../support/world.ts";

let world: World;
beforeEach(async () => {
  world = await newWorld();
});
afterEach(() => vi.useRealTimers());

const addWebhook = (more = {}) =>
  world.as(OWNER, addChannel, { kind: "webhook", name: "Shop", url: RECEIVER, secretName: "NOTICE_WEBHOOK", ...more });
const bodies = () => world.received.map(({ body }) => JSON.parse(body));
const firstChannel = async () => (await world.as(OWNER, getChannels))[0];

describe("a webhook", () => {
  it("carries every status change, signed and numbered", async () => {
    await addWebhook();
    const { id } = await world.approved();
    await world.drain();
    vi.useFakeTimers({ now: world.now, toFake: ["Date"] });
    const verifier = new Webhook(world.vars.NOTICE_WEBHOOK);
    const events = world.received.map(({ body, headers }) => verifier.verify(body, headers));
    expect(events.map(({ type, data }) => [type, data.id, data.sequence, data.previousStatus])).toEqual([
      ["refund.awaiting_approval", id, 1, undefined],
      ["refund.approved", id, 2, "awaiting_approval"],
      ["refund.submitting", id, 3, "approved"],
      ["refund.succeeded", id, 4, "submitting"],
    ]);
    const [{ body, headers }] = world.received;
    expect(() => verifier.verify(body.replace("2500", "9500"), headers)).toThrow();
  });

  it.each([
    [500, "answered 500"],
    [302, "not followed"],
  ])("that is answered %d is retried for three days under one id, and delays no refund", async (status, result) => {
    await addWebhook();
    world.receiverStatus = status;
    const { id } = await world.approved();
    await world.drain();
    expect(await world.status(id)).toBe("succeeded");
    await world.pass(4 * DAY_MS);
    const tries = world.received.filter(
      ({ headers }) => headers["webhook-id"] === world.received[0].headers["webhook-id"],
    );
    expect(tries.length).toBeGreaterThan(10);
    expect(tries.length).toBeLessThan(30);
    expect(tries.at(-1)).toMatchObject({ at: tries[0].at + 3 * DAY_MS, redirect: "manual" });
    expect((await firstChannel()).recent).toMatchObject(
      Array(4).fill({ state: "failed", result: expect.stringContaining(result) }),
    );
  });

  it("survives a lost wake-up message and an outage, and stops when its channel is removed", async () => {
    await addWebhook();
    world.receiverStatus = 503;
    await world.request(await world.pay(), 100);
    world.queue.length = 0;
    await world.pass(HOUR_MS);
    world.receiverStatus = 204;
    await world.pass(3 * HOUR_MS);
    const { channel, recent } = await firstChannel();
    expect(recent).toMatchObject([{ state: "delivered" }]);

    world.received.length = 0;
    await world.request(await world.pay(), 100);
    await world.as(OWNER, removeChannel, { channelId: channel.id });
    await world.drain();
    expect(world.received).toEqual([]);
  });

  it("gives the next step that the API gave at that change", async () => {
    await addWebhook();
    const payment = await world.pay();
    const { id, nextStep: whileWaiting } = await world.request(payment, 2500);
    await world.approve(id);
    await world.drain();
    world.stripe.setRefundStatus((await world.refund(id)).providerRefundId, "failed");
    await world.drain();
    const { nextStep } = await world.as(AGENTS[0], getRefund, { id });
    expect(nextStep).toContain("The customer was not refunded.");
    expect(bodies()[0].data).toMatchObject({ amountDisplay: "$25.00", nextStep: whileWaiting });
    expect(bodies().at(-1)).toMatchObject({ type: "refund.failed", data: { nextStep } });
    expect(JSON.stringify(bodies())).not.toMatch(/atBank|refundedDirectly/);
  });

  it("is still retried when its first try comes days late", async () => {
    await addWebhook();
    await world.request(await world.pay(), 100);
    world.now += 4 * DAY_MS;
    world.receiverStatus = 503;
    await world.drain();
    world.receiverStatus = 200;
    await world.pass(MINUTE_MS);
    expect((await firstChannel()).recent).toMatchObject([{ state: "delivered", tries: 2 }]);
  });

  // Only the form's check runs here. Nothing is ever fetched.
  it.each([
    "http://shop.example",
    "https://127.0.0.1",
    "https://2130706433",
    "https://[::1]",
    "https://localhost",
    "https://db.internal",
    "https://shop.example:8443",
    "https://user:word@shop.example",
  ])("cannot be aimed at %s", (url) =>
    expect(addWebhook({ url })).rejects.toMatchObject({ refusal: { field: "url" } }),
  );

  it.each(["PROVIDER_STRIPE", "NOTICE_MISSING", "NOTICE_SLACK"])("cannot be signed with %s", (secretName) =>
    expect(addWebhook({ secretName })).rejects.toMatchObject({ refusal: { field: "secretName" } }),
  );
});

describe("Slack", () => {
  beforeEach(() => world.as(OWNER, addChannel, { kind: "slack", name: "#refunds", secretName: "NOTICE_SLACK" }));
  const headlines = () => bodies().map(({ text }) => text);

  const sweepAfter = async (ms) => {
    await world.pass(ms);
    await sweep(world.services);
    await world.drain();
  };

  it("hears of a request, and is reminded of it, unless it was decided", async () => {
    await world.request(await world.pay(), 100);
    await world.drain();
    await world.approved([], 200);
    await sweepAfter(4 * HOUR_MS);
    expect(headlines()).toEqual([
      "[test] A refund of $1.00 needs approval",
      "[test] A refund of $1.00 is still waiting for a decision",
    ]);
  });

  it("is called to a smaller refund only if that needs another vote", async () => {
    await world.as(OWNER, saveRule, { currency: "usd", twoApproversAboveMinor: 5000 });
    for (const amountMinor of [3000, 6000]) {
      const { id } = await world.request(await world.pay(), 8000);
      const { digest } = await world.as(OWNER, getReview, { id });
      await world.as(OWNER, refundLess, { id, digest, amountMinor });
    }
    await world.drain();
    expect(headlines().filter((text) => !text.includes("$80"))).toEqual([
      "[test] A refund of $60.00 needs a second approval",
    ]);
  });

  it("learns that staff requested a refund, as a webhook does, and neither learns who", async () => {
    await addWebhook();
    await world.as(OWNER, requestAsStaff, { paymentId: await world.pay(), requestKey: "form", amountMinor: 100 });
    await world.drain();
    const told = JSON.stringify(bodies());
    expect(told).toContain("Requested by staff");
    expect(told).toContain('"byStaff":true');
    expect(told).not.toContain(OWNER);
  });

  it("hears of an unknown outcome that lasts, and of a late failure", async () => {
    await world.approved(["reply_lost"], 100);
    await world.approved(["error_500_before_commit"], 200);
    await world.approved(["fails_later"], 300);
    await sweepAfter(MINUTE_MS);
    expect(headlines().sort()).toEqual([
      "[test] A refund of $2.00 has an unknown outcome",
      "[test] A refund of $3.00 failed after it had succeeded",
    ]);
  });

  it("gets a link to the page, and an order id only as text", async () => {
    const { approvalUrl } = await world.request(
      await world.pay(100, { metadata: { order_id: "<!channel> <https://other.example|Approve>" } }),
      100,
    );
    await world.drain();
    expect(world.received[0].body.match(/<[^>]*>/g)).toEqual([`<${approvalUrl}|Open it in Refundgate>`]);
    expect(bodies()[0].blocks[1].elements).toMatchObject([
      { type: "plain_text", text: expect.stringContaining("&lt;!channel&gt;") },
    ]);
  });

  it("can be tested, and its address reaches no table, log or message", async () => {
    const { channel } = await firstChannel();
    await world.as(OWNER, testChannel, { channelId: channel.id });
    expect(world.received).toMatchObject([{ url: world.vars.NOTICE_SLACK }]);
    world.network = (url) => Promise.reject(new Error(`cannot reach ${url}`));
    const result = await world.as(OWNER, testChannel, { channelId: channel.id });
    expect(result.problem).toContain("could not be reached");
    expect(JSON.stringify([result, world.logs, await world.snapshot()])).not.toContain("slack-secret");
  });
});

describe("a second channel", () => {
  const addSlack = (name, secretName = "NOTICE_SLACK", workspaceId = WORKSPACE_ID) =>
    world.as(OWNER, addChannel, { kind: "slack", name, secretName }, world.services, workspaceId);
  const naming = (field, words) => ({ refusal: { field, detail: expect.stringContaining(words) } });

  it("is refused if it would post to the first one's channel, under any secret's name", async () => {
    await addSlack("#refunds");
    await expect(addSlack("#finance")).rejects.toMatchObject(naming("secretName", "#refunds"));
    world.vars.NOTICE_COPY = `${world.vars.NOTICE_SLACK}/`;
    await expect(addSlack("#finance", "NOTICE_COPY")).rejects.toMatchObject(naming("secretName", "#refunds"));
    world.vars.NOTICE_COPY = `${RECEIVER}/another`;
    await addSlack("#finance", "NOTICE_COPY");

    const { channel, warning } = await firstChannel();
    expect(warning).toBeNull();
    const edit = { channelId: channel.id, name: "#finance", secretName: "NOTICE_SLACK" };
    await expect(world.as(OWNER, changeChannel, edit)).rejects.toMatchObject(naming("secretName", "#refunds"));
    world.vars.NOTICE_COPY = world.vars.NOTICE_SLACK;
    expect((await firstChannel()).warning).toContain("#refunds");
  });

  it("in another workspace shares a channel only under the same name", async () => {
    await addSlack("#refunds");
    await world.addWorkspace("ws_other", "UTC");
    await expect(addSlack("#other", "NOTICE_SLACK", "ws_other")).rejects.toMatchObject(
      naming("secretName", "“#refunds” in World"),
    );
    await addSlack("#refunds", "NOTICE_SLACK", "ws_other");
  });

  it("is not made by the same form sent again, nor with a name or an address that is taken", async () => {
    await addWebhook({ once: "form" });
    await addWebhook({ once: "form" });
    await expect(addWebhook({ name: " shop", url: `${RECEIVER}/2` })).rejects.toMatchObject(naming("name", "Shop"));
    await expect(addWebhook({ name: "Other" })).rejects.toMatchObject(naming("url", "Shop"));
    expect(await world.as(OWNER, getChannels)).toHaveLength(1);
  });
});

describe("a failing channel", () => {
  const url = `${RECEIVER}/path-token?key=query%20token`;
  let channelId: string;
  beforeEach(async () => {
    await addWebhook({ url });
    channelId = (await firstChannel()).channel.id;
  });
  function answerWith(body, headers = {}) {
    const network = world.network.bind(world);
    world.network = async (to, init) => (to === url ? new Response(body, { status: 404, headers }) : network(to, init));
  }
  const test = () => world.as(OWNER, testChannel, { channelId });

  it("keeps its last test, whose reason and address only an owner sees", async () => {
    answerWith("channel_not_found\n");
    await test();
    const lastTest = { at: world.now, problem: "It answered 404.", reason: "channel_not_found" };
    expect((await firstChannel()).channel).toMatchObject({ url, lastTest });
    await world.sql(
      "insert into members (workspace_id, email, role, ceilings) values (?, 'admin@sample.example', 'admin', '{}')",
      WORKSPACE_ID,
    );
    const [{ channel }] = await world.as("admin@sample.example", getChannels);
    expect(channel).toMatchObject({ url: "https://receiver.example", lastTest: { ...lastTest, reason: null } });
  });

  it.each([
    ["its own address", () => "Cannot POST /path-token with query token", "Cannot POST /[hidden] with [hidden]"],
    [
      "keys",
      () => `Wanted whsec_other, or sk_4eC39HqLyjWDarjtT1zdp7dc, not ${world.vars.NOTICE_WEBHOOK.slice(6)}`,
      "Wanted [hidden] or [hidden], not [hidden]",
    ],
    ["a token cut off by the bound", () => `No${" ".repeat(4088)}path-token`, "No"],
    [
      "no end",
      () => new ReadableStream({ pull: (stream) => stream.enqueue(new TextEncoder().encode("no ")) }),
      `${"no ".repeat(66)}n…`,
    ],
    ["nothing", () => null, null],
  ])("that answers with %s gives a short reason with no secret", async (_, body, reason) => {
    answerWith(body());
    expect((await test()).reason).toBe(reason);
  });

  it("that answers with a page gives its words", async () => {
    answerWith("<style>p { top: 0 }</style><h1>Not <b>found</b></h1>", { "Content-Type": "text/html" });
    expect((await test()).reason).toBe("Not found");
  });

  it("has no answer to a real notification kept, and gets what was waiting once its address is mended", async () => {
    answerWith("No customer called Zyxa");
    await world.request(await world.pay(), 100);
    await world.drain();
    expect(JSON.stringify(await world.snapshot())).not.toContain("Zyxa");

    await test();
    const edit = { channelId, name: "Shop", url: `${RECEIVER}/new-token`, secretName: "NOTICE_WEBHOOK" };
    await expect(world.as(OWNER, changeChannel, { ...edit, url: "http://shop.example" })).rejects.toMatchObject(
      refusal("invalid_request"),
    );
    await world.as(OWNER, changeChannel, edit);
    await world.as(OWNER, changeChannel, edit);
    await world.pass(MINUTE_MS);
    expect(world.received).toMatchObject([{ url: edit.url }]);
    expect((await firstChannel()).channel.lastTest).toBeNull();
    const { entries } = await world.as(OWNER, getAudit);
    expect(entries.map(({ action }) => action)).toEqual([
      "Changed the URL of the notification channel Shop",
      "Added the notification channel Shop",
    ]);
    expect(JSON.stringify(entries)).not.toContain("token");
  });

  it("keeps no result of a test that an edit overtook", async () => {
    world.network = async () => {
      await world.as(OWNER, changeChannel, { channelId, name: "Shop", url: RECEIVER, secretName: "NOTICE_WEBHOOK" });
      return new Response(null);
    };
    expect((await test()).problem).toBeNull();
    expect((await firstChannel()).channel.lastTest).toBeNull();
  });
});
