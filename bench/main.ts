import { availableParallelism, cpus } from "node:os";
import { Argument, Command } from "commander";
import { calls } from "./calls.ts";
import { capacity } from "./capacity.ts";
import { cold } from "./cold.ts";
import { contest, versus } from "./contest.ts";
import { drain } from "./drain.ts";
import { journal } from "./journal.ts";
import { price } from "./price.ts";
import { soak } from "./soak.ts";
import { tokens } from "./tokens.ts";

const PARTS = { contest, calls, drain, price, tokens, journal, capacity, cold, soak, versus };
const USUAL = Object.keys(PARTS).filter((name) => name !== "soak" && name !== "versus");

const command = new Command("npm run bench --")
  .addArgument(new Argument("[parts...]", "what to measure").choices(Object.keys(PARTS)).default(USUAL))
  .option("--payments <count>", "the size of the large ledger, in whole thousands", Number)
  .option("--rounds <count>", "how many rounds count: 15 in cold, 9 in calls, and 5 in contest and versus", Number)
  .option("--refunds <count>", "how many refunds a round of contest or versus has", Number)
  .option("--only <pattern>", "the calls to time, as a regular expression")
  .option("--minutes <count>", "the length of the soak", Number, 10)
  .option("--entries <count>", "how many the journal replays", Number, 100_000)
  .option("--against <folder>", "another checkout to measure beside this one, with its dependencies installed")
  .parse();

if (command.processedArgs[0].includes("versus") && !command.opts().against) command.error("versus needs --against");

console.log(`${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}`);
for (const part of command.processedArgs[0]) await PARTS[part](command.opts());
