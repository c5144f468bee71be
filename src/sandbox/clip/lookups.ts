/** The two APIs that show payments: Transparent Checkout, by UUID, and Transactions, by receipt. */

import { CARD_LAST4, checkoutObject, isCancelled, lookupTime, transactionObject } from "./objects.ts";
import { badRequest, ok, Refusal, type Reply } from "./replies.ts";
import { DAY_MS, isDeclined, type Payment, type Store } from "./store.ts";

const PAGE_SIZE = 20;
const LARGEST_PAGE = 100;

type Range = { from: number; to: number };

function readRange(store: Store, query: URLSearchParams): Range {
  const [from = NaN, to = NaN] = ["from", "to"].map((name) => {
    const text = query.get(name) ?? "";
    return /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text) : NaN;
  });
  if (!(from <= to)) throw badRequest("from and to must be ISO 8601 times, in that order.");
  if (from < store.now() - 365 * DAY_MS) throw badRequest("History goes back one year.");
  return { from, to };
}

function readCount(query: URLSearchParams, name: string, fallback: number, most = Infinity): number {
  const count = Number(query.get(name) ?? fallback);
  if (!Number.isInteger(count) || count < 1 || count > most) throw badRequest(`${name} is out of range.`);
  return count;
}

const newestFirst = (payments: Payment[], { from, to }: Range) =>
  payments.filter(({ created }) => created >= from && created <= to).sort((a, b) => b.created - a.created);

const inCheckout = (store: Store, payment: Payment) => payment.kind === "checkout" || store.switches.terminalInCheckout;
const inTransactions = ({ status }: Payment) => status === "approved" || status === "cancelled";

export function getCheckoutPayment(store: Store, scope: string, id: string): Reply {
  const payment = store.find(scope, "uuid", id);
  if (!payment || !inCheckout(store, payment)) throw new Refusal("CL1301");
  return ok(checkoutObject(store, payment));
}

export function listCheckoutPayments(store: Store, scope: string, query: URLSearchParams): Reply {
  const size = readCount(query, "size", PAGE_SIZE, LARGEST_PAGE);
  const number = readCount(query, "page", 1);
  const all = newestFirst(store.paymentsOf(scope), readRange(store, query)).filter((payment) =>
    inCheckout(store, payment),
  );
  return ok({
    pages: { size, number, total: Math.ceil(all.length / size), total_results: all.length },
    results: all.slice((number - 1) * size, number * size).map((payment) => checkoutObject(store, payment)),
  });
}

function envelope(version: 1 | 2, status: number, fields: object, problem?: { code: string; text: string }): Reply {
  const body = { meta: {}, ...fields, response_messages: problem ? [{ severity: "ERROR", ...problem }] : [] };
  return { status, body, mediaType: `application/vnd.com.payclip.v${version}+json` };
}

export function getTransaction(store: Store, scope: string, receiptNo: string): Reply {
  const payment = store.find(scope, "receipt", receiptNo);
  const query = { receipt_no: receiptNo };
  if (payment && inTransactions(payment)) {
    return envelope(1, 200, { query, item: transactionObject(store, payment, "number") });
  }
  return envelope(1, 404, { query, item: null }, { code: "payclip.not.found", text: "No such receipt" });
}

function longestRangeMs(store: Store, from: number): number {
  const start = new Date(from);
  const daysInMonth = new Date(Date.UTC(start.getUTCFullYear(), start.getUTCMonth() + 1, 0)).getUTCDate();
  return (store.switches.rangeLimit === "720_hours" ? 30 : daysInMonth) * DAY_MS;
}

function rowsOf(store: Store, payment: Payment): Payment[] {
  if (store.switches.refundInTransactions !== "own_row") return [payment];
  const at = lookupTime(store);
  const refundRows = payment.refunds
    .filter((refund) => refund.created <= at && !isDeclined(refund, at))
    .map(({ receiptNo, amountMinor, created }): Payment => {
      return { ...payment, receiptNo, amountMinor, created, tipMinor: 0, status: "cancelled" };
    });
  return [payment, ...refundRows];
}

function transactionPage(store: Store, scope: string, query: URLSearchParams): object {
  const range = readRange(store, query);
  const limit = readCount(query, "limit", PAGE_SIZE, LARGEST_PAGE);
  const status = query.get("status");
  const token = query.get("pagination_token");
  if (range.to - range.from > longestRangeMs(store, range.from)) throw badRequest("The range is over one month.");
  if (status && status !== "paid" && status !== "cancelled") throw badRequest("status must be paid or cancelled.");

  const payments = (query.get("last4") ?? CARD_LAST4) === CARD_LAST4 ? store.paymentsOf(scope) : [];
  const rows = payments.filter(inTransactions).flatMap((payment) => rowsOf(store, payment));
  const all = newestFirst(rows, range).filter((row) => !status || isCancelled(store, row) === (status === "cancelled"));
  const start = token ? all.findIndex((row) => btoa(row.receiptNo) === token) : 0;
  if (start < 0) throw badRequest("pagination_token is not valid.");
  const next = all[start + limit];
  return {
    items: all.slice(start, start + limit).map((row) => transactionObject(store, row, "string")),
    meta: { limit, pagination_token: next ? btoa(next.receiptNo) : null },
  };
}

export function listTransactions(store: Store, scope: string, params: URLSearchParams): Reply {
  const query = Object.fromEntries(params);
  try {
    return envelope(2, 200, { query, ...transactionPage(store, scope, params) });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return envelope(2, 400, { query, items: null }, { code: "payclip.bad.request", text: error.message });
  }
}
