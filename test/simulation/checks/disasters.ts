/** What must hold even when work went on in a damaged ledger, or an owner accepted one that the journal did not know. */
import { HELD } from "../record/record.ts";
import type { Sale, Shop } from "../shops.ts";
import type { Checker, Step } from "./checker.ts";
import { countClaim } from "./sends.ts";

export interface Disaster {
  kind: "damage" | "unknown head";
  reconciledTick?: number;
}

const all = ({ world }: Checker, sql: string, ...values) => world.database.all(sql, ...values);
const isPaused = (checker: Checker, { id }: Shop) =>
  all(checker, "select paused_by from workspaces where id = ?", id)[0].paused_by !== null;
const unreviewedIn = (checker: Checker, { id }: Shop) =>
  all(checker, "select * from set_aside_entries where workspace_id = ? and reviewed_at is null", id);

/** Every send is still held to its claim, its terms and its key, by `beforeSend`. */
export function checkStepInDisaster(checker: Checker, step: Step) {
  const { event, request } = step;
  const { record, disaster } = checker;
  const policy = record.policyOf(request.shop);
  if (event.type === "requested") {
    const { keys } = request.shop.asks.get(request.requestKey) ?? {};
    checker.expect(!keys?.every((key) => policy.revoked[key]), "P10: a request was taken from a revoked key");
  }
  if (event.type !== "sent" && event.type !== "replayed") return;

  countClaim(checker, step);
  // A request for `full` that is taken as new may come to another amount.
  if (request.shop.asks.get(request.requestKey)?.input.full)
    record.wire.sendsOf(request.id).amount = all(
      checker,
      "select * from refunds where id = ?",
      request.id,
    )[0].amount_minor;
  checker.expect(
    unreviewedIn(checker, request.shop).length === 0,
    "a claim came before an owner saw what was set aside",
  );
  if (event.type === "replayed") return;
  checker.expect(!policy.disabled[request.agent], "a disabled agent's request was sent");
  checker.expect(request.approval, "P3: sent without an approval");
  if (disaster.reconciledTick)
    checker.expect(request.approval?.tick > disaster.reconciledTick, "P3: sent on an approval from an unknown ledger");
}

/** Right after one tick of the cron, before any owner has resumed. */
export function checkReplayEnded(checker: Checker) {
  checker.restores.checkOpen();
  for (const shop of checker.world.shops) {
    const setAside = unreviewedIn(checker, shop);
    if (setAside.length > 0) checker.count("set aside");
    if (setAside.length > 0 || checker.record.policyOf(shop).isPaused)
      checker.expect(isPaused(checker, shop), "P10: a workspace was not paused after a replay");
    checker.restores.checkShop(shop, { hasSettled: false });
  }
}

export function checkShown(checker: Checker, shop: Shop, { entries }) {
  const isShown = ({ id }) => entries.some((entry) => entry.id === id);
  checker.expect(unreviewedIn(checker, shop).every(isShown), "an owner was not shown what was set aside");
}

export function checkReconciled(checker: Checker) {
  checker.count("reconciled");
  for (const shop of checker.world.shops) checker.expect(isPaused(checker, shop), "reconciling did not pause sending");
}

export function checkEndingOfDisaster(checker: Checker) {
  checker.restores.checkOpen();
  for (const shop of checker.world.shops) {
    for (const sale of shop.sales) checkSale(checker, sale);
    checkUsage(checker, shop);
    checker.restores.checkShop(shop);
    checker.expect(unreviewedIn(checker, shop).length === 0, "what was set aside outlasted Resume");
  }
}

/** An attempt that the provider did not run tells a row nothing of a later one. */
function knowsOfSend({ record }: Checker, row) {
  const { attempt, firstSentAt, replayBarred } = JSON.parse(row.sending);
  const mayHaveRun = firstSentAt !== null || replayBarred || row.provider_refund_id !== null;
  return attempt > 0 && (mayHaveRun || attempt >= record.wire.sendsOf(row.id).claims);
}

function checkSale(checker: Checker, sale: Sale) {
  const { record, world, disaster } = checker;
  const { provider } = sale.shop;
  const made = provider.refundsOf(world, sale.id);
  for (const { id, wasResolved } of record.requestsOn(sale)) {
    const own = made.filter(({ ours }) => ours === id);
    checker.expect(own.length <= 1, "P2: one request made two refunds");
    const [truth] = own;
    const [row] = all(checker, "select * from refunds where id = ?", id);
    // A ledger that was reconciled knows of a lost send only if someone tries to send it again.
    const mayBeForgotten = disaster.kind === "unknown head" && !(row && knowsOfSend(checker, row));
    if (mayBeForgotten) continue;
    if (!row) return checker.fail("P10: a request was lost");

    const { status } = row;
    checker.expect(status !== "submitting", "P7: stuck in submitting");
    if (HELD.includes(status)) checker.expect(row.due_at !== null, `P7: stuck in ${status}`);
    if (!truth) {
      checker.expect(status !== "succeeded" || wasResolved, "P5: succeeded with no refund and no person's word");
      continue;
    }
    // A forgotten key can be taken as new, for another amount. What was sent then settles nothing, and a person must.
    if (disaster.kind === "unknown head" && row.amount_minor !== truth.amount) {
      checker.expect(status === "outcome_unknown" || wasResolved, `P5: ${status} on a refund of another amount`);
      continue;
    }
    const mayDiffer =
      !provider.showsEverything &&
      (status === "outcome_unknown" || wasResolved || (status === "succeeded" && truth.sharesPaymentId));
    checker.expect(status === truth.state || mayDiffer, `P6: the provider says ${truth.state} of ${id}, not ${status}`);
    checker.expect(row.amount_minor === truth.amount, "P4: the provider refunded another amount");
    if (all(checker, "select 1 from set_aside_entries where refund_id = ?", id).length > 0)
      checker.count("sent, set aside and settled");
  }
}

/** The totals that limits are summed from, against the refunds themselves. */
function checkUsage(checker: Checker, shop: Shop) {
  const differences = new Map<string, number>();
  const add = (amount: number, ...key: string[]) =>
    differences.set(key.join(" "), (differences.get(key.join(" ")) ?? 0) + amount);

  for (const row of all(checker, "select * from refunds where workspace_id = ?", shop.id)) {
    const { currency, agent_id: agent, amount_minor: amount, status } = row;
    if (HELD.includes(status)) add(amount, "held", currency, agent, "all");
    if (status === "awaiting_approval") add(1, "open", currency, agent, "all");
    if (status === "succeeded") for (const day of ["all", row.settled_day]) add(amount, "spent", currency, agent, day);
  }
  for (const row of all(checker, "select * from usage where workspace_id = ?", shop.id)) {
    const totals = { held: row.held_minor, open: row.open_requests, spent: row.spent_minor };
    for (const [name, total] of Object.entries(totals)) add(-total, name, row.currency, row.agent_id, row.day);
  }
  for (const [key, difference] of differences) checker.expect(difference === 0, `P4: the total is wrong for ${key}`);
}
