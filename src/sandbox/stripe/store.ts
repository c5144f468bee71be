import type { StripeFault } from "./faults.ts";
import {
  type BillingList,
  type BillingRecords,
  type EventRecord,
  type JournalEntry,
  moneyCameBack,
  type PaymentRecord,
  type RefundOrder,
  type RefundRecord,
  type SavedResult,
  type Scope,
  scopeName,
  type TimedChange,
} from "./records.ts";
import { noSuch } from "./replies.ts";
import { type Position, Timeline } from "./timeline.ts";
import { UNCONFIRMED, type Unconfirmed } from "./unconfirmed.ts";

export type StoreOptions = {
  /** Milliseconds. */
  now?: () => number;
  /** Ids come from this. */
  random?: () => number;
  /** Receives each state change. Entries survive JSON. */
  journal?: (entry: JournalEntry) => void;
  restore?: Iterable<JournalEntry>;
};

/** How many milliseconds a new refund or dispute takes to show in each place, to within a second. */
export type Lags = { refundList: number; amountRefunded: number; disputeList: number };

const heldBy = (refund?: RefundRecord): number =>
  refund && !refund.isRelease && !moneyCameBack(refund.status) ? refund.amount : 0;

/** All lasting state. It changes only through journal entries, so replaying them restores it exactly. */
export class Store {
  readonly now: () => number;
  /** A switch, so not in the journal. */
  readonly lags: Lags = { refundList: 0, amountRefunded: 0, disputeList: 0 };
  readonly unconfirmed: Unconfirmed = { ...UNCONFIRMED };
  /** By PaymentIntent id and by Charge id. */
  readonly payments = new Map<string, PaymentRecord>();
  readonly refunds = new Map<string, RefundRecord>();
  readonly events = new Map<string, EventRecord>();
  readonly results = new Map<string, SavedResult>();
  readonly faults = new Map<string, StripeFault[]>();
  readonly approvals = new Map<string, RefundOrder[]>();
  readonly positions = new Map<string, Position>();
  /** Soonest first. */
  readonly timers: TimedChange[] = [];
  readonly #billing = new Map<string, BillingRecords[BillingList]>();
  readonly #timelines = new Map<string, Timeline>();
  readonly #refunded = new Map<string, number>();
  readonly #random: () => number;
  readonly #journal: StoreOptions["journal"];
  #changes = 0;

  constructor(options: StoreOptions) {
    this.now = options.now ?? (() => Date.now());
    this.#random = options.random ?? Math.random;
    this.#journal = options.journal;
    for (const entry of options.restore ?? []) this.#apply(entry);
  }

  commit(entry: JournalEntry): void {
    this.#journal?.(entry);
    this.#apply(entry);
  }

  seconds(): number {
    return Math.floor(this.now() / 1000);
  }

  /** The change count keeps ids unique even when a seeded `random` starts over after a restore. */
  newId(prefix: string): string {
    const sixDigits = (value: number): string => Math.floor(value).toString(36).padStart(6, "0");
    return `${prefix}_${sixDigits(this.#random() * 2 ** 30)}${sixDigits(this.#random() * 2 ** 30)}${sixDigits(this.#changes)}`;
  }

  payment(id: string): PaymentRecord {
    const payment = this.payments.get(id);
    if (!payment) throw noSuch("payment", id);
    return payment;
  }

  refund(id: string): RefundRecord {
    const refund = this.refunds.get(id);
    if (!refund) throw noSuch("refund", id);
    return refund;
  }

  /** With a scope, another account's record is not found. */
  billing<List extends BillingList>(list: List, id: string, scope?: Scope, param?: string): BillingRecords[List] {
    const record = this.#billing.get(`${list}/${id}`);
    if (!record || (scope && scopeName(scope) !== scopeName(record.scope))) throw noSuch("object", id, param);
    return record as BillingRecords[List];
  }

  /** In every account. */
  allBilling<List extends BillingList>(list: List): BillingRecords[List][] {
    return [...this.#billing].flatMap(([key, record]) =>
      key.startsWith(`${list}/`) ? [record as BillingRecords[List]] : [],
    );
  }

  putBilling<List extends BillingList>(list: List, record: BillingRecords[List]): BillingRecords[List] {
    this.commit({ kind: "billing", list, record });
    return record;
  }

  /** The records of a list that name this customer, invoice or PaymentIntent. */
  timelineNaming(id: string, list: BillingList): Timeline | undefined {
    return this.#timelines.get(`${id}/${list}`);
  }

  amountRefunded(payment: PaymentRecord): number {
    return this.#refunded.get(payment.id) ?? 0;
  }

  /** The last second whose objects have reached that place. */
  shownUntil(place: keyof Lags): number {
    return this.lags[place] > 0 ? Math.floor((this.now() - this.lags[place]) / 1000) : Infinity;
  }

  shownAmountRefunded(payment: PaymentRecord): number {
    const until = this.shownUntil("amountRefunded");
    if (until === Infinity) return this.amountRefunded(payment);
    const refunds = (this.refundTimeline(payment)?.ids() ?? []).map((id) => this.refund(id));
    return refunds.reduce((sum, refund) => sum + (refund.created <= until ? heldBy(refund) : 0), 0);
  }

  timeline(scope: Scope, list: "charges" | "refunds" | BillingList | EventRecord["type"]): Timeline | undefined {
    return this.#timelines.get(`${scopeName(scope)}/${list}`);
  }

  refundTimeline(payment: PaymentRecord): Timeline | undefined {
    return this.#timelines.get(payment.id);
  }

  #apply(entry: JournalEntry): void {
    this.#changes++;
    switch (entry.kind) {
      case "payment":
        this.#putPayment(entry.payment);
        break;
      case "billing":
        this.#putBilling(entry.list, entry.record);
        break;
      case "refund":
        this.#putRefund(entry.refund);
        break;
      case "event": {
        const { id, created, payment, type } = entry.event;
        this.events.set(id, entry.event);
        this.#index(id, created, [`${scopeName(payment.scope)}/${type}`]);
        break;
      }
      case "result":
        this.results.set(entry.slot, entry.result);
        break;
      case "faults":
        this.faults.set(entry.paymentId, entry.faults);
        break;
      case "approvals":
        this.approvals.set(entry.paymentId, entry.orders);
        break;
      case "timer": {
        const earlier = this.timers.findLastIndex((timer) => timer.dueAt <= entry.timer.dueAt);
        this.timers.splice(earlier + 1, 0, entry.timer);
        break;
      }
      case "timer_done": {
        const index = this.timers.findIndex((timer) => timer.id === entry.id);
        if (index >= 0) this.timers.splice(index, 1);
      }
    }
  }

  #putPayment(payment: PaymentRecord): void {
    // A journal from before Customers were records of their own holds them only here.
    const { customer, scope, created } = payment;
    if (customer && !this.#billing.has(`customers/${customer.id}`))
      this.#putBilling("customers", { ...customer, scope, created });
    if (!this.payments.has(payment.id)) {
      this.#index(payment.chargeId, payment.created, [`${scopeName(payment.scope)}/charges`]);
    }
    this.payments.set(payment.id, payment).set(payment.chargeId, payment);
  }

  #putBilling(list: BillingList, record: BillingRecords[BillingList]): void {
    const key = `${list}/${record.id}`;
    if (!this.#billing.has(key)) {
      const named = [
        scopeName(record.scope),
        "customerId" in record && record.customerId,
        "invoiceId" in record && record.invoiceId,
        "paymentId" in record && record.paymentId,
      ];
      this.#index(
        record.id,
        record.created,
        named.flatMap((id) => (id ? `${id}/${list}` : [])),
      );
    }
    this.#billing.set(key, record);
  }

  #putRefund(refund: RefundRecord): void {
    const payment = this.payment(refund.paymentId);
    const previous = this.refunds.get(refund.id);
    if (!previous) this.#index(refund.id, refund.created, [`${scopeName(payment.scope)}/refunds`, payment.id]);
    this.refunds.set(refund.id, refund);
    this.#refunded.set(payment.id, this.amountRefunded(payment) + heldBy(refund) - heldBy(previous));
  }

  #index(id: string, created: number, timelineNames: string[]): void {
    const position = { id, created, order: this.#changes };
    this.positions.set(id, position);
    for (const name of timelineNames) {
      const timeline = this.#timelines.get(name) ?? new Timeline();
      timeline.add(position);
      this.#timelines.set(name, timeline);
    }
  }
}
