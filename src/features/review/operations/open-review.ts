import { readOperation } from "../../../platform/operations/operation.ts";
import { withPurchase } from "../../payments/purchase.ts";
import { refundId } from "../../refunds/operations/refunds.ts";
import { getReview, type Review } from "./review.ts";

/** The review with what was bought, which may have to be read from the provider. No judgement depends on that. */
export const openReview = readOperation({
  allow: ["viewer"],
  input: { id: refundId },
  async run(services, actor, { id }): Promise<Review> {
    const review = await getReview(services, actor, { id });
    return { ...review, payment: await withPurchase(services, review.policy.connection, review.payment) };
  },
});
