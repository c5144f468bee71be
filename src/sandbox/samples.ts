/** Made-up customers, each marked as a sample. */
import type { NewPayment } from "./stripe/bank.ts";

type Sample = NewPayment & { daysAgo: number; orderId: string };

export const timeOf = (daysAgo: number): number => Date.now() - daysAgo * 86_400_000;

export function stripePayment({ daysAgo, orderId, ...payment }: Sample): NewPayment {
  return { ...payment, created: timeOf(daysAgo), metadata: { order_id: orderId } };
}

export const SAMPLE_PAYMENTS = [
  {
    daysAgo: 3,
    orderId: "10481",
    amount: 8900,
    currency: "usd",
    name: "Alex Rivera (sample)",
    email: "alex@sample.example",
    order: {
      lines: [
        { description: "Stoneware mug", unitAmount: 2300, tax: 200 },
        { description: "Linen napkin", quantity: 2, unitAmount: 900, tax: 150 },
        { description: "Serving bowl", unitAmount: 4000, discount: 400, tax: 250 },
      ],
      shipping: 600,
    },
  },
  {
    daysAgo: 2,
    orderId: "55432",
    amount: 12_000,
    currency: "usd",
    name: "Jane Doe (sample)",
    email: "jane@sample.example",
  },
  {
    daysAgo: 1,
    orderId: "10502",
    amount: 15_000,
    currency: "usd",
    name: "Sam Okafor (sample)",
    email: "sam@sample.example",
  },
  {
    daysAgo: 5,
    orderId: "10440",
    amount: 4800,
    currency: "jpy",
    name: "Yui Tanaka (sample)",
    email: "yui@sample.example",
  },
  {
    daysAgo: 8,
    orderId: "10377",
    amount: 18_600,
    currency: "kwd",
    name: "Noor Haddad (sample)",
    email: "noor@sample.example",
  },
  {
    daysAgo: 4,
    orderId: "10463",
    amount: 64_900,
    currency: "mxn",
    name: "José Pérez (sample)",
    email: "jose@sample.example",
  },
];

/** Their payer or their order is not on the charge. */
export const SAMPLE_BILLED_PAYMENTS = [
  {
    daysAgo: 7,
    amount: 1900,
    currency: "eur",
    description: "Subscription update",
    customer: { name: "Jürgen Müller (sample)", email: "juergen@sample.example" },
    invoice: { number: "QX7PLM2A-0004" },
    subscription: {},
    order: {
      lines: [
        { description: "Pro plan", unitAmount: 1900, includedTax: 303, period: { from: timeOf(7), to: timeOf(-23) } },
      ],
    },
  },
  {
    daysAgo: 9,
    amount: 4000,
    currency: "usd",
    description: "Cast-iron teapot",
    billing: { name: "Hana Yamada (sample)", email: "hana@sample.example" },
    presented: { amount: 6300, currency: "jpy" },
    checkout: { clientReferenceId: "B-2207" },
    order: { lines: [{ description: "Cast-iron teapot", unitAmount: 3200, tax: 300 }], shipping: 500 },
  },
];

/** Its card's issuer has reported it as fraud. */
export const SAMPLE_REPORTED_PAYMENT = {
  daysAgo: 10,
  orderId: "10312",
  amount: 5600,
  currency: "usd",
  name: "Morgan Vale (sample)",
  email: "morgan@sample.example",
};

export const SAMPLE_CLIP_PAYMENTS = [
  {
    daysAgo: 6,
    reference: "77120",
    amountMinor: 48_050,
    customer: { first_name: "Lucía", last_name: "Hernández (sample)", email: "lucia@sample.example" },
  },
  {
    daysAgo: 1,
    reference: "77188",
    amountMinor: 15_000,
    customer: { first_name: "Mateo", last_name: "García (sample)", email: "mateo@sample.example" },
  },
];

export const SECOND_ACCOUNT_PAYMENTS = [
  {
    daysAgo: 6,
    orderId: "20001",
    amount: 6400,
    currency: "usd",
    name: "Priya Nair (sample)",
    email: "priya@sample.example",
  },
  {
    daysAgo: 4,
    orderId: "20002",
    amount: 3200,
    currency: "eur",
    name: "Léa Martin (sample)",
    email: "lea@sample.example",
  },
  {
    daysAgo: 2,
    orderId: "20003",
    amount: 21_000,
    currency: "usd",
    name: "Omar Aziz (sample)",
    email: "omar@sample.example",
  },
];

/** Made on the second account, each time that someone asks for one. */
export const NEW_PAYMENT = {
  daysAgo: 0,
  amount: 7500,
  currency: "usd",
  name: "Kim Lee (sample)",
  email: "kim@sample.example",
};

/** Waits for approval on the first payment. */
export const SAMPLE_REQUEST = {
  requestKey: "sample-order-10481-mug",
  amountMinor: 2500,
  currency: "usd",
  reason: "requested_by_customer",
  note: "The customer says that one mug arrived broken, and asks for its price back.",
};
