import { availableParallelism } from "node:os";
import { Command, InvalidArgumentError } from "commander";
import { playInParallel } from "./parallel.ts";

const wholeNumberFrom = (least: number) => (text: string) => {
  if (!/^-?\d+$/.test(text) || Number(text) < least)
    throw new InvalidArgumentError(`Give a whole number from ${least}.`);
  return Number(text);
};

const command = new Command("npm run simulate --")
  .description("Plays random histories against the production code, and checks every promise")
  .option("--runs <count>", "how many histories", wholeNumberFrom(1), 100_000)
  .option("--seed <number>", "the seed to replay", wholeNumberFrom(-(2 ** 31)), Math.floor(Math.random() * 2 ** 31))
  .option("--path <path>", "with --seed, plays only the history that was printed, and shrinks it")
  .option("--workers <count>", "how many processes", wholeNumberFrom(1), availableParallelism())
  .parse();
const { runs, seed, path, workers } = command.opts();

async function replay() {
  if (command.getOptionValueSource("seed") === "default") command.error("--path needs the --seed printed with it.");
  const { simulate } = await import("./history.ts");
  await simulate({ numRuns: 1, seed, path });
  console.log("No violation.");
}

async function playAll() {
  console.log(`Seed ${seed}. Replay with: npm run simulate -- --seed ${seed} --runs ${runs}`);
  const reached: Record<string, number> = {};
  const failures: string[] = [];
  let played = 0;
  await playInParallel({ seed, runs, workers }, (outcome) => {
    for (const [type, times] of Object.entries(outcome.reached ?? {})) reached[type] = (reached[type] ?? 0) + times;
    if (outcome.violation !== undefined) {
      failures.push(`npm run simulate -- --seed ${seed} --path ${outcome.index}    # ${outcome.violation}`);
      console.log(`FAILED ${failures.at(-1)}`);
    }
    if (++played % 1000 === 0)
      console.log(`${played} histories, ${failures.length} failed, ${Math.round(process.uptime())} s`);
  });
  console.log("Events reached:", reached);
  if (failures.length === 0) return console.log(`${played} histories, no violation.`);
  console.log(`${failures.length} of ${played} histories failed. To replay and shrink one:\n${failures.join("\n")}`);
  process.exitCode = 1;
}

await (path === undefined ? playAll() : replay());
