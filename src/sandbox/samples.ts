/** Made-up customers, each marked as a sample. */

export const SAMPLE_PAYMENTS = [
  {
    daysAgo: 3,
    orderId: "10481",
    amount: 8900,
    currency: "usd",
    name: "Alex Rivera (sample)",
    email: "alex@sample.example",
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
  },
  {
    daysAgo: 9,
    amount: 4000,
    currency: "usd",
    description: "Cast-iron teapot",
    billing: { name: "Hana Yamada (sample)", email: "hana@sample.example" },
    presented: { amount: 6300, currency: "jpy" },
    checkout: { clientReferenceId: "B-2207" },
  },
];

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

/** Waits for approval on the first payment. */
export const SAMPLE_REQUEST = {
  requestKey: "sample-order-10481-mug",
  amountMinor: 2500,
  currency: "usd",
  reason: "requested_by_customer",
  note: "The customer says that one mug arrived broken, and asks for its price back.",
};
