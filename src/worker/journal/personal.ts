/** Which entries hold personal fields, and what is left of them after an erasure. What is left still replays. */
import { erasedPayment } from "../../core/payment/erasure.ts";
import { type PersonalTable, withoutPersonalFields } from "../../core/personal-fields.ts";
import type { Erasure } from "../../features/privacy/queries/erasure.ts";
import type { Entry, Write } from "../../platform/journal/entry.ts";

/** A step's entry is about one payment, which its event names. */
function paymentOfStep({ writes }: Entry): string | undefined {
  return writes.flatMap((write) => (write[0] === "insertEvent" ? String(write[1].paymentId) : []))[0];
}

/** The writes of a step whose first argument is a row, or a part of one. */
const TABLE_OF_WRITE: Partial<Record<Write[0], PersonalTable>> = {
  insertEvent: "events",
  insertRefund: "refunds",
  updateRefund: "refunds",
  insertNotification: "notifications",
};

function blankStepWrite(write: Write): Write {
  const [name, row, ...rest] = write;
  const table = TABLE_OF_WRITE[name];
  return table ? ([name, withoutPersonalFields(table, row), ...rest] as Write) : write;
}

/** The ids of the payments about which this entry holds something personal. */
export function paymentsExposedBy(entry: Entry): string[] {
  const stepOf = paymentOfStep(entry);
  if (stepOf !== undefined) {
    return JSON.stringify(entry.writes.map(blankStepWrite)) === JSON.stringify(entry.writes) ? [] : [stepOf];
  }
  const saved = entry.writes.flatMap((write) => (write[0] === "savePayments" ? write[1] : []));
  const rejected = entry.writes.flatMap((write) => (write[0] === "startBulk" ? write[1].paymentIds : []));
  return [...rejected, ...saved.flatMap(({ payment }) => (payment.erasedAt === null ? payment.id : []))];
}

export function erasuresIn({ writes }: Entry): Erasure[] {
  return writes.flatMap((write) => (write[0] === "erasePayments" ? write[1] : []));
}

export function afterErasure(entry: Entry, { ids, at }: Erasure): Entry {
  if (ids.includes(paymentOfStep(entry) ?? "")) return { ...entry, writes: entry.writes.map(blankStepWrite) };
  const writes = entry.writes.map((write): Write => {
    if (write[0] === "startBulk" && write[1].paymentIds.some((id) => ids.includes(id))) {
      return ["startBulk", { ...write[1], message: null, staffNote: null, paymentIds: [] }];
    }
    if (write[0] !== "savePayments") return write;
    const savings = write[1].map((saving) =>
      ids.includes(saving.payment.id) ? { ...saving, payment: erasedPayment(saving.payment, at) } : saving,
    );
    return ["savePayments", savings];
  });
  return { ...entry, writes };
}
