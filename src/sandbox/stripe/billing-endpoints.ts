import { finalized, savedCustomer, settleInvoice } from "./billing.ts";
import {
  customerObject,
  invoiceItemObject,
  invoiceObject,
  invoicePaymentObject,
  sessionObject,
} from "./billing-objects.ts";
import { type ApiCall, CARDS, type Endpoint, listReply, PAGING, visiblePayment } from "./endpoints.ts";
import { below } from "./expand.ts";
import { embedded, intentLines, invoiceLines, linesReply, sessionLines, shippingOf } from "./lines.ts";
import { listObject } from "./objects.ts";
import { missing } from "./params.ts";
import type { BillingList, InvoiceRecord } from "./records.ts";
import { noSuch, ok, Refusal, type Reply } from "./replies.ts";
import type { Store } from "./store.ts";
import type { Timeline } from "./timeline.ts";

const LINE_PAGING = ["limit", "starting_after"];

type View = (store: Store, id: string, expand: string[]) => object;

const customerView: View = (store, id, expand) => {
  const customer = store.billing("customers", id);
  const showsCredit = below(expand, "invoice_credit_balance") && !customer.deleted;
  return { ...customerObject(customer), ...(showsCredit && { invoice_credit_balance: customer.credit ?? {} }) };
};

const invoiceView: View = (store, id, expand) => {
  const ids = below(expand, "payments") && (store.timelineNaming(id, "invoicePayments")?.ids() ?? []);
  const payments = ids?.map((paymentId) => invoicePaymentView(store, paymentId, []));
  const invoice = store.billing("invoices", id);
  const shipping = shippingOf(store, invoice.paymentId);
  return {
    ...invoiceObject(store, invoice),
    lines: embedded(`/v1/invoices/${id}/lines`, invoiceLines(store, invoice)),
    amount_shipping: shipping.amount,
    shipping_cost: shipping.cost,
    ...(payments && { payments: listObject("/v1/invoice_payments", payments) }),
  };
};

const invoicePaymentView: View = (store, id, expand) => {
  const record = store.billing("invoicePayments", id);
  const paths = below(expand, "invoice");
  return {
    ...invoicePaymentObject(store, record),
    ...(paths && { invoice: invoiceView(store, record.invoiceId, paths) }),
  };
};

const sessionView: View = (store, id, expand) => {
  const session = store.billing("sessions", id);
  const paths = below(expand, "invoice");
  const shipping = shippingOf(store, session.paymentId);
  const lines = below(expand, "line_items") && sessionLines(store, session);
  return {
    ...sessionObject(session),
    currency: session.paymentId ? store.payment(session.paymentId).currency : null,
    shipping_cost: shipping.cost,
    ...(lines && { line_items: embedded(`/v1/checkout/sessions/${id}/line_items`, lines) }),
    ...(paths && session.invoiceId && { invoice: invoiceView(store, session.invoiceId, paths) }),
  };
};

export const retrieve = (list: BillingList, view: View): Endpoint => ({
  params: [],
  run: ({ store, id, scope, params }) => ok(view(store, store.billing(list, id, scope).id, params.list("expand"))),
});

/** Lists a timeline, or the part of it that shows these values. */
export function listOf(
  call: ApiCall,
  list: BillingList,
  view: View,
  named?: string,
  shows: Record<string, string | boolean | null | undefined> = {},
): Reply {
  const { store, scope } = call;
  const wanted = Object.entries(shows).filter(([, value]) => value !== undefined);
  const all: Timeline | undefined = named ? store.timelineNaming(named, list) : store.timeline(scope, list);
  const isWanted = (id: string): boolean => {
    const shown: Record<string, unknown> = { ...view(store, id, []) };
    const { account, livemode } = store.billing(list, id).scope;
    const isOwn = account === scope.account && livemode === scope.livemode;
    return isOwn && wanted.every(([field, value]) => shown[field] === value);
  };
  return listReply(call, [named || wanted.length > 0 ? all?.filter(isWanted) : all], (id, expand) =>
    view(store, id, expand),
  );
}

function listSessions(call: ApiCall): Reply {
  const { params } = call;
  const shows = {
    payment_intent: params.text("payment_intent"),
    subscription: params.text("subscription"),
    status: params.oneOf("status", ["open", "complete", "expired"]),
  };
  return listOf(
    call,
    "sessions",
    sessionView,
    shows.payment_intent ?? shows.subscription?.replace("sub_", "in_"),
    shows,
  );
}

function listInvoicePayments(call: ApiCall): Reply {
  const { params } = call;
  const intent = params.text("payment[payment_intent]");
  if (intent && !params.oneOf("payment[type]", ["payment_intent"])) missing("payment[type]");
  const shows = { invoice: params.text("invoice"), status: params.oneOf("status", ["open", "paid", "canceled"]) };
  return listOf(call, "invoicePayments", invoicePaymentView, intent ?? shows.invoice, shows);
}

const customerIdOf = ({ store, scope, params }: ApiCall): string =>
  savedCustomer(store, scope, params.text("customer") ?? missing("customer")).id;

const itemsOf = (store: Store, customerId: string) =>
  (store.timelineNaming(customerId, "invoiceItems")?.ids() ?? []).map((id) => store.billing("invoiceItems", id));

function createInvoiceItem(call: ApiCall): Reply {
  const { store, scope, params } = call;
  const invoice = params.text("invoice");
  const item = store.putBilling("invoiceItems", {
    id: store.newId("ii"),
    scope,
    created: store.seconds(),
    customerId: customerIdOf(call),
    amount: params.amount("amount") ?? missing("amount"),
    currency: params.text("currency") ?? missing("currency"),
    invoiceId: invoice && store.billing("invoices", invoice, scope, "invoice").id,
  });
  return ok(invoiceItemObject(item));
}

const invoiceReply = ({ store, params }: ApiCall, { id }: InvoiceRecord): Reply =>
  ok(invoiceView(store, id, params.list("expand")));

function createInvoice(call: ApiCall): Reply {
  const { store, scope, params } = call;
  const customerId = customerIdOf(call);
  const takesPending = params.oneOf("pending_invoice_items_behavior", ["include", "exclude"]) === "include";
  const invoice = store.putBilling("invoices", { id: store.newId("in"), scope, created: store.seconds(), customerId });
  for (const item of takesPending ? itemsOf(store, customerId) : []) {
    if (!item.invoiceId) store.putBilling("invoiceItems", { ...item, invoiceId: invoice.id });
  }
  return invoiceReply(call, invoice);
}

function payInvoice(call: ApiCall): Reply {
  const { store, scope, params, bank } = call;
  const invoice = store.billing("invoices", call.id, scope);
  const items = itemsOf(store, invoice.customerId).filter(({ invoiceId }) => invoiceId === invoice.id);
  if (invoice.paymentId || !items[0]) throw new Refusal(400, { message: "Nothing is due on this invoice." });
  const paymentMethod = params.oneOf("payment_method", CARDS) ?? store.billing("customers", invoice.customerId).card;
  if (!paymentMethod) throw new Refusal(400, { message: "The customer has no default payment method." });
  const payment = bank.pay(scope, {
    amount: items.reduce((sum, item) => sum + item.amount, 0),
    currency: items[0].currency,
    customer: invoice.customerId,
    description: "Payment for Invoice",
    paymentMethod,
  });
  return invoiceReply(call, settleInvoice(store, invoice, payment.id, store.seconds()));
}

export const BILLING_ENDPOINTS: Record<string, Endpoint> = {
  "POST /v1/customers": {
    params: ["name", "email", "description", "metadata", "payment_method", "invoice_settings"],
    run({ store, scope, params }) {
      const card = params.oneOf("invoice_settings[default_payment_method]", CARDS);
      return ok(
        customerObject(savedCustomer(store, scope, { name: params.text("name"), email: params.text("email"), card })),
      );
    },
  },
  "GET /v1/customers": { params: PAGING, run: (call) => listOf(call, "customers", customerView, undefined) },
  "GET /v1/customers/:id": retrieve("customers", customerView),
  "DELETE /v1/customers/:id": {
    params: [],
    run: ({ store, scope, id }) =>
      ok(customerObject(store.putBilling("customers", { ...store.billing("customers", id, scope), deleted: true }))),
  },
  "POST /v1/invoiceitems": {
    params: ["customer", "amount", "currency", "invoice", "description"],
    run: createInvoiceItem,
  },
  "POST /v1/invoices": {
    params: [
      ...["customer", "pending_invoice_items_behavior"],
      // Accepted without effect.
      ...["currency", "auto_advance", "collection_method", "description", "metadata"],
    ],
    run: createInvoice,
  },
  "POST /v1/invoices/:id/finalize": {
    params: ["auto_advance"],
    run(call) {
      const { store, id, scope } = call;
      return invoiceReply(call, store.putBilling("invoices", finalized(store, store.billing("invoices", id, scope))));
    },
  },
  "POST /v1/invoices/:id/pay": { params: ["payment_method", "off_session"], run: payInvoice },
  "GET /v1/invoices": { params: PAGING, run: (call) => listOf(call, "invoices", invoiceView) },
  "GET /v1/invoices/:id": retrieve("invoices", invoiceView),
  "GET /v1/invoice_payments": { params: [...PAGING, "invoice", "payment", "status"], run: listInvoicePayments },
  "GET /v1/checkout/sessions": { params: [...PAGING, "payment_intent", "subscription", "status"], run: listSessions },
  "GET /v1/checkout/sessions/:id": retrieve("sessions", sessionView),
  "GET /v1/checkout/sessions/:id/line_items": {
    params: LINE_PAGING,
    run: (call) => linesReply(call, sessionLines(call.store, call.store.billing("sessions", call.id, call.scope))),
  },
  "GET /v1/invoices/:id/lines": {
    params: LINE_PAGING,
    run: (call) => linesReply(call, invoiceLines(call.store, call.store.billing("invoices", call.id, call.scope))),
  },
  "GET /v1/payment_intents/:id/amount_details_line_items": {
    params: LINE_PAGING,
    run(call) {
      if (!visiblePayment(call, call.id)) throw noSuch("payment_intent", call.id);
      return linesReply(call, intentLines(call.store, call.id));
    },
  },
};
