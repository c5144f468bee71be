/** What the providers' answers really showed, and what was really sent to them. */
import type { Shown } from "../providers.ts";
import type { Sale } from "../shops.ts";

export interface Snapshot extends Shown {
  /** When the provider answered, in the record's order. */
  tick: number;
}

export interface Sends {
  claims: number;
  sends: number;
  /** Sends that no answer has shown to have made nothing. */
  inDoubt: number;
  sale?: Sale;
  amount?: number;
  claimedAt?: number;
  firstSentAt?: number;
  wasDeferred?: boolean;
  sawSavedRefusal?: boolean;
  /** When the latest answer came, if it was a refusal that a lookup must confirm. */
  unsureTick?: number;
}

export class Wire {
  #snapshots: Snapshot[] = [];
  #sends = new Map<string, Sends>();

  saw(shown: Shown[], tick: number) {
    this.#snapshots.push(...shown.map((each) => ({ ...each, tick })));
  }

  snapshotsOf(sale: Sale, { after = 0, before = Number.POSITIVE_INFINITY }) {
    return this.#snapshots.filter(({ name, tick }) => tick > after && tick < before && sale.names.includes(name));
  }

  /** A terminal's receipt shows no refunds, but Clip's list of payments may since have shown its total. */
  hasShownRefunds(sale: Sale): boolean {
    return sale.showsRefunds || this.snapshotsOf(sale, {}).some(({ refundedMinor }) => refundedMinor !== null);
  }

  sendsOf(refundId: string): Sends {
    if (!this.#sends.has(refundId)) this.#sends.set(refundId, { claims: 0, sends: 0, inDoubt: 0 });
    return this.#sends.get(refundId);
  }

  /** What a reading proves was refunded elsewhere. A bare total proves only what our own claims cannot explain. */
  outsideMinor(sale: Sale, { outside, refundedMinor }: Snapshot) {
    const claimed = [...this.#sends.values()].filter((sends) => sends.sale === sale);
    return Math.max(sum(outside), (refundedMinor ?? 0) - sum(claimed));
  }
}

export const sum = (items: { amount?: number }[]) => items.reduce((total, { amount }) => total + amount, 0);
