/** Once faults have stopped and enough time has passed: the ledger against the providers' money and the record. */
import { HELD, type Request } from "../record/record.ts";
import { sum } from "../record/wire.ts";
import type { Sale, Shop } from "../shops.ts";
import type { Checker } from "./checker.ts";

export function checkEnding(checker: Checker) {
  const { database, shops } = checker.world;
  for (const shop of shops) {
    for (const sale of shop.sales) checkSale(checker, sale);
    checkBooks(checker, shop);
    checkNotifications(checker, shop);
  }
  checker.restores.atEnd();
  checker.expect(checker.takeNewEvents().length === 0, "P10: a step went round the journal");
  const gaps = database.all("select 1 from events group by payment_id having count(*) <> max(sequence)");
  checker.expect(gaps.length === 0, "P8: a payment's history has a gap");
}

function checkSale(checker: Checker, sale: Sale) {
  const { record, world } = checker;
  const { provider } = sale.shop;
  const made = provider.refundsOf(world, sale.id);
  const requests = record.requestsOn(sale);
  for (const request of requests) {
    const [row] = world.database.all("select * from refunds where id = ?", request.id);
    if (!row) return checker.fail("P10: a request was lost");
    checker.expect(row.status === request.status, "P8: a status changed without a step");
    const replacement = record.replacementOf(request);
    checker.expect(row.replaced_by === (replacement?.id ?? null), "a request does not name what replaced it");
    checker.expect(!replacement || request.status === "rejected", "P2: a replaced request came back to life");
    checkMoney(checker, request, made);
    checkWaiting(checker, request, row);
    checkContradiction(checker, request, made, row);
  }
  for (const { ours } of made)
    checker.expect(!ours || requests.some(({ id }) => id === ours), "P6: a refund at the provider has no row");
}

function checkMoney(checker: Checker, { id, shop, status, amount, wasResolved }: Request, made) {
  const own = made.filter(({ ours }) => ours === id);
  checker.expect(own.length <= 1, "P2: one request made two refunds");
  const [truth] = own;
  if (!truth)
    return checker.expect(status !== "succeeded" || wasResolved, "P5: succeeded with no refund and no person's word");
  // Where refunds cannot be listed, a lost answer leaves only doubt or a person's word, and a shared id hides later changes.
  const mayDiffer =
    !shop.provider.showsEverything &&
    (status === "outcome_unknown" || wasResolved || (status === "succeeded" && truth.sharesPaymentId));
  checker.expect(
    status === truth.state || mayDiffer,
    `P6: the provider says ${truth.state}, the ledger says ${status}`,
  );
  checker.expect(amount === truth.amount, "P3: the provider refunded another amount");
}

/** Even where only a total can show it, "not refunded" must not stand unflagged against the payment's only refund. */
function checkContradiction(checker: Checker, { id, sale, status }: Request, made, row) {
  const wasPaid = made.length === 1 && made[0].ours === id && made[0].state === "succeeded";
  const isAlone = checker.record
    .requestsOn(sale)
    .every((other) => other.id === id || !checker.record.wire.sendsOf(other.id).claims);
  if (status === "failed" && wasPaid && isAlone && sale.showsRefunds)
    checker.expect(row.attention !== null, "P6: the provider's total contradicts a person, and nobody was told");
}

function checkWaiting(checker: Checker, request: Request, row) {
  const { now } = checker.world;
  const isBlocked = checker.record.siblingsOf(request).some(({ status }) => status === "outcome_unknown");
  const waitsForSomeone = {
    submitting: false,
    approved: isBlocked && row.waiting_on !== null,
    awaiting_approval: request.expiresAt > now,
    pending: row.provider_refund_id !== null || JSON.parse(row.sending).deferredUntil > now,
    outcome_unknown: /needs_resolution|replay_could_pay_twice/.test(row.waiting_on),
  }[row.status];
  if (waitsForSomeone !== undefined)
    checker.expect(waitsForSomeone && row.due_at !== null, `P7: stuck in ${row.status}`);
}

/** The running totals that limits are summed from, for each currency, agent and local day. */
function checkBooks(checker: Checker, shop: Shop) {
  const { database } = checker.world;
  const requests = checker.record.requestsIn(shop);
  const differences = new Map<string, number>();
  const add = (amount: number, ...key: string[]) =>
    differences.set(key.join(" "), (differences.get(key.join(" ")) ?? 0) + amount);

  for (const { currency, agent, amount, status, settledDay } of requests) {
    if (HELD.includes(status)) add(amount, "held", currency, agent, "all");
    if (status === "awaiting_approval") add(1, "open", currency, agent, "all");
    if (settledDay) for (const day of ["all", settledDay]) add(amount, "spent", currency, agent, day);
  }
  for (const row of database.all("select * from usage where workspace_id = ?", shop.id)) {
    const totals = { held: row.held_minor, open: row.open_requests, spent: row.spent_minor };
    for (const [name, total] of Object.entries(totals)) add(-total, name, row.currency, row.agent_id, row.day);
  }
  for (const [key, difference] of differences) checker.expect(difference === 0, `P4: the total is wrong for ${key}`);

  const [{ moved }] = database.all("select total(moved_minor) as moved from events where workspace_id = ?", shop.id);
  checker.expect(moved === sum(requests.filter(({ settledDay }) => settledDay)), "P4: the movements do not add up");
}

function checkNotifications(checker: Checker, shop: Shop) {
  const { database, received } = checker.world;
  const told = new Set(received.map(({ body }) => JSON.parse(body).data).map(({ id, status }) => `${id} ${status}`));
  for (const { refund_id, status } of database.all("select * from events where workspace_id = ?", shop.id)) {
    const wasTold = told.has(`${refund_id} ${status}`);
    if (shop.hasChannel) checker.expect(wasTold, `the merchant's systems never heard of ${status}`);
    else checker.expect(!wasTold, "P8: a notification went to another workspace's channel");
  }
}
