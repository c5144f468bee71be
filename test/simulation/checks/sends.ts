/** Claims, the requests that leave for a provider, and what may be concluded from their answers. */
import type { Checker, Step } from "./checker.ts";

const HOUR_MS = 3_600_000;

/** Gives a send the claim that `beforeSend` will look for. */
export function countClaim(checker: Checker, { event, request }: Step) {
  const { record } = checker;
  const known = record.wire.sendsOf(request.id);
  checker.expect(!record.policyOf(request.shop).isPaused, "a claim was made while the workspace was paused");
  known.claims++;
  known.claimedAt = event.at;
  if (event.type === "sent")
    Object.assign(known, { firstSentAt: event.at, sale: request.sale, amount: request.amount });
}

export function checkClaim(checker: Checker, step: Step) {
  const { event, request } = step;
  const { record } = checker;
  const policy = record.policyOf(request.shop);
  countClaim(checker, step);
  if (event.type === "replayed")
    return checker.expect(!record.wire.sendsOf(request.id).wasDeferred, "a deferred refund was replayed");

  checker.expect(!policy.disabled[request.agent], "a disabled agent's request was sent");
  checker.expect(
    !record.siblingsOf(request).some(({ status }) => status === "outcome_unknown"),
    "P5: a first send beside an unknown outcome",
  );
  checker.expect(request.status === "approved" && request.approval, "P3: sent without an approval");
  checker.expect(
    request.approval?.policy.sendBacks === policy.sendBacks,
    "P3: sent on an approval that had been sent back",
  );
  checker.expect(event.at < request.approval?.at + 24 * HOUR_MS, "sent on an approval over a day old");
}

/** "Nothing was refunded" may be concluded only from what came back on the wire, or by a person after an hour. */
export function checkCertainty(checker: Checker, { event: { type, at }, request }: Step) {
  const known = checker.record.wire.sendsOf(request.id);
  if (type === "not_run" || type === "refused") {
    const isSavedResult = type === "refused" && known.sawSavedRefusal;
    checker.expect(known.inDoubt === 0 || isSavedResult, `P5: ${type} was concluded while a send was in doubt`);
  }
  if (type === "refused" && known.unsureTick) {
    const lookups = checker.record.wire.snapshotsOf(request.sale, { after: known.unsureTick });
    checker.expect(lookups.length > 0, "P5: a refusal with no code was believed without a lookup");
  }
  if (type === "resolved") checker.expect(at >= known.claimedAt + HOUR_MS, "resolved within an hour of a claim");
  if (type === "not_run") known.firstSentAt = undefined;
  if (type === "deferred") known.wasDeferred = true;
}

/** At the moment that a refund request leaves for the provider. */
export function beforeSend(checker: Checker, provider, { body, headers }) {
  const { record, world } = checker;
  const sent = new Headers(headers);
  const known = record.wire.sendsOf(sent.get("Idempotency-Key"));
  if (!known.sale) return checker.fail("P3: a send with no claim, or under another key");
  const { amount, charge } = provider.termsOf(body);
  const { shop, names } = known.sale;
  known.inDoubt++;
  checker.expect(
    provider === shop.provider && (!shop.key || sent.get("Authorization") === `Bearer ${shop.key}`),
    "P8: sent to another account",
  );
  checker.expect(known.sends === 0 || provider.showsEverything, "P2: a second send to a provider that forgets keys");
  checker.expect(++known.sends <= known.claims, "P2: two sends on one claim");
  checker.expect(amount === known.amount && names.includes(charge), "P3: other terms were sent");
  checker.expect(world.now < known.claimedAt + 60_000, "a send began after its lease");
  checker.expect(
    world.now < known.firstSentAt + 24 * HOUR_MS,
    "P2: a key was sent after the provider may have forgotten it",
  );
}

/** When its answer is back. */
export function afterSend({ record }: Checker, provider, { headers }, response: Response, text: string) {
  if (!provider.madeNothing(response.status, text)) return;
  const known = record.wire.sendsOf(new Headers(headers).get("Idempotency-Key"));
  known.inDoubt--;
  known.unsureTick = provider.needsLookup(response.status, text) ? record.tick() : undefined;
  known.sawSavedRefusal ||= response.headers.has("Idempotent-Replayed");
}
