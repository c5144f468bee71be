/** Refundgate against the two references, in alternating rounds. */
import { ADDED_TRIP_MS, asClients, CLIENTS, importFrom, median, printTable, quantile, Stage, timed } from "./stage.ts";

const ROUNDS = 5;
const PER_ROUND = 160;

/** The first round warms each up, and is not counted. */
async function alternate(stages, round, { rounds = ROUNDS, refunds }) {
  const results = stages.map(() => []);
  for (let number = 0; number <= rounds; number++) {
    for (const [index, stage] of number % 2 ? [...stages.entries()].reverse() : stages.entries()) {
      const result = await round(stage, refunds);
      if (number > 0) results[index].push(result);
    }
  }
  return results;
}

async function requestsPerSecond(stage, count = PER_ROUND) {
  const payments = await stage.pay(count);
  const ms = await timed(() => asClients(payments, (id, client) => stage.request(id, client)));
  // What is left of the background work would slow the next contender.
  await stage.signalsRead?.(payments);
  return (1000 * count) / ms;
}

/** A client goes on when the provider has its refund. The round ends when the ledger has recorded them all. */
export async function wholeRefundsPerSecond(stage, count = PER_ROUND) {
  const payments = await stage.pay(count);
  const before = await stage.count(["succeeded"]);
  const ms = await timed(async () => {
    await asClients(payments, async (id, client) => {
      const refund = await stage.request(id, client);
      await Promise.all([stage.sent(refund.id), stage.approve(refund)]);
    });
    await stage.settled();
  });
  if ((await stage.count(["succeeded"])) !== before + count) throw new Error("Not every refund succeeded");
  return (1000 * count) / ms;
}

async function latencies(ours, floor, { refunds = 100 }) {
  const [toPost, ofFloor] = [[], []];
  const floorPayments = await floor.pay(refunds);
  for (const [index, id] of (await ours.pay(refunds)).entries()) {
    const refund = await ours.request(id, index % 16);
    await ours.signalsRead([id]);
    toPost.push(await timed(() => Promise.all([ours.sent(refund.id), ours.approve(refund)])));
    await ours.settled();
    ofFloor.push(await timed(() => floor.request(floorPayments[index])));
  }
  return [quantile(toPost, 0.95), median(ofFloor)];
}

/** What one user waits for while nothing else goes on. */
async function loneRefunds(stage, count = PER_ROUND) {
  const [requestMs, toPostMs] = [[], []];
  for (const id of await stage.pay(Math.ceil(count / CLIENTS))) {
    const startedAt = performance.now();
    const refund = await stage.request(id);
    requestMs.push(performance.now() - startedAt);
    await stage.signalsRead?.([id]);
    toPostMs.push(await timed(() => Promise.all([stage.sent(refund.id), stage.approve(refund)])));
    await stage.settled();
  }
  return { requestMs: median(requestMs), toPostMs: median(toPostMs) };
}

/** The other checkout sets its own stage, and both are driven by this one's clients. An older one reads no signals. */
export async function versus({ against, ...options }) {
  const other = await importFrom(against, "bench/stage.ts");
  // The sandbox's e-mail is optional, and an older version has none.
  const stages = [await Stage.start("refundgate", { vars: { EMAIL_FROM: "" } }), await other.Stage.start("refundgate")];
  const whole = await alternate(stages, wholeRefundsPerSecond, options);
  const lone = await alternate(stages, loneRefunds, options);
  const requests = await alternate(stages, requestsPerSecond, options);
  const row = (measure, rounds) => {
    const [here, there] = rounds.map(median);
    return { measure, here, there, ratio: here / there };
  };
  const ofLone = (unit) => lone.map((rounds) => rounds.map((each) => each[unit]));
  printTable(`Against ${against}`, [
    row("Whole refunds a second", whole),
    row("New requests a second", requests),
    row("A lone request, ms", ofLone("requestMs")),
    row("A lone approval to the provider's POST, ms", ofLone("toPostMs")),
  ]);
  console.log(`Rounds: ${[...whole, ...requests].map((rates) => rates.map(Math.round).join(" ")).join(" | ")}`);
  for (const stage of stages) await stage.close();
}

export async function contest(options) {
  const [ours, floor, workflows] = [
    await Stage.start("distant"),
    await Stage.start("floor"),
    await Stage.start("workflows"),
  ];
  const row = (measure, [mine, theirs], reference, target) => ({
    measure,
    refundgate: mine,
    reference,
    its: theirs,
    ratio: mine / theirs,
    target,
  });
  const requests = await alternate([ours, floor], requestsPerSecond, options);
  const whole = await alternate([ours, workflows], wholeRefundsPerSecond, options);
  const toPost = await latencies(ours, floor, options);
  for (const stage of [ours, workflows]) await stage.call(`/distance/${ADDED_TRIP_MS}`);
  const distant = await alternate([ours, workflows], wholeRefundsPerSecond, options);
  printTable("Against the references", [
    row("Whole refunds a second", whole.map(median), "Workflows", "1 or more"),
    row(`The same, with ${ADDED_TRIP_MS} ms added to each D1 trip`, distant.map(median), "Workflows", ""),
    row("New requests a second", requests.map(median), "floor", "0.7 or more"),
    row("Approval to the provider's POST, p95 ms", toPost, "floor's median", "10 or less"),
  ]);
  console.log(
    `Rounds: ${[...whole, ...distant, ...requests].map((rounds) => rounds.map(Math.round).join(" ")).join(" | ")}`,
  );
  for (const stage of [ours, floor, workflows]) await stage.close();
}
