import { Command, InvalidArgumentError } from "commander";
import type { Check } from "./checks.ts";
import type { DrillOptions } from "./drill-setup.ts";

const ENVIRONMENT_HELP = `
The drill also reads:
  STRIPE_TEST_KEY          a test key for the connection's account, able to make payments, refunds, customers,
                           invoices, credit notes, products, prices and subscriptions
  REFUNDGATE_RECORDER_KEY  only if the connection takes recorded payments alone
  STRIPE_API_URL           only for the sandbox: the address of its Stripe stand-in`;

function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,7}$/.test(text)) throw new InvalidArgumentError("Give a whole number from 1 to 99999999.");
  return Number(text);
}

/** Reviewers' notes and servers' messages must not steer the terminal. */
const plain = (text: string): string => text.replace(/\p{Cc}/gu, " ");
const line = ({ name, ok, detail }: Check): string => `${ok ? "ok  " : "FAIL"}  ${name.padEnd(14)}  ${plain(detail)}`;

async function drill(options: DrillOptions & { json?: boolean }): Promise<void> {
  const { runDrill } = await import("./drill-run.ts");
  // The first signal lets the drill cancel its requests; a second of the same kind ends it at once.
  const interruption = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => interruption.abort());

  const checks: Check[] = [];
  await runDrill(options, {
    interrupted: interruption.signal,
    progress: (text) => console.error(plain(text)),
    report(check) {
      checks.push(check);
      if (options.json) console.error(line(check));
      else console.log(line(check));
    },
  });
  const ok = checks.every((check) => check.ok);
  if (options.json) console.log(JSON.stringify({ ok, checks }));
  if (!ok) process.exitCode = 1;
}

export function drillCommand(): Command {
  return new Command("drill")
    .description("refund and find new payments in your Stripe test account, and compare with Stripe's records")
    .option("--timeout <seconds>", "how long to wait for approvals, and then again for Stripe", wholeNumber, 900)
    .option("--connection <id>", "the Stripe connection, if the agent has several")
    .option("--currency <code>", "one that the connection allows (default: usd if allowed, or else its first)")
    .option("--amount <minor units>", "the size of each refund; its payment is twice that", wholeNumber, 2000)
    .option("--json", "print the checks as one JSON line; progress and links go to standard error")
    .addHelpText("after", ENVIRONMENT_HELP)
    .action(drill);
}
