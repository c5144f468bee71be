/** What a caller is told: nothing of another workspace (P8), and to an agent nothing that is for staff. */
import { decodeJwt } from "jose";
import type { Shop } from "../shops.ts";
import type { Checker } from "./checker.ts";

export const STAFF_NOTE = "Between ourselves";

const FOR_STAFF = {
  "a member's address": /\w+@(sample|home|abroad)\.example/,
  "a staff note": new RegExp(STAFF_NOTE),
  "a secret's name": /PROVIDER_[A-Z]+|NOTICE_[A-Z]+|SENDS_PAUSED|RECEIPT_SECRET/,
  "an account id": /acct_\w+|clip_world/,
};

/** `answer` is a result or a refusal. */
export function checkAnswer(checker: Checker, shop: Shop, who: string, answer) {
  if (who.includes("@")) return;
  const text = JSON.stringify(answer.receipt ? decodeJwt(answer.receipt) : answer);
  for (const [what, pattern] of Object.entries(FOR_STAFF))
    checker.expect(!pattern.test(text), `an agent was told ${what}: ${pattern.exec(text)?.[0]}`);

  for (const other of checker.world.shops.filter((each) => each !== shop)) {
    const refundIds = checker.record.requestsIn(other).map(({ id }) => id);
    const foreign = [other.id, ...refundIds, ...other.sales.flatMap(({ names }) => names)];
    checker.expect(!foreign.some((id) => text.includes(id)), "P8: an agent was told of another workspace");
  }
}
