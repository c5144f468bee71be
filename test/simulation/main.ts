import { Command } from "commander";
import { simulate } from "./history.ts";

const { runs, seed, path } = new Command("npm run simulate --")
  .description("Plays random histories against the production code, and checks every promise")
  .option("--runs <count>", "how many histories", Number, 100_000)
  .option("--seed <number>", "the seed to replay", Number, Math.floor(Math.random() * 2 ** 31))
  .option("--path <path>", "with --seed, goes straight to the failure that was printed")
  .parse()
  .opts();

console.log(`Seed ${seed}. Replay with: npm run simulate -- --seed ${seed} --runs ${runs}`);
const reached = await simulate(
  { numRuns: runs, seed, path },
  (count) => count % 1000 === 0 && console.log(`${count} histories`),
);
console.log(`${runs} histories, no violation. Events reached:`, reached);
