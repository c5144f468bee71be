/** Two reads of one payment that begin in the same millisecond, so that their times cannot tell them apart. */
import { beforeEach, expect, it } from "vitest";
import { recordPayment } from "../../src/features/payments/operations/payments.ts";
import { findConnection } from "../../src/features/payments/queries/connections.ts";
import { fetchPayment, recordLabels } from "../../src/features/payments/record.ts";
import { getPayment } from "../../src/features/refunds/operations/payment-refunds.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { OWNER, STRIPE_CONNECTION, World } from "../support/world.ts";

let world: World;
let connection;
let payment: string;
beforeEach(async () => {
  world = await new World(new SqliteDatabase()).setUp();
  connection = await world.services.ledger.run(findConnection(STRIPE_CONNECTION));
  payment = await world.pay();
});

/** A webhook's read of the payment, with `rival` committed between its plan and its write. */
function readOvertakenBy(rival) {
  // A read that brings no news commits nothing.
  world.stripe.refundOutside(payment, 100);
  let pending = rival;
  const commit = async (proposal) => {
    await pending?.();
    pending = null;
    return world.journal().commit(proposal);
  };
  const verify = (guards) => world.journal().verify(guards);
  return fetchPayment({ ...world.services, journal: () => ({ commit, verify }) }, payment, { connection });
}

const orderId = async () => (await world.as(OWNER, getPayment, { paymentId: payment })).orderId;

it("keeps the order id that a recorder was told is stored", async () => {
  await readOvertakenBy(() => world.as("agt_recorder", recordPayment, { providerPaymentId: payment, orderId: "A-1" }));
  expect(await orderId()).toBe("A-1");
});

it("keeps a label that adds no reference", async () => {
  const labelled = { providerPaymentId: payment, labels: { orderId: "B-2", references: [] } };
  await readOvertakenBy(() => recordLabels(world.services, connection, [labelled]));
  expect(await orderId()).toBe("B-2");
});
