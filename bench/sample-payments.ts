/** Made-up customers and payments. Each follows from its number, so a benchmark can name one without reading it. */
import { paymentIdFor } from "../src/core/ids.ts";
import { summaryOf } from "../src/core/payment/purchase.ts";
import { DAY_MS } from "../src/core/time/calendar.ts";
import { seededRandom } from "../test/simulation/chaotic-world.ts";

const SYLLABLES = "ba be da do fa ga go la le li ma me na no ra ri sa ta to vi".split(" ");

const word = (number, syllables) =>
  Array.from({ length: syllables }, (_, place) => SYLLABLES[Math.floor(number / 20 ** place) % 20]).join("");

/** Names and amounts are skewed as real ones are: the commonest first name is one customer in twenty. */
export function customerOf(number) {
  const random = seededRandom(Math.imul(number, 2_654_435_761));
  const skewed = (count) => Math.floor(count * random() ** 2);
  const [first, last] = [word(skewed(400), 2), word(skewed(8000), 3)];
  const currency = random() < 0.01 ? "jpy" : "usd";
  return {
    first,
    name: `${first} ${last}`,
    email: `customer${number}@sample.example`,
    orderId: `B${number}`,
    amountMinor: 1000 + 100 * skewed(500),
    currency,
  };
}

export function paymentRow(ids, number, { chargeId, paymentIntentId, paidAt, ...more }) {
  const { workspaceId, stripeConnectionId: connectionId } = ids;
  const { name, email, orderId, amountMinor, currency } = { ...customerOf(number), ...more };
  return {
    id: paymentIdFor(connectionId, chargeId),
    workspaceId,
    connectionId,
    chargeId,
    providerPaymentId: paymentIntentId,
    orderId,
    orderIdIsRecorded: false,
    customerName: name,
    customerEmail: email,
    currency,
    amountMinor,
    paidAt,
    readAt: paidAt,
    isDestinationCharge: false,
    hasApplicationFee: false,
    obstacle: null,
    disputed: false,
    details: null,
    labels: null,
    purchase: null,
    erasedAt: null,
    listedRefunds: [],
    unlistedMinor: 0,
    outsideRefundsVisible: true,
    refundedMinor: 0,
    releaseUnclear: false,
  };
}

/** A third of a shop's sales are to someone who has bought before. No card ends in 0000. */
export function saleOf(number) {
  const buyer = number % 3 === 0 ? 3 * Math.floor(number / 6) + 1 : number;
  const { first, name, email } = customerOf(buyer);
  const last4 = String(1 + ((buyer * 7919) % 9999)).padStart(4, "0");
  return { ...customerOf(number), first, name, email, last4, fingerprint: `card_b${buyer}` };
}

function purchaseOf({ amountMinor }) {
  const items = [
    { description: "Trail running shoes", quantity: 1, totalMinor: amountMinor - 500 },
    { description: "Merino wool socks", quantity: 2, totalMinor: 300 },
  ];
  return { items, shippingMinor: 200 };
}

/** One payment in fifty was refunded directly at the provider, and one such refund in fifty failed. */
function directRefundsOf(number, paidAt) {
  if (number % 50 !== 5) return {};
  const hasFailed = number % 2500 === 5;
  const refund = {
    id: `re_direct${number}`,
    refundId: null,
    amountMinor: 100 * (1 + (number % 7)),
    state: hasFailed ? "failed" : "succeeded",
    createdAt: Math.min(paidAt + DAY_MS, Date.now()),
  };
  return { listedRefunds: [refund], refundedMinor: hasFailed ? 0 : refund.amountMinor };
}

/** As an import from Stripe stores it. Every tenth has been opened since, which is when its items are read. */
export function detailedPaymentRow(ids, number, made) {
  const sale = saleOf(number);
  const purchase = purchaseOf(sale);
  return {
    ...paymentRow(ids, number, { ...made, ...sale }),
    details: {
      addresses: [sale.email],
      otherAddresses: [],
      otherNames: [],
      method: { type: "card", brand: "visa", last4: sale.last4 },
      fingerprint: sale.fingerprint,
    },
    labels: { references: [], summary: summaryOf(purchase.items) },
    purchase: number % 10 === 0 ? purchase : null,
    ...directRefundsOf(number, made.paidAt),
  };
}
