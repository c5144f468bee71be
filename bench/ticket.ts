/** One support ticket, and how its tokens are counted. A test holds the same budgets. */
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";

export const BUDGETS = { answers: 590, tools: 1250 };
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
export async function answersToTicket(call) {
  const search = await call("list_payments", { query: CUSTOMER.email });
  const { data } = JSON.parse(search);
  if (data?.length !== PURCHASES.length) throw new Error(`The search went wrong: ${search}`);
  const [{ id, currency }] = data;
  const input = { paymentId: id, currency, amountMinor: REFUND_MINOR, requestKey: `${id}:${REFUND_MINOR}` };
  const request = await call("request_refund", input);
  if (JSON.parse(request).status !== "awaiting_approval") throw new Error(`The request went wrong: ${request}`);
  return { search, request };
}

export const tokensIn = (text) => countTokens(text);

export const tokensInTools = (tools) =>
  tokensIn(JSON.stringify(tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }))));
