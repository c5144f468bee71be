/** What staff do to one refund. */

import { HOUR_MS } from "../../../src/core/time/calendar.ts";
import { addComment, addRefundNote, askQuestion } from "../../../src/features/refunds/operations/notes.ts";
import { cancelRefund } from "../../../src/features/refunds/operations/refunds.ts";
import {
  approveRefund,
  checkRefund,
  getReview,
  rejectRefund,
  resolveRefund,
} from "../../../src/features/review/operations/review.ts";
import { OWNER } from "../../support/world.ts";
import type { ChaoticWorld } from "../chaotic-world.ts";
import { STAFF_NOTE } from "../checks/answers.ts";
import type { Request } from "../record/record.ts";
import type { Shop } from "../shops.ts";
import { type Action, onRefund } from "./action.ts";

export const someReviewer = (world: ChaoticWorld, shop: Shop) => world.pick([OWNER, shop.admin, ...shop.approvers]);

/** Now and then it is a tab that was opened long ago. */
export async function pageOf(world: ChaoticWorld, { id, shop }: Request, staleRate = 0.15) {
  if (!world.openPages.has(id) || world.random() >= staleRate) {
    const { digest } = await world.call(shop, OWNER, getReview, { id });
    world.openPages.set(id, { digest, ...world.record.sightOf(id, world.now) });
  }
  return world.openPages.get(id);
}

export async function approve(
  world: ChaoticWorld,
  request: Request,
  services,
  who = someReviewer(world, request.shop),
) {
  const { digest, ...sight } = await pageOf(world, request);
  await world.press(request, { button: "approve", who, ...sight }, approveRefund, { digest }, services);
}

export function approveAll(world: ChaoticWorld, shop: Shop) {
  const waiting = world.record.requestsIn(shop).filter(({ status }) => status === "awaiting_approval");
  for (const request of waiting) world.spawn((services) => approve(world, request, services));
}

export const REVIEWER_ACTIONS: Record<string, Action> = {
  approve: onRefund(15, ["awaiting_approval"], approve),
  approveAllAtOnce: { weight: 3, act: approveAll },
  reject: onRefund(2, ["awaiting_approval"], (world, request, services) => {
    const press = { button: "reject", who: world.pick(request.shop.approvers) };
    return world.press(request, press, rejectRefund, { message: "It is past 30 days.", note: STAFF_NOTE }, services);
  }),
  adminCancels: onRefund(2, ["awaiting_approval", "approved"], (world, request, services) =>
    world.press(request, { button: "cancel", who: request.shop.admin }, cancelRefund, {}, services),
  ),
  // Notes and comments hold the words that no agent may ever be told.
  discuss: onRefund(2, ["awaiting_approval"], (world, { id, shop }, services) => {
    const [who, operation, input] = world.pick([
      [someReviewer(world, shop), askQuestion, { question: "Is there a photo?" }],
      [someReviewer(world, shop), addComment, { comment: STAFF_NOTE }],
      [world.pick(shop.agents), addRefundNote, { note: STAFF_NOTE }],
    ]);
    return world.call(shop, who, operation, { id, ...input }, services);
  }),
  checkNow: onRefund(
    2,
    ["approved", "submitting", "outcome_unknown", "pending"],
    (world, { id, shop }, services) => world.call(shop, OWNER, checkRefund, { id }, services),
    { onlyLooks: true },
  ),
  resolve: onRefund(4, ["outcome_unknown"], (world, request, services) => {
    const shouldWait = request.status === "outcome_unknown" && world.now < world.horizon && world.random() < 0.6;
    if (shouldWait) world.now += HOUR_MS;
    const outcome = world.pick(["refunded", "not_refunded"]);
    const press = { button: "resolve", who: request.shop.admin, outcome };
    return world.press(request, press, resolveRefund, { outcome, note: STAFF_NOTE }, services);
  }),
};
