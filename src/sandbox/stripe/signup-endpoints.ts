import type Stripe from "stripe";
import { addPaperwork, savedCustomer } from "./billing.ts";
import { listOf } from "./billing-endpoints.ts";
import { invoiceItemObject } from "./billing-objects.ts";
import { type ApiCall, type Endpoint, PAGING } from "./endpoints.ts";
import { missing } from "./params.ts";
import { ok, Refusal, type Reply } from "./replies.ts";
import { subscriptionView } from "./subscription-endpoints.ts";

// Starting a monthly subscription through the API, as the drill does.

function createPrice({ store, scope, params }: ApiCall): Reply {
  if (!params.oneOf("recurring[interval]", ["month"])) missing("recurring[interval]");
  const { id, amount, currency } = store.putBilling("prices", {
    id: store.newId("price"),
    scope,
    created: store.seconds(),
    amount: params.amount("unit_amount") ?? missing("unit_amount"),
    currency: params.text("currency") ?? missing("currency"),
  });
  return ok({ id, object: "price", unit_amount: amount, currency } satisfies Partial<Stripe.Price>);
}

function createSubscription({ store, scope, params, bank }: ApiCall): Reply {
  const { id: customer, card } = savedCustomer(store, scope, params.text("customer") ?? missing("customer"));
  const priceId = params.text("items[0][price]") ?? missing("items");
  const { amount, currency } = store.billing("prices", priceId, scope, "items");
  if (!card) throw new Refusal(400, { message: "The customer has no default payment method." });
  const payment = bank.pay(scope, {
    amount,
    currency,
    customer,
    paymentMethod: card,
    description: "Subscription creation",
  });
  const { subscriptionId = "" } = addPaperwork(store, payment, { subscription: {}, invoice: { secondsBefore: 0 } });
  return ok(subscriptionView(store, subscriptionId));
}

function listInvoiceItems(call: ApiCall): Reply {
  const { params } = call;
  const view: Parameters<typeof listOf>[2] = (store, id) => invoiceItemObject(store.billing("invoiceItems", id));
  return listOf(call, "invoiceItems", view, params.text("customer"), params.flag("pending") ? { invoice: null } : {});
}

export const SIGNUP_ENDPOINTS: Record<string, Endpoint> = {
  "POST /v1/prices": { params: ["currency", "unit_amount", "recurring", "product_data"], run: createPrice },
  "POST /v1/subscriptions": { params: ["customer", "items"], run: createSubscription },
  "GET /v1/invoiceitems": { params: [...PAGING, "customer", "pending"], run: listInvoiceItems },
};
