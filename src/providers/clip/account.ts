import { toDecimal } from "../../core/money/money.ts";
import type { Payment, PaymentSnapshot, ProviderRefund } from "../../core/payment/payment.ts";
import type { SendResult } from "../../core/refund/machine/types.ts";
import type { Refund } from "../../core/refund/refund.ts";
import { DAY_MS, isoTime } from "../../core/time/calendar.ts";
import { type Listed, type ListRange, type Provider, ProviderProblem } from "../provider.ts";
import type { ClipHttp } from "./http.ts";
import { TRANSACTION_ID } from "./ids.ts";
import { resultOf } from "./send-result.ts";
import * as shapes from "./shapes.ts";

/** Clip lists at most a calendar month at a time, which can be 28 days. */
const WINDOW_MS = 27 * DAY_MS;
/** Clip serves nothing older. */
const HISTORY_MS = 365 * DAY_MS;
const PAGE_SIZE = 100;

/** Each window of time is read from the Transactions API, then from the Checkout API, which knows more. */
interface Place {
  from: number;
  api: "transactions" | "checkout";
  page: string | null;
}

type Page = { items: PaymentSnapshot[]; page: string | null };

export class ClipAccount implements Provider {
  readonly #http: ClipHttp;
  /** Clip's sandbox has no Transactions API, and a live account may have no Checkout API. */
  readonly #isLive: boolean;
  readonly #now: () => number;

  constructor(http: ClipHttp, isLive: boolean, now: () => number) {
    this.#http = http;
    this.#isLive = isLive;
    this.#now = now;
  }

  /** Clip cannot say whose credential this is, only that it works. */
  async verifyAccount(): Promise<void> {
    if (!this.#isLive) {
      await this.#checkoutPage(this.#span(this.#now() - DAY_MS, this.#now()), null);
      return;
    }
    const path = "/payments/receipt-no/00000000";
    if (shapes.receiptShape.safeParse((await this.#http.call("transactions", path))?.body).success) return;
    await this.#http.read("transactions", path, shapes.receiptShape);
    throw new ProviderProblem({ code: "key_unproven", provider: "Clip" });
  }

  async readPayment(id: string): Promise<PaymentSnapshot | null> {
    if (TRANSACTION_ID.test(id)) {
      const payment = await this.#http
        .read("checkout", `/payments/${id.toLowerCase()}`, shapes.checkoutShape)
        .catch(this.#noCheckout);
      return payment && shapes.fromCheckout(payment, this.#now());
    }
    if (!this.#isLive) return null;
    const found = await this.#http.read(
      "transactions",
      `/payments/receipt-no/${encodeURIComponent(id)}`,
      shapes.receiptShape,
    );
    return found?.item ? shapes.fromTransaction(found.item) : null;
  }

  async listPayments({ from, to, cursor }: ListRange): Promise<Listed<PaymentSnapshot>> {
    const firstApi = this.#isLive ? "transactions" : "checkout";
    let place: Place = cursor === null ? { from, api: firstApi, page: null } : JSON.parse(cursor);
    // A day inside the limit, so that the window is still served when its last page is read.
    const oldest = this.#now() - HISTORY_MS;
    if (place.from < oldest) place = { from: oldest + DAY_MS, api: firstApi, page: null };
    if (place.from > to) return { items: [], cursor: null };
    const windowEnd = Math.min(to, place.from + WINDOW_MS);
    const span = this.#span(place.from, windowEnd);
    const { items, page } = await (place.api === "checkout"
      ? this.#checkoutPage(span, place.page)
      : this.#transactionPage(span, place.page));

    let next: Place | null = null;
    if (page !== null) next = { ...place, page };
    else if (place.api === "transactions") next = { ...place, api: "checkout", page: null };
    else if (windowEnd < to) next = { from: windowEnd, api: firstApi, page: null };
    return { items, cursor: next && JSON.stringify(next) };
  }

  async send(refund: Refund, { chargeId }: Pick<Payment, "chargeId">): Promise<SendResult> {
    const body = {
      amount: Number(toDecimal(refund.amountMinor, refund.currency)),
      // The only place for our id, where a person can see it in Clip's dashboard.
      reason: `Refundgate ${refund.id}`,
      reference: { type: TRANSACTION_ID.test(chargeId) ? "transaction" : "receipt", id: chargeId },
    };
    return resultOf(await this.#http.call("refunds", "/refunds", { body, key: refund.id }), refund.amountMinor);
  }

  /** Refunds made on the payment's first day may share one id, so the answer may be about another of them. */
  async lookUp(refund: Pick<Refund, "id" | "amountMinor">, providerRefundId: string): Promise<ProviderRefund | null> {
    const found = await this.#http.read(
      "refunds",
      `/refunds/${encodeURIComponent(providerRefundId)}`,
      shapes.refundShape,
    );
    const isOurs = found?.amount === refund.amountMinor && (found.reason ?? refund.id).includes(refund.id);
    return isOurs ? shapes.toProviderRefund(found) : null;
  }

  #span(from: number, to: number): Record<string, string> {
    return { from: isoTime(from), to: isoTime(to) };
  }

  /** A revoked credential is refused just as an account without Checkout is. The other API tells them apart. */
  readonly #noCheckout = async (problem: ProviderProblem): Promise<null> => {
    if (!this.#isLive || !problem.needsPerson) throw problem;
    await this.verifyAccount();
    return null;
  };

  async #transactionPage(span: Record<string, string>, token: string | null): Promise<Page> {
    const query = new URLSearchParams({ ...span, limit: String(PAGE_SIZE), ...(token && { pagination_token: token }) });
    const list = await this.#http.read("transactions", `/payments?${query}`, shapes.transactionListShape);
    const items = list?.items.map(shapes.fromTransaction) ?? [];
    return { items, page: (items.length > 0 && list?.meta?.pagination_token) || null };
  }

  /** Clip does not say whether pages count from 0 or from 1. This works for both, at worst with one empty page. */
  async #checkoutPage(span: Record<string, string>, page: string | null): Promise<Page> {
    const query = new URLSearchParams({ ...span, size: String(PAGE_SIZE), ...(page && { page }) });
    const list = await this.#http
      .read("checkout", `/payments?${query}`, shapes.checkoutListShape)
      .catch(this.#noCheckout);
    if (!list || list.results.length === 0) return { items: [], page: null };
    const { number, total } = list.pages;
    if (page !== null && number !== Number(page)) throw new ProviderProblem({ code: "wrong_page", provider: "Clip" });
    return {
      items: list.results.map((each) => shapes.fromCheckout(each, this.#now())),
      page: number < total ? String(number + 1) : null,
    };
  }
}
