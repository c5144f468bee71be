/**
 * Judges a history from outside: by the rows in the database, the requests on the wire and the stand-ins' money.
 * It calls none of the code that it checks.
 */
import { OWNER } from "../support/world.ts";

const HOUR_MS = 3_600_000;
const HELD = "('approved', 'submitting', 'pending', 'outcome_unknown')";

const isLive = ({ state }) => state !== "failed";

function takenFromPayment(refund, others, now) {
  const takes = ({ status, expires_at }) =>
    status === "awaiting_approval" ? expires_at > now : status === "succeeded" || HELD.includes(`'${status}'`);
  return others.filter(takes).reduce((sum, other) => sum + other.amount_minor, refund.amount_minor);
}

export class Checker {
  violations: string[] = [];
  /** How often each kind of event was committed, to show that the histories reach it. */
  reached: Record<string, number> = {};
  wasRestored = false;
  #world;
  /** What a restore does not erase: by refund id, its approval, its claims, and whether it was stopped. */
  #known = new Map();

  constructor(world) {
    this.#world = world;
  }

  fail(violation: string) {
    this.violations.push(violation);
  }

  #expect(holds, violation: string) {
    if (!holds) this.fail(violation);
  }

  #all(sql, ...values) {
    return this.#world.database.all(sql, ...values);
  }

  #atProvider(paymentId) {
    const [payment] = this.#all("select charge_id from payments where id = ?", paymentId);
    return this.#world.provider.refundsOf(this.#world, payment.charge_id);
  }

  afterBatch([first]) {
    if (!first?.sql.startsWith('insert into "events"')) return;
    const [event] = this.#all(
      "select * from events where payment_id = ? order by sequence desc limit 1",
      first.values[0],
    );
    const [refund] = this.#all("select * from refunds where id = ?", event.refund_id);
    const [payment] = this.#all("select * from payments where id = ?", event.payment_id);
    const others = this.#all("select * from refunds where payment_id = ? and id <> ?", payment.id, refund.id);
    if (!this.#known.has(refund.id)) this.#known.set(refund.id, { claims: 0, sends: 0, inDoubt: 0 });
    const known = this.#known.get(refund.id);
    this.reached[event.type] = (this.reached[event.type] ?? 0) + 1;

    const step = { event, refund, payment, others, known };
    if (event.type === "requested") this.#checkRequest(step);
    if (event.status === "approved" && (event.type === "approved" || event.type === "requested"))
      this.#checkApproval(step);
    if (event.type === "sent" || event.type === "replayed") this.#checkClaim(step);
    if (event.type === "not_run" || event.type === "refused") this.#checkCertainty(step);
    if (event.type === "not_run") known.firstSentAt = undefined;
    if (event.type === "deferred") known.deferred = true;
    if (event.type === "returned") known.approval = undefined;
    if (event.type === "resolved")
      this.#expect(event.at >= known.claimedAt + HOUR_MS || this.wasRestored, "resolved within an hour of a claim");
  }

  #checkRequest({ event, refund, payment, others }) {
    const taken = takenFromPayment(refund, others, event.at);
    this.#expect(taken <= payment.amount_minor, "P4: a request took its payment past its amount");
    this.#expect(
      !others.some(({ status }) => status === "outcome_unknown"),
      "P5: a request was taken beside an unknown outcome",
    );
  }

  /** "Nothing was refunded" may be concluded only from what came back on the wire. */
  #checkCertainty({ event, known }) {
    const isSavedResult = event.type === "refused" && known.sawSavedRefusal;
    this.#expect(known.inDoubt === 0 || isSavedResult, `P5: ${event.type} was concluded while a send was in doubt`);
  }

  #checkLimits({ event, refund }) {
    const today = new Date(event.at).toLocaleDateString("sv", { timeZone: "America/New_York" });
    const covering = this.#all(
      "select * from limits where currency = ? and coalesce(agent_id, ?2) = ?2 and coalesce(connection_id, ?3) = ?3",
      ...[refund.currency, refund.agent_id, refund.connection_id],
    );
    for (const limit of covering) {
      const [{ used }] = this.#all(
        `select total(amount_minor) as used from refunds
         where currency = ? and agent_id = coalesce(?, agent_id) and connection_id = coalesce(?, connection_id)
         and (status in ${HELD} or (status = 'succeeded' and settled_day >= ?))`,
        ...[limit.currency, limit.agent_id, limit.connection_id, limit.period === "day" ? today : ""],
      );
      this.#expect(used <= limit.amount_minor, "P4: an approval took a limit past its amount");
    }
    return covering;
  }

  #checkRules({ event, refund, payment, others }, covering) {
    const rule = JSON.parse(this.#all("select rules from workspaces")[0].rules)[refund.currency] ?? {};
    const total = takenFromPayment(refund, others, event.at);
    const votes = [...new Set(JSON.parse(refund.review).votes)];
    const members = this.#all("select * from members where role <> 'viewer'");
    const mayApprove = (email) =>
      email === OWNER ||
      members.some(
        (member) =>
          member.email === email && (member.ceilings === "{}" || total <= JSON.parse(member.ceilings)[refund.currency]),
      );
    this.#expect(votes.every(mayApprove), "P3: a vote counted from someone who may not approve it");
    this.#expect(total <= (rule.refuseAboveMinor ?? total), "P3: approved above the tier that refuses");
    this.#expect(
      votes.length >= 2 || total <= (rule.twoApproversAboveMinor ?? total),
      "P3: one person approved what needs two",
    );
    if (votes.length > 0) return;
    this.#expect(
      total <= rule.byRuleUpToMinor && covering.length > 0,
      "P3: a rule approved outside its tier, or with no limit",
    );
    this.#expect(
      payment.outside_refunds_visible && !others.some((other) => other.amount_minor === refund.amount_minor),
      "P3: a rule approved a flagged request",
    );
  }

  #checkApproval(step) {
    const { event, refund, payment, known } = step;
    this.#checkRules(step, this.#checkLimits(step));
    const shown = JSON.parse(payment.listed_refunds).map(({ id }) => id);
    const approvedOn = JSON.parse(refund.review).approval.outsideKeys;
    const unseen = this.#atProvider(payment.id).filter(
      (made) => !made.ours && !(shown.includes(made.id) && approvedOn.includes(made.id)),
    );
    known.approval = {
      at: event.at,
      charge: payment.charge_id,
      amount: refund.amount_minor,
      unseen: unseen.map(({ id }) => id),
    };
  }

  #checkClaim({ event, refund, payment, others, known }) {
    const [workspace] = this.#all("select paused_by from workspaces");
    this.#expect(workspace.paused_by === null, "a claim was made while the workspace was paused");
    known.claims++;
    known.claimedAt = event.at;
    if (event.type === "replayed") {
      this.#expect(!known.deferred || this.wasRestored, "a deferred refund was replayed");
      return;
    }
    const [agent] = this.#all("select disabled from agents where id = ?", refund.agent_id);
    this.#expect(!agent.disabled, "a disabled agent's request was sent");
    known.firstSentAt = event.at;
    known.terms = { charge: payment.charge_id, amount: refund.amount_minor };
    this.#expect(
      !others.some(({ status }) => status === "outcome_unknown"),
      "P5: a first send beside an unknown outcome",
    );
    if (this.wasRestored) return;
    const { approval } = known;
    this.#expect(
      approval?.amount === refund.amount_minor && approval.charge === payment.charge_id,
      "P3: sent without an approval of these terms",
    );
    this.#expect(event.at < approval?.at + 24 * HOUR_MS, "sent on an approval over a day old");
    const missed = this.#atProvider(payment.id).filter(
      (made) => isLive(made) && approval?.unseen.includes(made.id) && made.id !== refund.provider_refund_id,
    );
    const claimedByPerson = others.map((other) => other.provider_refund_id);
    this.#expect(
      !this.#world.provider.showsEverything || missed.every(({ id }) => claimedByPerson.includes(id)),
      "sent despite an outside refund that the approver never saw",
    );
  }

  /** At the moment that a refund request leaves for the provider. */
  beforeSend(_url, { body, headers }) {
    const id = new Headers(headers).get("Idempotency-Key");
    const { amount, charge } = this.#world.provider.termsOf(body);
    const known = this.#known.get(id);
    if (!known?.terms) return this.fail("P3: a send with no claim, or under another key");
    known.inDoubt++;
    this.#expect(
      known.sends === 0 || this.#world.provider.showsEverything,
      "P2: a second send to a provider that forgets keys",
    );
    this.#expect(++known.sends <= known.claims, "P2: two sends on one claim");
    this.#expect(amount === known.terms.amount && charge === known.terms.charge, "P3: other terms were sent");
    this.#expect(this.#world.now < known.claimedAt + 60_000, "a send began after its lease");
    this.#expect(
      this.#world.now < known.firstSentAt + 24 * HOUR_MS || this.wasRestored,
      "P2: a key was sent after the provider may have forgotten it",
    );
  }

  /** When its answer is back. */
  async afterSend({ headers }, response) {
    const known = this.#known.get(new Headers(headers).get("Idempotency-Key"));
    if (!known || !(await this.#world.provider.madeNothing(response))) return;
    known.inDoubt--;
    known.sawSavedRefusal ||= response.headers.has("Idempotent-Replayed");
  }

  /** An answer to an agent's request, against the first answer to that key. */
  afterAnswer(first, answer) {
    if (this.wasRestored || first === answer) return;
    this.#expect(
      answer.replayed && answer.id === first.id && answer.amountMinor === first.amountMinor,
      "P1: a repeat gave another request",
    );
  }

  /** Once faults have stopped and enough time has passed. */
  atTheEnd() {
    for (const { id } of this.#all("select id from payments")) {
      const made = this.#atProvider(id);
      const rows = this.#all("select * from refunds where payment_id = ?", id);
      for (const row of rows) this.#checkEnding(row, made, rows);
      for (const { ours } of made)
        this.#expect(
          !ours || rows.some((row) => row.id === ours) || (this.wasRestored && !this.#world.provider.showsEverything),
          "P6: a refund at the provider has no row",
        );
      const sequences = this.#all(
        "select count(*) as events, max(sequence) as last from events where payment_id = ?",
        id,
      )[0];
      this.#expect(sequences.events === (sequences.last ?? 0), "P8: a payment's history has a gap");
    }
    if (this.#all("select 1 from notice_targets").length > 0) this.#checkNotices();
    const [books] = this.#all(`select
      (select total(amount_minor) from refunds where status in ${HELD}) = (select total(held_minor) from usage) as held,
      (select total(amount_minor) from refunds where status = 'succeeded') = (select total(spent_minor) from usage where day = 'all') as spent,
      (select total(amount_minor) from refunds where status = 'succeeded') = (select total(moved_minor) from events) as moved,
      (select count(*) from refunds where status = 'awaiting_approval') = (select total(open_requests) from usage) as open,
      not exists (select 1 from usage where day <> 'all' group by day having total(spent_minor) <>
        (select total(amount_minor) from refunds where status = 'succeeded' and settled_day = day)) as daily`);
    for (const [total, agrees] of Object.entries(books))
      this.#expect(agrees, `P4: the ${total} total does not match the refunds`);
  }

  #checkNotices() {
    const told = new Set(
      this.#world.received.map(({ body }) => JSON.parse(body).data).map(({ id, status }) => `${id} ${status}`),
    );
    for (const { refund_id, status } of this.#all("select refund_id, status from events")) {
      this.#expect(told.has(`${refund_id} ${status}`), `the merchant's systems never heard of ${status}`);
    }
  }

  #checkEnding(row, made, rows) {
    const own = made.filter(({ ours }) => ours === row.id);
    this.#expect(own.length <= 1, "P2: one request made two refunds");
    const [truth] = own;
    if (truth) {
      // Where refunds cannot be listed, a lost answer leaves only doubt or a person's word, and a shared id hides later changes.
      const mayDiffer =
        !this.#world.provider.showsEverything &&
        (row.status === "outcome_unknown" ||
          row.resolved_by !== null ||
          (row.status === "succeeded" && truth.sharesPaymentId));
      this.#expect(
        row.status === truth.state || mayDiffer,
        `P6: the provider says ${truth.state}, the ledger says ${row.status}`,
      );
      this.#expect(row.amount_minor === truth.amount, "P3: the provider refunded another amount");
    } else {
      this.#expect(
        row.status !== "succeeded" || row.resolved_by !== null,
        "P5: succeeded with no refund and no person's word",
      );
    }
    const isBlocked = rows.some(({ status }) => status === "outcome_unknown");
    const waitsForSomeone = {
      submitting: false,
      approved: isBlocked && row.waiting_on !== null,
      awaiting_approval: row.expires_at > this.#world.now,
      pending: row.provider_refund_id !== null || JSON.parse(row.sending).deferredUntil > this.#world.now,
      outcome_unknown: /administrator/.test(row.waiting_on),
    }[row.status];
    if (waitsForSomeone !== undefined)
      this.#expect(waitsForSomeone && row.due_at !== null, `P7: stuck in ${row.status}`);
  }
}
