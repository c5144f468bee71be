/** One process of the long simulation. It plays its share of the histories, and reports each to its parent. */
import * as fc from "fast-check";
import { history, play } from "./history.ts";

const { seed, runs, workers, first } = JSON.parse(process.argv[2]);

// Stripe's SDK takes a stack trace on every call. A replay runs in the main process, and still shows them.
Error.stackTraceLimit = 0;
process.on("disconnect", () => process.exit());

const report = (message) => new Promise((sent) => process.send(message, sent));

await report("started");
let next = first;
const playsItsShare = fc.asyncProperty(history, async (plan) => {
  const index = next++;
  if ((index - first) % workers !== 0) return;
  const outcome = await play(plan).then(
    (reached) => ({ reached }),
    (error) => ({ violation: String(error?.message ?? error).split("\n")[0] }),
  );
  await report({ index, ...outcome });
});
await fc.assert(playsItsShare, { seed, path: String(first), numRuns: runs - first });
process.disconnect();
