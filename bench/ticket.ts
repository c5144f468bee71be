/** One support ticket, and how its tokens are counted. A test holds the same budgets. */
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";

/** Stripe's agent toolkit takes 576 for the answers to an automatic ticket. */
export const BUDGETS = { answers: 590, automaticAnswers: 570, tools: 1250 };
export const REFUND_MINOR = 2500;

const CUSTOMER = { name: "Maria Sample", email: "maria@sample.example" };

/** For the Stripe stand-in, oldest first. */
export const PURCHASES = [
  [12_000, "70311", "Trail running shoes, size 39"],
  [4550, "70894", "Merino wool socks, three pairs"],
  [15_000, "71260", "Waterproof hiking jacket"],
].map(([amount, order_id, description]) => ({
  ...CUSTOMER,
  amount,
  currency: "usd",
  description,
  metadata: { order_id },
  card: { name: "maria", brand: "visa", last4: "4242" },
}));

/** `call` gives a tool's answer as the text that the model reads. The request is made as its description says. */
export async function answersToTicket(call, statuses = ["awaiting_approval"]) {
  const search = await call("list_payments", { query: CUSTOMER.email });
  const { data } = JSON.parse(search);
  if (data?.length !== PURCHASES.length) throw new Error(`The search went wrong: ${search}`);
  const [{ id, currency }] = data;
  const input = { paymentId: id, currency, amountMinor: REFUND_MINOR, requestKey: `${id}:${REFUND_MINOR}` };
  const request = await call("request_refund", input);
  if (!statuses.includes(JSON.parse(request).status)) throw new Error(`The request went wrong: ${request}`);
  return { search, request };
}

/** Goes on until the model can say that the refund is done. If it must ask again, each call waits for a change. */
export async function answersToAutomaticTicket(call) {
  const { search, request } = await answersToTicket(call, ["approved", "submitting", "succeeded"]);
  const checks = [];
  for (let { id, status } = JSON.parse(request); status !== "succeeded"; { status } = JSON.parse(checks.at(-1))) {
    if (checks.length === 5) throw new Error(`The refund did not succeed: ${checks.at(-1)}`);
    checks.push(await call("get_refund_status", { refundId: id, waitSeconds: 25 }));
  }
  return { search, request, checks };
}

/** An owner's rule that approves the ticket's refund, in the form that is stored. */
export const automaticRules = (agentIds) =>
  JSON.stringify({ usd: { byRuleUpToMinor: 5000, twoApproversAboveMinor: null, refuseAboveMinor: null, agentIds } });

export const tokensIn = (text) => countTokens(text);

export const tokensInTools = (tools) =>
  tokensIn(JSON.stringify(tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }))));
