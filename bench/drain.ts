/** Miniflare has none of Cloudflare's rules for batches and connections, so this runs in the tests' model of them. */
import { seededRandom } from "../test/simulation/chaotic-world.ts";
import { drainBacklog, stripeLatencyMs } from "../test/support/backlog.ts";
import { importFrom, printTable } from "./stage.ts";

const COUNT = 1000;
/** The other cases are slower to play, and settle into their pace long before this. */
const FEWER = 400;

export async function drain({ against }) {
  const random = seededRandom(1);
  const uneven = (url, init) => stripeLatencyMs(url, init) * (0.6 + 0.8 * random());
  const cases = [
    { name: "Approved by people", count: COUNT, target: "22 or more, no 429" },
    { name: "Each call up to 40% slower or faster", latencyMs: uneven },
    { name: "Saved customers", hasSavedCustomers: true },
    { name: "Automatic, each with a related payment", isAutomatic: true },
    { name: "Approved in bulk", inBulk: true },
    { name: "Approved singly, all at once", wasPaused: false },
    { name: "Cloudflare adds no consumer", addsConsumers: false },
    { name: "Test mode", mode: "test", target: "under 25 calls a second" },
  ];
  if (against) {
    const other = await importFrom(against, "test/support/backlog.ts");
    cases.push({ name: `Approved by people, in ${against}`, count: COUNT, run: other.drainBacklog });
  }
  const rows = [];
  for (const { name, count = FEWER, target = "", run = drainBacklog, ...scenario } of cases) {
    const drained = await run(count, { sweepAfterMs: 10_000, latencyMs: stripeLatencyMs, ...scenario });
    rows.push({
      backlog: name,
      refunds: count,
      "a second": drained.perSecond,
      target,
      "not paid exactly once": count - drained.paidOnce,
      "provider calls": drained.calls,
      "answered 429": drained.refused,
      "calls in the busiest second": drained.busiestSecond,
      "dead letters": drained.deadLetters,
    });
  }
  printTable("Draining approvals, on a virtual clock", rows);
}
