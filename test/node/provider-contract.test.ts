/** What the rest of Refundgate relies on, asked of every adapter in the same words. */
import { readdirSync, readFileSync } from "node:fs";
import * as fc from "fast-check";
import { beforeEach, describe, expect, it } from "vitest";
import { DAY_MS } from "../../src/core/time/calendar.ts";
import { resultOf } from "../../src/providers/clip/send-result.ts";
import { ProviderProblem } from "../../src/providers/provider.ts";
import { PROVIDERS } from "../../src/providers/registry.ts";
import { CLIP_KEY, STRIPE_KEY, World } from "../support/world.ts";

const withClip = (secret, mode, kind) => ({
  provider: "clip",
  secret,
  mode,
  missingId: kind === "terminal" ? "NOSUCH00" : "11111111-1111-4111-8111-111111111111",
  pay(world) {
    const made = world.clip.createPayment(secret, { amountMinor: 10_000, reference: "55432", kind });
    return kind === "terminal" ? made.receiptNo : made.transactionId;
  },
  paidOut: (world, id) => world.clip.refundsOf(id).map(({ amountMinor }) => amountMinor),
  revoke: (world) => world.clip.revokeCredential(secret),
});

const SUBJECTS = {
  Stripe: {
    provider: "stripe",
    secret: STRIPE_KEY,
    mode: "test",
    missingId: "pi_missing",
    pay: (world) =>
      world.stripe.createPayment(STRIPE_KEY, { amount: 10_000, currency: "mxn", metadata: { order_id: "55432" } })
        .paymentIntentId,
    paidOut: (world, id) => world.paidOut(id),
    revoke: (world) => world.stripe.revokeKey(STRIPE_KEY),
  },
  "Clip, test": withClip(CLIP_KEY, "test", "checkout"),
  "Clip, live, by transaction id": withClip("key:secret", "live", "checkout"),
  "Clip, live, by receipt": withClip("key:secret", "live", "terminal"),
};

describe.each(Object.entries(SUBJECTS))("%s", (_name, subject) => {
  const kind = PROVIDERS[subject.provider];
  let world;
  let provider;
  let id;
  let payment;
  const refundOf = (amountMinor, suffix = "1") => ({
    id: `rf_${suffix}`,
    amountMinor,
    currency: "mxn",
    submitted: {},
    transferTerms: null,
    sending: {},
  });

  beforeEach(async () => {
    world = new World(null);
    world.clip.addCredential("key:secret", "clip_world");
    const connection = { mode: subject.mode, accountId: "acct_world", platformAccountId: null, orderIdKey: "order_id" };
    provider = await kind.open(connection, subject.secret, world.services);
    id = subject.pay(world);
    world.now += 2 * DAY_MS;
    payment = await provider.readPayment(id);
  });

  it("takes its secret only in its own mode, and notices when it is revoked", async () => {
    expect(kind.secretProblem(subject.secret, subject.mode)).toBeNull();
    expect(kind.secretProblem(subject.secret, subject.mode === "test" ? "live" : "test")).toEqual(expect.any(String));
    await provider.verifyAccount();
    subject.revoke(world);
    await expect(provider.verifyAccount()).rejects.toMatchObject({ needsPerson: true });
  });

  it("reads and lists a payment alike, and has null for a missing one", async () => {
    expect(kind.isPaymentId(id)).toBe(true);
    expect(payment).toMatchObject({
      providerPaymentId: id,
      orderId: "55432",
      currency: "mxn",
      capturedMinor: 10_000,
      obstacle: null,
    });
    expect(await provider.readPayment(subject.missingId)).toBeNull();
    const listed = [];
    let cursor = null;
    do {
      const page = await provider.listPayments({ from: world.now - 90 * DAY_MS, to: world.now, cursor });
      listed.push(...page.items);
      ({ cursor } = page);
    } while (cursor !== null);
    expect(listed.at(-1)).toEqual(payment);
  });

  it("refunds part, then the rest, and refuses more", async () => {
    const first = await provider.send(refundOf(8010), payment);
    expect(first).toMatchObject({ outcome: "created", refund: { state: "succeeded", amountMinor: 8010 } });
    expect(await provider.lookUp(refundOf(8010), first.refund.id)).toEqual(first.refund);
    expect((await provider.send(refundOf(1991, "2"), payment)).outcome).toBe("refused");
    expect((await provider.send(refundOf(1990, "3"), payment)).outcome).toBe("created");
    expect(subject.paidOut(world, id)).toEqual([8010, 1990]);
    expect([10_000, null]).toContain((await provider.readPayment(id)).refundedMinor);
  });

  it.each([
    ["reply_lost", [2500]],
    ["error_500_after_commit", [2500]],
    ["request_lost", []],
  ])("calls %s unknown, after one attempt", async (fault, paid) => {
    world[subject.provider].scriptFaults(id, [fault]);
    expect((await provider.send(refundOf(2500), payment)).outcome).toBe("unknown");
    expect(subject.paidOut(world, id)).toEqual(paid);
    expect(world[subject.provider].calls.filter(({ method }) => method === "POST")).toHaveLength(1);
  });

  it("throws only a ProviderProblem from a read that fails", async () => {
    for (const network of [
      () => Promise.reject(new Error("reset")),
      async () => new Response("<html>"),
      async () => Response.json({}),
    ]) {
      world.network = network;
      await expect(provider.readPayment(id)).rejects.toBeInstanceOf(ProviderProblem);
    }
  });
});

describe("an answer from Clip", () => {
  const NONE_MADE = [
    [400, "CL2200"],
    [403, "CL1500"],
    ...["AI1300", "CL301", "CL1301", "AI1800"].map((code) => [404, code]),
    ...["AI1801", "AI1802", "AI1803", "AI1804", "AI1805", "AI1806", "AI1400"].map((code) => [409, code]),
  ];
  const UNKNOWN = [
    [409, "AI1807"],
    [500, "AI1899"],
    [500, "AI1802"],
    [429, "AI1400"],
    [409, "AI9999"],
    [409, "constructor"],
  ];

  it.each([...NONE_MADE.map((row) => [...row, "refused"]), ...UNKNOWN.map((row) => [...row, "unknown"])])(
    "%d %s is %s, in both shapes",
    (status, code, outcome) => {
      for (const body of [
        { error_code: code, message: "m", detail: ["d"] },
        { code_message: code, message: "m", detail: "d" },
      ]) {
        expect(resultOf({ status, body }, 100)).toMatchObject({ outcome, answer: { code } });
      }
    },
  );

  it.each([
    [{ id: "1", status: "declined", amount: 1 }, "refused"],
    [{ id: "1", status: "approved", amount: 100 }, "unknown"],
    [{ id: "1", status: "approved", amount: 1.001 }, "unknown"],
    [undefined, "unknown"],
  ])("200 %j is %s", (body, outcome) => {
    expect(resultOf({ status: 200, body }, 100).outcome).toBe(outcome);
  });

  it("turns pesos into centavos exactly, from numbers and from text", () => {
    const exact = fc.property(fc.integer({ min: 1, max: 99_999_999 }), (centavos) => {
      for (const amount of [centavos / 100, (centavos / 100).toFixed(2)]) {
        expect(resultOf({ status: 200, body: { id: "1", status: "approved", amount } }, centavos).outcome).toBe(
          "created",
        );
      }
    });
    fc.assert(exact, { seed: 1, numRuns: 2000 });
  });
});

it("no code outside providers/ and the sandbox branches on a provider's name", () => {
  const files = readdirSync("src", { recursive: true }).filter(
    (file) => /\.tsx?$/.test(file) && !/^(providers|sandbox|cli)/.test(file),
  );
  const naming = files.filter((file) => /["'.](stripe|clip)\b/.test(readFileSync(`src/${file}`, "utf8")));
  expect(files.length).toBeGreaterThan(100);
  expect(naming).toEqual([]);
});
