/** P14: a cancellation or a credit note takes effect at most once, only as approved, and moves no money. */
import type { Request } from "../record/record.ts";
import type { Sale } from "../shops.ts";
import type { Checker, Step } from "./checker.ts";

export const isFollowUpWrite = (url: string, { method }): boolean =>
  method !== "GET" && /\/v1\/(subscriptions|credit_notes)\b/.test(url);

interface Tries {
  claims: number;
  writes: number;
  /** Every choice that the owner had in force at a claim. */
  settings: Set<string>;
  hadSucceeded?: boolean;
}

export class FollowUpChecks {
  readonly #checker: Checker;
  #tries = new Map<string, Tries>();
  /** The requests whose refunds succeeded while credit notes were on. */
  #owedNotes = new Set<string>();
  /** For each request, how many of its calls to cancel took effect. */
  #cancellations = new Map<string, number>();
  /** Subscriptions that their customers changed in the portal. */
  readonly changedOutside = new Set<string>();

  constructor(checker: Checker) {
    this.#checker = checker;
  }

  get #stripe() {
    return this.#checker.world.stripe.followUps;
  }

  #triesOf(id: string): Tries {
    if (!this.#tries.has(id)) this.#tries.set(id, { claims: 0, writes: 0, settings: new Set() });
    return this.#tries.get(id);
  }

  #requests(): Request[] {
    return this.#checker.world.shops.flatMap(this.#checker.record.requestsIn);
  }

  #askedToCancel = (subscriptionId: string) =>
    this.#requests().filter(({ sale, cancels }) => cancels && sale.subscriptionId === subscriptionId);

  #refundOf = ({ id, shop, sale }: Request) =>
    shop.provider.refundsOf(this.#checker.world, sale.id).find(({ ours }) => ours === id);

  checkStep({ event, request, after }: Step) {
    const checker = this.#checker;
    const { isPaused, cancellation, creditNotes } = checker.record.policyOf(request.shop);
    if (request.cancels && event.type === "sent")
      checker.expect(!after.wasSentByRule, "P14: a rule approved a cancellation");
    const hasJustSucceeded = after.status === "succeeded" && request.status !== "succeeded";
    if (hasJustSucceeded && request.sale.invoiceId && creditNotes !== "off") this.#owedNotes.add(request.id);
    if (event.type !== "follow_up_tried") return;
    checker.expect(!isPaused, "P14: a follow-up was tried while the workspace was paused");
    const tries = this.#triesOf(request.id);
    tries.claims++;
    tries.settings.add(`cancellation ${cancellation}`).add(`credit notes ${creditNotes}`);
    tries.hadSucceeded ||= event.status === "succeeded";
  }

  /** At the moment that it leaves for the provider. */
  beforeWrite(url: string, { method, body, headers }) {
    const checker = this.#checker;
    const form = new URLSearchParams(body);
    if (url.includes("/credit_notes")) return this.#beforeCreditNote(form);
    const [subscriptionId] = /sub_\w+/.exec(url);
    const when = method === "DELETE" ? "now" : "at_period_end";
    const key = new Headers(headers).get("Idempotency-Key");
    const isBehindIt = (request: Request) =>
      request.cancels === when &&
      (when === "now" || key?.includes(request.id)) &&
      this.#triesOf(request.id).settings.has("cancellation on") &&
      (this.#refundOf(request) || request.wasResolved);
    checker.expect(this.#askedToCancel(subscriptionId).some(isBehindIt), "P14: a cancellation that no refund allowed");
    checker.expect(
      !this.#stripe.subscription(subscriptionId).hasSchedule,
      "P14: a schedule's subscription was canceled",
    );
  }

  #beforeCreditNote(form: URLSearchParams) {
    const checker = this.#checker;
    const request = checker.record.request(form.get("metadata[refundgate_id]"));
    const refund = request && this.#refundOf(request);
    if (!refund) return checker.fail("P14: a credit note for no refund");
    const tries = this.#triesOf(request.id);
    const sent = ["invoice", "refunds[0][refund]", "amount"].map((name) => form.get(name));
    checker.expect(
      `${sent}` === `${[request.sale.invoiceId, refund.id, refund.amount]}`,
      "P14: a credit note on other terms",
    );
    checker.expect(++tries.writes <= tries.claims, "P14: two credit notes were sent on one claim");
    checker.expect(tries.hadSucceeded, "P14: a credit note before its refund succeeded");
    const choice = form.get("email_type") === "none" ? "silent" : "emailed";
    checker.expect(tries.settings.has(`credit notes ${choice}`), "P14: a credit note that the owner did not choose");
  }

  /** Runs the write at the provider, and notes whether it ended a subscription with its period. */
  async watchWrite(url: string, { headers }, write: () => Promise<Response>) {
    const [subscriptionId] = /sub_\w+/.exec(url) ?? [];
    const [refundId] = /rf_\w+/.exec(new Headers(headers).get("Idempotency-Key")) ?? [];
    const count = () => (subscriptionId && this.#stripe.subscription(subscriptionId).cancellations) || 0;
    const before = count();
    try {
      return await write();
    } finally {
      if (refundId) this.#cancellations.set(refundId, (this.#cancellations.get(refundId) ?? 0) + count() - before);
    }
  }

  atEnd() {
    const checker = this.#checker;
    checker.expect(this.#stripe.moneyMoved().length === 0, "P14: a follow-up moved money");
    for (const times of this.#cancellations.values()) checker.expect(times <= 1, "P14: a request canceled twice");
    for (const shop of checker.world.shops) {
      for (const sale of shop.sales.filter(({ invoiceId }) => invoiceId)) this.#checkOnce(sale);
      const approvedInBulk = shop.bulks.flatMap(({ verb, sights }) => (verb === "approve" ? [...sights.keys()] : []));
      checker.expect(!approvedInBulk.some((id) => checker.record.request(id)?.cancels), "P14: a cancellation in bulk");
    }
    if (!checker.disaster) for (const request of this.#requests()) this.#checkTold(request);
  }

  #checkOnce({ invoiceId, subscriptionId }: Sale) {
    const checker = this.#checker;
    const linked = this.#stripe.creditNotesOf(invoiceId).map(({ refund }) => refund?.id);
    checker.expect(new Set(linked).size === linked.length, "P14: one refund has two credit notes");
    const { cancellations = 0 } = this.#stripe.subscription(subscriptionId);
    const allowed = this.#askedToCancel(subscriptionId).filter(({ id }) => this.#triesOf(id).claims > 0);
    checker.expect(cancellations <= allowed.length, "P14: more cancellations than requests for one");
  }

  /** What the ledger says of a request's follow-ups, against what the provider holds. */
  #checkTold(request: Request) {
    const checker = this.#checker;
    const { id, sale, status, cancels } = request;
    const [row] = checker.world.database.all("select * from refunds where id = ?", id);
    const stored = JSON.parse(row?.follow_ups ?? "null") ?? [];
    const [cancellation, note] = ["cancel_subscription", "credit_note"].map((name) =>
      stored.find(({ type }) => type === name),
    );
    checker.expect(Boolean(cancels) === Boolean(cancellation), "P14: a cancellation was dropped or invented");
    checker.expect(note || !this.#owedNotes.has(id), "P14: a credit note was forgotten");
    for (const followUp of stored) {
      checker.count(`${followUp.type} ${followUp.status}`);
      if (followUp.status === "done" && this.#triesOf(id).claims > stored.length)
        checker.count("follow-up done on a later try");
      checker.expect(followUp.status !== "waiting" || status !== "succeeded", "P14: a follow-up never ended");
      checker.expect(followUp.status !== "failed" || row.attention, "P14: a follow-up failed, and nobody was told");
    }
    const isDenied = (followUp) =>
      !["done", "waiting"].includes(followUp?.status) && followUp?.reason !== "unconfirmed";

    const notes = sale.invoiceId ? this.#stripe.creditNotesOf(sale.invoiceId) : [];
    const issued = notes.find(({ metadata }) => metadata?.refundgate_id === id);
    if (note?.status === "done")
      checker.expect(issued?.id === note.creditNote.id, "P14: a credit note is not at the provider");
    checker.expect(!issued || !isDenied(note), "P14: the ledger denies a credit note that was issued");

    if (!cancellation || this.changedOutside.has(sale.subscriptionId)) return;
    const truth = this.#stripe.subscription(sale.subscriptionId);
    const hasEnded = truth.status === "canceled" || truth.cancelAt <= checker.world.now / 1000;
    const isStopped = hasEnded || (cancels === "at_period_end" && truth.cancelsAtPeriodEnd);
    checker.expect(cancellation.status !== "done" || isStopped, "P14: a subscription said to be canceled goes on");
    if (isDenied(cancellation) && this.#askedToCancel(sale.subscriptionId).length === 1)
      checker.expect(!truth.cancellations, "P14: the ledger denies a cancellation that took effect");
  }
}
