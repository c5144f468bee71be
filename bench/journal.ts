/** The journal by itself: how fast it commits real steps, how much it stores, and how long it takes to replay them. */
import { cpSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { ledgerFolder, rehearseRefunds } from "./ledgers.ts";
import { ADDED_TRIP_MS, median, printTable, SMALL, Stage, timed } from "./stage.ts";

const STEPS_PER_REFUND = 4;
const WRITERS = [1, 16, 64];
const ROUNDS = 3;
const REFUNDS_PER_CALL = 250;
const TOTALS = `select (select count(*) from events) as events, (select count(*) from refunds where status = 'succeeded') as succeeded,
  (select total(new_requests) from usage) as requests`;

const ask = async (stage, path, body) => JSON.parse(await stage.call(path, { body }));
const totals = async ({ sandbox }) => JSON.stringify(await sandbox.db.prepare(TOTALS).first());

/** The first round warms up, and is not counted. */
async function commitRates(stage, refunds) {
  const rounds = WRITERS.map(() => []);
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [index, writers] of WRITERS.entries()) {
      const some = refunds.splice(0, 3 * writers);
      const { ms, trips } = await ask(stage, "/commit", { refunds: some, writers, tripMs: ADDED_TRIP_MS });
      const steps = some.length * STEPS_PER_REFUND;
      if (round > 0) rounds[index].push({ rate: (1000 * steps) / ms, group: steps / trips });
    }
  }
  return WRITERS.map((writers, index) => ({
    "refunds at once": writers,
    "steps a second": median(rounds[index].map(({ rate }) => rate)),
    "steps a trip": median(rounds[index].map(({ group }) => group)),
    target: writers === WRITERS.at(-1) ? "300 or more" : "",
  }));
}

/** From the check that finds the restore until the ledger is open again. */
async function replay(stage) {
  if ((await ask(stage, "/check")) !== "replaying") throw new Error("The journal found no restore");
  const giveUpAt = Date.now() + 1_800_000;
  while (await stage.sandbox.db.prepare("select closed from ledger_head").first("closed")) {
    if (Date.now() > giveUpAt) throw new Error("The replay did not end");
    await sleep(250);
  }
}

export async function journal({ entries }) {
  if (!(entries >= 4000)) throw new Error("--entries must be 4000 or more, to have enough steps for the rounds");
  const stage = await Stage.start("journal");
  const ids = stage.sandbox;
  const refunds = await stage.whileStopped((stateDir) => {
    const rehearsed = rehearseRefunds(stateDir, ids, Math.ceil(entries / STEPS_PER_REFUND), SMALL);
    cpSync(ledgerFolder(stateDir), `${ledgerFolder(stateDir)}-before`, { recursive: true });
    return rehearsed;
  });
  const bytesBefore = await ask(stage, "/bytes");
  printTable(`Commits, with ${ADDED_TRIP_MS} ms added to each D1 trip`, await commitRates(stage, refunds));

  while (refunds.length > 0)
    await ask(stage, "/commit", { refunds: refunds.splice(0, REFUNDS_PER_CALL), writers: WRITERS.at(-1), tripMs: 0 });
  const bytes = (await ask(stage, "/bytes")) - bytesBefore;
  const expected = await totals(stage);
  await stage.whileStopped((stateDir) => {
    rmSync(ledgerFolder(stateDir), { recursive: true });
    cpSync(`${ledgerFolder(stateDir)}-before`, ledgerFolder(stateDir), { recursive: true });
  });
  const ms = await timed(() => replay(stage));
  if ((await totals(stage)) !== expected) throw new Error("The replay did not bring everything back");
  printTable("Replay", [
    {
      entries,
      seconds: ms / 1000,
      "entries a second": (1000 * entries) / ms,
      "journal MB": bytes / 1e6,
      "bytes an entry": bytes / entries,
    },
  ]);
  await stage.close();
}
