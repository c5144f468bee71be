/** Miniflare has none of Cloudflare's rules for batches and connections, so this runs in the tests' model of them. */
import { seededRandom } from "../test/simulation/chaotic-world.ts";
import { drainBacklog } from "../test/support/backlog.ts";
import { printTable } from "./stage.ts";

const COUNT = 1000;

export async function drain() {
  const rows = [];
  const random = seededRandom(1);
  const cases = [
    { call: "300 ms", latencyMs: () => 300, target: "23 or more" },
    { call: "180 to 420 ms", latencyMs: () => 180 + 240 * random(), target: "" },
  ];
  for (const { call, latencyMs, target } of cases) {
    const drained = await drainBacklog(COUNT, { sweepAfterMs: 20_000, latencyMs });
    rows.push({
      "a provider call": call,
      "a second": drained.perSecond,
      target,
      "not paid exactly once": COUNT - drained.paidOnce,
      "provider calls": drained.calls,
      "answered 429": drained.refused,
      "calls in the busiest second": drained.busiestSecond,
      "dead letters": drained.deadLetters,
    });
  }
  printTable(`Draining ${COUNT} approvals, on a virtual clock`, rows);
}
