/** Two worlds differ only in other customers' data. The same calls, made for one customer, get the same answers. */
import { decodeJwt } from "jose";
import { expect, it } from "vitest";
import { paymentIdFor, refundIdFor } from "../../src/core/ids.ts";
import { DAY_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { recordPayment } from "../../src/features/payments/operations/payments.ts";
import { requestRefund } from "../../src/features/refunds/operations/refunds.ts";
import { bearer, CHAT_KEY, forCustomer, openTransports } from "../support/transports.ts";
import { AGENTS, STRIPE_CONNECTION, STRIPE_KEY, WORKSPACE_ID } from "../support/world.ts";

const ADDRESS = "kim@sample.example";
const NAME = "Kim Lee";
const ORDERS = ["1001", "1002", "A-77"];
const AMOUNTS = [4000, 9000];
const ROUNDS = 4;
/** Fast enough that the customer's allowance of lookups runs out, which must happen alike in both worlds. */
const CALL_GAP_MS = 30 * MINUTE_MS;

const OWN_PAYERS = [
  { name: NAME, email: ADDRESS },
  { billing: { name: NAME, email: "KIM@Sample.Example" } },
  { customer: { name: NAME, email: ADDRESS } },
];
const LOOK_ALIKES = ["kim+1@sample.example", "k.im@sample.example", "kím@sample.example", "\u212Aim@sample.example"];
const STRANGERS = [
  ...[...LOOK_ALIKES, `a${ADDRESS}`, `${ADDRESS}.example`].map((email) => ({ name: NAME, email })),
  { name: ADDRESS },
  { billing: { name: `${NAME} <${ADDRESS}>` } },
  { customer: { name: NAME, email: "lee@sample.example" }, description: ADDRESS },
  { metadata: { customer_email: ADDRESS, customer_name: NAME } },
];

function dice(seed: number) {
  let state = seed;
  const random = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  return { random, pick: (list) => list[Math.floor(random() * list.length)] };
}

async function addPayment(world, { random, pick }, payer, { isSeen = true, ...more } = {}) {
  const { paymentIntentId, chargeId } = world.stripe.createPayment(STRIPE_KEY, {
    amount: pick(AMOUNTS),
    currency: "usd",
    card: { last4: "4242" },
    created: world.now - Math.floor(random() * 5 * DAY_MS),
    ...payer,
    metadata: { order_id: pick(ORDERS), ...payer.metadata },
    ...more,
  });
  if (isSeen) await world.as("agt_recorder", recordPayment, { providerPaymentId: paymentIntentId });
  return [paymentIntentId, chargeId, paymentIdFor(STRIPE_CONNECTION, chargeId)];
}

/** Returns every name that their payments and refunds go by. */
async function addStrangers(world, roll) {
  const names = { payments: [], refunds: [], keys: [], others: [] };
  for (const [index, payer] of STRANGERS.entries()) {
    const ids = await addPayment(world, roll, payer);
    const requestKey = `their-key-${index}`;
    const request = { paymentId: ids[0], requestKey, amountMinor: 500, reference: "#881" };
    const { id } = await world.as(roll.pick(AGENTS), requestRefund, request);
    if (index % 2) await world.approve(id);
    if (index % 3 === 0) names.others.push(world.stripe.refundOutside(ids[0], 100).id);
    await world.drain();
    names.others.push(...world.stripe.refundsOf(ids[0]).map((refund) => refund.id));
    names.payments.push(...ids);
    names.refunds.push(id);
    names.keys.push(requestKey);
  }
  // The provider alone knows these, and two of them could not be recorded.
  for (const more of [{}, {}, { currency: "gbp" }, { captured: 0 }])
    names.payments.push(...(await addPayment(world, roll, roll.pick(STRANGERS), { isSeen: false, ...more })));
  return names;
}

async function build(seed: number, hasStrangers: boolean) {
  const transports = await openTransports(dice(seed).random);
  const { world } = transports;
  const roll = dice(seed + 1);
  const own = [];
  for (const payer of OWN_PAYERS) own.push(...(await addPayment(world, roll, payer)));
  // A rule approves yen. Nobody shares this order, since a related refund rightly sends a request to a person.
  own.push(...(await addPayment(world, roll, OWN_PAYERS[0], { currency: "jpy", metadata: { order_id: "J-1" } })));
  own.push(...(await addPayment(world, roll, OWN_PAYERS[0], { isSeen: false })));
  world.stripe.refundOutside(own[0], 100);
  const rule = { byRuleUpToMinor: 3000, twoApproversAboveMinor: null, refuseAboveMinor: null, maxEarlierRefunds: 9 };
  await world.sql("update workspaces set rules = ?", JSON.stringify({ jpy: rule }));
  for (const currency of ["usd", "jpy"]) {
    const columns = "workspace_id, id, currency, period, amount_minor";
    await world.sql(
      `insert into limits (${columns}) values (?, ?, ?, 'month', 900000)`,
      WORKSPACE_ID,
      currency,
      currency,
    );
  }
  const theirs = hasStrangers ? await addStrangers(world, roll) : null;
  await world.drain();
  await world.sql("update connections set scope = 'account'");
  return { ...transports, own, theirs };
}

/** Each round has every kind of call, once with the customer's own names and once with the strangers'. */
function script(seed: number, own, theirs) {
  const { pick } = dice(seed + 2);
  const ownKeys = [];
  const words = [
    NAME,
    "kim",
    "lee 1001",
    ADDRESS,
    "lee@sample.example",
    "\t@lee@sample.example",
    "881",
    ...LOOK_ALIKES,
  ];
  const search = (names) => pick([pick(names), pick(words), pick(ORDERS)]);
  const url = (path, query) => `${path}?${new URLSearchParams(query)}`;
  const callsOn = ({ payments, refunds, keys, others }, wait) => {
    const names = [...payments, ...refunds, ...keys, ...others];
    const request = () => {
      const requestKey = `own-key-${ownKeys.length}`;
      ownKeys.push(requestKey);
      return { paymentId: pick(payments), requestKey, amountMinor: pick([500, 700]), reference: "881" };
    };
    return [
      ["/v1/refunds", request()],
      ["request_refund", { ...request(), currency: pick(["usd", "usd", "jpy"]) }],
      [`/v1/payments/${pick(payments)}`],
      [url("/v1/payments", { query: pick(names) })],
      [url("/v1/payments", { query: search(names), limit: 1 })],
      [url("/v1/payments", { ...pick([{}, { amountMinor: pick(AMOUNTS) }, { last4: "4242" }]), limit: 2 })],
      [url("/v1/payments", { cursor: `${Date.now()}.${pick(payments)}`, currency: "usd" })],
      [url("/v1/refunds", { query: pick(names) })],
      [url("/v1/refunds", { query: search(names), limit: 1 })],
      [url("/v1/refunds", { paymentId: pick(payments) })],
      [url("/v1/refunds", { requestKey: pick(keys) })],
      [url("/v1/refunds", pick([{ limit: 2 }, { status: "awaiting_approval" }, { status: "succeeded" }]))],
      [url(`/v1/refunds/${pick(refunds)}`, { wait })],
      [`/v1/refunds/${pick(refunds)}/receipt`],
      [`/v1/refunds/${pick(refunds)}/cancel`, {}],
      ["list_payments", pick([{}, { query: search(names) }])],
      ["get_refund_status", pick([{}, { query: search(names) }])],
      ["get_refund_status", { ...pick([{ refundId: pick(refunds) }, { requestKey: pick(keys) }]), waitSeconds: wait }],
      ["cancel_refund", pick([{ refundId: pick(refunds) }, { requestKey: pick(keys) }])],
      ["/v1/whoami"],
    ];
  };
  const calls = [["/v1/refunds", { paymentId: own[9], requestKey: "by-rule", amountMinor: 300 }]];
  for (let round = 0; round < ROUNDS; round++) {
    const keys = ["by-rule", ...ownKeys];
    const refunds = keys.map((key) => refundIdFor(WORKSPACE_ID, key));
    calls.push(...callsOn({ payments: own, refunds, keys, others: [] }, 0), ...callsOn(theirs, 1));
  }
  return [...calls, ...[...theirs.payments.slice(-12), own.at(-3)].map((id) => [`/v1/payments/${id}`])];
}

async function play({ world, http, mcp }, calls) {
  const answers = [];
  for (const [index, [target, input]] of calls.entries()) {
    world.now += index === calls.length - 1 ? DAY_MS : CALL_GAP_MS;
    const token = async () => (await http(bearer(CHAT_KEY), "/v1/customer-tokens", { customer: ADDRESS })).body.token;
    const headers = index % 3 ? forCustomer(ADDRESS) : bearer(await token());
    let answer = await (target.startsWith("/")
      ? http(headers, target, input)
      : mcp(headers, "tools/call", { name: target, arguments: input }));
    const pages = [answer];
    while (answer.body.nextCursor) {
      answer = await http(headers, `${target}&cursor=${answer.body.nextCursor}`);
      pages.push(answer);
    }
    if (answer.body.receipt) answer.body = decodeJwt(answer.body.receipt);
    // The provider draws the ids of what it makes from now on.
    answers.push(JSON.stringify(pages).replace(/\b(re|req|txn)_\w+/g, "$1_ID"));
    await world.drain();
  }
  return answers;
}

it.each([1, 2, 3])("other customers' data changes no answer (seed %i)", async (seed) => {
  const crowded = await build(seed, true);
  const calls = script(seed, crowded.own, crowded.theirs);
  const amongStrangers = await play(crowded, calls);
  const alone = await play(await build(seed, false), calls);
  for (const [index, call] of calls.entries()) expect(amongStrangers[index], JSON.stringify(call)).toBe(alone[index]);

  const all = alone.join();
  for (const seen of ['"succeeded"', '"awaiting_approval"', "nextCursor", "payment_not_found", "refund_not_found"])
    expect(all).toContain(seen);
  expect(all).toContain("rate_limited");
  expect(all).not.toMatch(/internal_error|unauthorized|customer_required/);
  expect(JSON.parse(alone.at(-1))[0].body.customer.email).toBe(ADDRESS);
});
