import type { CreditNoteRecord, MoneyMovedRecord, Scope, SubscriptionRecord } from "./records.ts";
import { creditNotesOf } from "./signals.ts";
import type { Store } from "./store.ts";

// What a test can set and see of subscriptions and credit notes.

/** Times are in seconds. It renews 30 days after its first payment, unless `periodEnds` says otherwise. */
export type NewSubscription = Partial<
  Pick<SubscriptionRecord, "status" | "periodEnds" | "cancelAt" | "cancelsAtPeriodEnd" | "endedAt" | "hasSchedule">
>;

export function addSubscription(
  store: Store,
  first: Pick<SubscriptionRecord, "id" | "scope" | "created" | "customerId">,
  terms: NewSubscription = {},
): SubscriptionRecord {
  const periodEnds = [first.created + 30 * 86_400];
  return store.putBilling("subscriptions", { ...first, status: "active", periodEnds, ...terms });
}

export function recordMoneyMoved(store: Store, by: { id: string; scope: Scope }, kind: MoneyMovedRecord["kind"]): void {
  store.putBilling("moneyMoved", {
    id: store.newId("mov"),
    scope: by.scope,
    created: store.seconds(),
    by: by.id,
    kind,
  });
}

export class FollowUps {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  subscription(id: string): SubscriptionRecord {
    return this.#store.billing("subscriptions", id);
  }

  /** A change made in the Dashboard or the customer portal. */
  changeSubscription(id: string, change: NewSubscription): void {
    this.#store.putBilling("subscriptions", { ...this.subscription(id), ...change });
  }

  creditNotesOf(invoiceId: string): CreditNoteRecord[] {
    return creditNotesOf(this.#store, invoiceId);
  }

  /** All that cancellations and credit notes made through the API have paid, credited or billed, in any account. */
  moneyMoved(): MoneyMovedRecord[] {
    return this.#store.allBilling("moneyMoved");
  }
}
