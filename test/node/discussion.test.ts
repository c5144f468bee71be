/** Reviewers' questions, agents' notes and staff comments, through the real transports. */
import { decodeJwt } from "jose";
import { beforeEach, describe, expect, it, vi } from "vitest";
import { Refundgate } from "../../src/client/index.ts";
import { HOUR_MS } from "../../src/core/time/calendar.ts";
import { addChannel } from "../../src/features/notifications/operations/channels.ts";
import { eraseCustomer } from "../../src/features/privacy/operations/erasure.ts";
import { addComment, askQuestion } from "../../src/features/refunds/operations/notes.ts";
import { confirmBulk, draftBulk, getBulk } from "../../src/features/review/operations/bulk.ts";
import { approveRefund, getReview, rejectRefund } from "../../src/features/review/operations/review.ts";
import { refundLess, requestAsStaff } from "../../src/features/review/operations/staff-refunds.ts";
import { saveRule } from "../../src/features/workspaces/operations/limits.ts";
import { saveMember } from "../../src/features/workspaces/operations/members.ts";
import { bearer, CHAT_KEY, forCustomer, openTransports, STAFF_KEY } from "../support/transports.ts";
import { OWNER, RECEIVER } from "../support/world.ts";

const KIM = "kim@sample.example";
const SECOND = "second@sample.example";
const kim = forCustomer(KIM);
const warehouse = bearer(STAFF_KEY);

let world, http, tool, send, paymentId, id;
beforeEach(async () => {
  ({ world, http, tool, send } = await openTransports());
  await world.as(OWNER, saveMember, { email: SECOND, role: "approver" });
  paymentId = await world.pay(10_000, { email: KIM });
  ({ id } = (await http(kim, "/v1/refunds", { paymentId, amountMinor: 2500, requestKey: "mug" })).body);
});

const refusal = (code) => ({ refusal: { code } });
const ask = (question = "Is there a photo?", who = OWNER) => world.as(who, askQuestion, { id, question });
const comment = (text, who = OWNER) => world.as(who, addComment, { id, comment: text });
const note = (headers, text) => http(headers, `/v1/refunds/${id}/notes`, { note: text });
const read = async (headers = kim) => (await http(headers, `/v1/refunds/${id}`)).body;
const review = () => world.as(OWNER, getReview, { id });
const approve = async (who = OWNER) => world.as(who, approveRefund, { id, digest: (await review()).digest });
const addWebhook = () =>
  world.as(OWNER, addChannel, { kind: "webhook", name: "Shop", url: RECEIVER, secretName: "NOTICE_WEBHOOK" });

describe("a question", () => {
  it("reaches the agent, whose note answers it, and nothing else about the request changes", async () => {
    const { events: _, nextStep: usual, ...before } = await read();
    await world.as(OWNER, saveRule, { currency: "usd", byRuleUpToMinor: 5000 });
    world.now += HOUR_MS;
    await ask();
    const asked = await tool(kim, "get_refund_status", { refundId: id });
    expect(asked).toMatchObject({ ...before, question: "Is there a photo?" });
    expect(asked.nextStep).toContain("A reviewer has a question");
    expect((await note(warehouse, "Return received.")).body.question).toBe("Is there a photo?");

    const answered = await tool(kim, "add_refund_note", { refundId: id, note: "It is on the ticket." });
    expect(answered).toEqual({ ...before, nextStep: `The note was added. ${usual}` });
    await world.drain();
    expect((await read()).status).toBe("awaiting_approval");
  });

  it("is sent once as refund.question_asked, and a note or a comment sends no webhook", async () => {
    await addWebhook();
    await ask();
    await ask();
    await comment("Looks fine.");
    await note(kim, "Yes.");
    await world.drain();
    expect(world.received.map(({ body }) => JSON.parse(body))).toMatchObject([
      {
        type: "refund.question_asked",
        data: { id, question: "Is there a photo?", nextStep: expect.stringContaining("has a question") },
      },
    ]);
  });

  it("is heard once by a waiting client, which can answer it and wait on", async () => {
    // Node lacks the timer that a Worker waits with.
    vi.stubGlobal("scheduler", { wait: async () => {} });
    const fetch = (url, init) => send(new Request(url, init));
    const client = new Refundgate({ url: world.vars.PUBLIC_URL, apiKey: CHAT_KEY, fetch }).forCustomer(KIM);
    await ask();
    const heard = [];
    async function onQuestion(question) {
      heard.push(question);
      await client.addRefundNote(id, { note: `Answer ${heard.length}` });
      await (heard.length === 1 ? ask("Which mug?") : world.as(OWNER, rejectRefund, { id }));
    }
    expect((await client.waitForRefund(id, { onQuestion })).status).toBe("rejected");
    expect(heard).toEqual(["Is there a photo?", "Which mug?"]);
  });

  it("is not reopened by a repeat, ends with the request, and needs an agent to ask", async () => {
    await ask();
    await note(kim, "Yes.");
    await expect(ask()).rejects.toThrow("You have asked this before");
    await ask("Which mug?");
    await approve();
    expect(await read()).not.toHaveProperty("question");
    await expect(ask("And?")).rejects.toMatchObject(refusal("wrong_status"));
    id = (await world.as(SECOND, requestAsStaff, { paymentId, requestKey: "staff", amountMinor: 100 })).refund.id;
    await expect(ask()).rejects.toThrow("no agent to ask");
  });
});

describe("a note", () => {
  it("adds nothing when repeated, even after the decision, when a new one is refused", async () => {
    await note(kim, "Yes.");
    const { digest } = await review();
    expect((await note(kim, "Yes.")).body.nextStep).toContain("nothing changed");
    await world.as(OWNER, approveRefund, { id, digest });
    expect((await note(kim, "Yes.")).status).toBe(200);
    expect((await note(kim, "More.")).body.code).toBe("wrong_status");
    expect((await review()).messages).toHaveLength(1);
  });

  it("is bounded for each agent, but a question can always be answered", async () => {
    expect((await note(kim, "x".repeat(501))).body).toMatchObject({ code: "invalid_request", field: "note" });
    for (let count = 0; count < 10; count++) expect((await note(kim, `Note ${count}`)).status).toBe(200);
    expect(await note(kim, "Eleventh")).toMatchObject({ status: 422, body: { code: "too_many_notes" } });
    expect((await note(warehouse, "Return received.")).status).toBe(200);
    await ask();
    expect((await note(kim, "The answer")).status).toBe(200);
    expect((await note(kim, "Twelfth")).status).toBe(422);
  });

  it("cannot be added to another customer's request", async () => {
    await ask();
    expect((await note(forCustomer("lee@sample.example"), "Mine.")).body.code).toBe("refund_not_found");
    expect((await note(bearer(CHAT_KEY), "Mine.")).body.code).toBe("customer_required");
    expect((await review()).messages).toHaveLength(1);
  });

  it("is read by staff alone, as a comment is", async () => {
    await note(kim, "secret one");
    await note(warehouse, "secret two");
    await comment("secret three");
    expect((await review()).messages.map(({ staffNote }) => staffNote)).toEqual([
      "secret one",
      "secret two",
      "secret three",
    ]);
    for (const headers of [kim, warehouse]) {
      const receipt = decodeJwt((await http(headers, `/v1/refunds/${id}/receipt`)).body.receipt);
      const refund = await read(headers);
      expect(JSON.stringify([refund, receipt, await http(headers, "/v1/refunds")])).not.toMatch(/secret|commented/);
      expect(refund.events.map(({ type }) => type)).toEqual(["requested", "note_added"]);
    }
  });

  it("makes an open page stale for each decision, and lapses no vote", async () => {
    await world.as(OWNER, saveRule, { currency: "usd", twoApproversAboveMinor: 1000 });
    await approve();
    const { digest } = await review();
    await note(warehouse, "The box was empty.");
    for (const [operation, more] of [[approveRefund], [rejectRefund], [refundLess, { amountMinor: 500 }]]) {
      await expect(world.as(SECOND, operation, { id, digest, ...more })).rejects.toMatchObject(refusal("stale_review"));
    }
    const fresh = await review();
    expect(fresh).toMatchObject({ votes: [OWNER], lapsedVotes: [] });
    const press = () => world.as(SECOND, approveRefund, { id, digest: fresh.digest });
    expect((await press()).refund.status).toBe("approved");
    await comment("Approved after a call.");
    expect((await press()).changed).toBe(false);
    await world.drain();
    expect((await read()).status).toBe("succeeded");
  });
});

it("comments are bounded for each person and in all", async () => {
  for (let person = 0; person < 4; person++) {
    const email = `person${person}@sample.example`;
    await world.as(OWNER, saveMember, { email, role: "approver" });
    for (let count = 0; count < 10; count++) await comment(`Comment ${count}`, email);
    await expect(comment("Eleventh", email)).rejects.toMatchObject(refusal("too_many_notes"));
  }
  await expect(comment("Forty-first")).rejects.toMatchObject(refusal("too_many_notes"));
});

describe("in bulk", () => {
  const draft = (verb) => world.as(OWNER, draftBulk, { verb, all: true });
  const outcomeOf = async (bulk) => (await world.as(OWNER, getBulk, bulk)).rows[0].item.outcome;
  async function run(bulk) {
    await world.as(OWNER, confirmBulk, bulk);
    await world.drain();
    return outcomeOf(bulk);
  }

  it("a request is left out of an approval until its question is answered", async () => {
    await ask();
    expect(await outcomeOf(await draft("approve"))).toBe("open_question");
    await note(kim, "Yes.");
    expect(await run(await draft("approve"))).toBe("approved");
  });

  it.each(["approve", "reject"])("a note makes a draft to %s stale", async (verb) => {
    const bulk = await draft(verb);
    await note(warehouse, "Return received.");
    expect(await run(bulk)).toBe("facts_changed");
    expect((await read()).status).toBe("awaiting_approval");
  });
});

it("erasure leaves no message, nor a fingerprint of one, in the ledger or the journal", async () => {
  await addWebhook();
  await ask("Is zyx there?");
  await note(kim, "zyx is here");
  await comment("zyx called");
  const fingerprints = (await review()).refund.review.discussion.messages.map(({ fingerprint }) => fingerprint);
  await world.as(OWNER, rejectRefund, { id });
  await world.drain();
  const pattern = new RegExp(["zyx", ...fingerprints].join("|"));
  const held = async () => [JSON.stringify(await world.snapshot()), JSON.stringify([...world.journalStorage])];
  expect((await held()).map((text) => pattern.test(text))).toEqual([true, true]);
  await world.as("agt_recorder", eraseCustomer, { customer: KIM });
  await world.drain();
  expect((await held()).map((text) => pattern.test(text))).toEqual([false, false]);
});
