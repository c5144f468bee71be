/** Every call and page, alternating between a small ledger and a large one. */
import { Refundgate } from "../src/client/index.ts";
import { paymentIdFor, refundIdFor } from "../src/core/ids.ts";
import { AGENT_CALLS } from "./agent-calls.ts";
import { periodWithRefunds } from "./call-kit.ts";
import { CONSOLE_CALLS } from "./console-calls.ts";
import { UNDECIDED_PAYMENTS } from "./ledgers.ts";
import { saleOf } from "./sample-payments.ts";
import { LARGE, median, printTable, SMALL, Stage, timed } from "./stage.ts";

const CALLS = { "the cron's sweep": ({ stage }) => stage.sandbox.tickCron(), ...AGENT_CALLS, ...CONSOLE_CALLS };
const TARGET = { ratio: 1.5, ms: 50 };
const WARM_UP_ROUNDS = 2;
/** A little under the most that an Excel download holds. */
const XLSX_ROWS = 4800;

/** Each sample is of another sale, so that no cache of one row flatters it. Every hundredth was refunded after a discussion. */
function pickSale({ stage: { sandbox }, payments }) {
  const number = 100 * Math.floor((Math.random() * (payments - UNDECIDED_PAYMENTS)) / 100);
  const sale = saleOf(number);
  return {
    ...sale,
    number,
    refundId: refundIdFor(sandbox.workspaceId, sale.orderId),
    paymentId: paymentIdFor(sandbox.stripeConnectionId, `ch_b${number}`),
    directlyRefunded: saleOf(number + 55),
  };
}

async function sample(definition, side) {
  const { run, prepare } = typeof definition === "function" ? { run: definition } : definition;
  const it = { ...side, ...pickSale(side), fresh: await prepare?.(side.stage) };
  await side.stage.meter();
  const ms = await timed(() => run(it));
  return { ms, ...(await side.stage.meter()) };
}

/**
 * Every round takes one sample of every call on each ledger, so that warming up and noise fall on all alike. A call
 * that fails is reported and left out, since the ledgers take minutes to make.
 */
async function measure(names, sides, rounds) {
  const samples = new Map(names.map((name) => [name, sides.map(() => [])]));
  for (let round = -Math.min(rounds, WARM_UP_ROUNDS); round < rounds; round++) {
    for (const name of [...samples.keys()].sort(() => Math.random() - 0.5)) {
      for (const [index, side] of sides.entries()) {
        const taken = await sample(CALLS[name], side).catch((error) => {
          console.error(`"${name}" failed on ${side.payments} payments: ${error.message}`);
          samples.delete(name);
        });
        if (round >= 0) samples.get(name)?.[index].push(taken);
      }
    }
  }
  return samples;
}

/** Rows are medians too, since the background work of one call can be metered with the next. */
function rowsOf(samples) {
  const typical = (taken, unit = "ms") => median(taken.map((each) => each[unit]));
  return [...samples].map(([call, [small, large]]) => {
    const overHttp = /^(MCP|client)/.test(call) && samples.get(call.replace(/^(MCP( \(2025\))?|client)/, "HTTP"));
    const ratio = typical(large) / typical(small);
    return {
      call,
      "small ms": typical(small),
      "large ms": typical(large),
      ratio,
      target: ratio <= TARGET.ratio || typical(large) < TARGET.ms ? "met" : "not met",
      "against HTTP": overHttp ? typical([...small, ...large]) / typical(overHttp.flat()) : "",
      "D1 trips": typical(large, "trips"),
      "rows read, small": typical(small, "rowsRead"),
      "rows read, large": typical(large, "rowsRead"),
    };
  });
}

async function timeExports({ stage, payments }) {
  const path = `/admin/w/${stage.sandbox.workspaceId}/export`;
  let lines;
  const ms = await timed(async () => {
    lines = (await stage.call(`${path}.csv?outside=true`)).split("\n").length - 2;
  });
  const period = periodWithRefunds(XLSX_ROWS, payments);
  return {
    payments,
    "ledger MB": stage.ledgerBytes / 1e6,
    "CSV rows": lines,
    "CSV ms": ms,
    "rows a second": (1000 * lines) / ms,
    "Excel rows": (await stage.call(`${path}.csv?outside=true&${period}`)).split("\n").length - 2,
    "Excel ms": await timed(() => stage.call(`${path}.xlsx?outside=true&${period}`)),
  };
}

export async function calls({ payments: large = LARGE, rounds = 9, only = "" }) {
  const names = Object.keys(CALLS).filter((name) => new RegExp(only, "i").test(name));
  if (names.length === 0) throw new Error(`No call's name matches ${only}`);
  const sides = [];
  const setUpMs = await timed(async () => {
    for (const payments of [SMALL, large]) {
      const stage = await Stage.start("metered", { payments, isVaried: true });
      sides.push({ stage, payments, client: new Refundgate({ url: stage.sandbox.url, apiKey: stage.keys[3] }) });
    }
  });
  console.log(`The ledgers took ${Math.round(setUpMs / 1000)} s to make.`);
  try {
    // `/health` fails unless a sweep has run lately.
    for (const { stage } of sides) await stage.sandbox.tickCron();
    const rows = rowsOf(await measure(names, sides, rounds));
    printTable(`Calls on ${SMALL} and on ${large} payments`, rows);
    printTable("The whole export", [await timeExports(sides[0]), await timeExports(sides[1])]);
    if (rows.length < names.length) process.exitCode = 1;
    const met = rows.filter(({ target }) => target === "met").map(({ call }) => call);
    const missed = names.filter((name) => !met.includes(name)).map((name) => `"${name}"`);
    const verdict = `${met.length} of ${names.length} calls are within ${TARGET.ratio}× or under ${TARGET.ms} ms.`;
    console.log(`\n${verdict}${missed.length > 0 ? ` Slower, or failed: ${missed.join(", ")}.` : ""}`);
  } finally {
    for (const { stage } of sides) await stage.close();
  }
}
