import { execFileSync } from "node:child_process";
import { wholeRefundsPerSecond } from "./contest.ts";
import { median, printTable, Stage } from "./stage.ts";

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
