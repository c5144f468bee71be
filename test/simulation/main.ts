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

async function replayOne() {
  if (command.getOptionValueSource("seed") === "default") command.error("--path needs the --seed printed with it.");
  const { replay } = await import("./history.ts");
  await replay(seed, path);
  console.log("No violation.");
}

async function playAll() {
  console.log(`Seed ${seed}. Replay with: npm run simulate -- --seed ${seed} --runs ${runs}`);
  const { reached, failures, played } = await playInParallel({ seed, runs, workers }, console.log);
  console.log("Events reached:", reached);
  if (failures.length === 0) return console.log(`${played} histories, no violation.`);
  console.log(`${failures.length} of ${played} histories failed. To replay and shrink one:\n${failures.join("\n")}`);
  process.exitCode = 1;
}

await (path === undefined ? playAll() : replayOne());
