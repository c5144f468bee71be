import { execFileSync } from "node:child_process";
import { gzipSync } from "node:zlib";
import { bundleWorker } from "../src/sandbox/project.ts";
import { wholeRefundsPerSecond } from "./contest.ts";
import { median, printTable, Stage, timed } from "./stage.ts";

/** Start-up is the time from launching workerd to a first answer, less the same for the floor's Worker. */
export async function footprint() {
  const stages = [await Stage.start("refundgate"), await Stage.start("floor")];
  const starts = stages.map(() => []);
  for (let round = 0; round < 7; round++) {
    for (const [index, stage] of stages.entries()) {
      const [id] = await stage.pay(1);
      starts[index].push(await timed(() => stage.sandbox.restartWorker().then(() => stage.request(id))));
    }
  }
  const script = await bundleWorker("src/index.ts");
  printTable("Footprint", [
    {
      "bundle KB": script.length / 1000,
      "gzipped KB": gzipSync(script).length / 1000,
      "start-up ms": median(starts[0]) - median(starts[1]),
    },
  ]);
  for (const stage of stages) await stage.close();
}

function workerdMegabytes() {
  const lines = execFileSync("ps", ["-A", "-o", "ppid=,rss=,comm="], { encoding: "utf8" }).split("\n");
  const own = lines
    .map((line) => line.trim().split(/\s+/))
    .filter(([parent, , name]) => Number(parent) === process.pid && name.endsWith("workerd"));
  return own.reduce((sum, [, kilobytes]) => sum + Number(kilobytes), 0) / 1000;
}

export async function soak({ minutes }) {
  const stage = await Stage.start("refundgate", { cronMs: 60_000 });
  const rows = [];
  const startedAt = Date.now();
  for (let minute = 1; minute <= minutes; minute++) {
    const rates = [];
    while (Date.now() < startedAt + minute * 60_000) rates.push(await wholeRefundsPerSecond(stage));
    rows.push({ minute, "refunds a second": median(rates), "workerd MB": workerdMegabytes() });
  }
  printTable("Soak", rows);
  await stage.close();
}
