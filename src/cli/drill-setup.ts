/** Everything that the drill settles before it makes anything. No message repeats a key. */
import { RefundgateError } from "../client/error.ts";
import { Refundgate } from "../client/refundgate.ts";
import { formatMoney, smallestStepMinor } from "../core/money/money.ts";
import type { Payment, Whoami } from "../platform/operations/wire.ts";
import { TestAccount } from "./drill-stripe.ts";
import { readTarget } from "./environment.ts";
import { CliError } from "./errors.ts";

export interface DrillOptions {
  timeout: number;
  amount: number;
  connection?: string;
  currency?: string;
}

export interface Setup {
  agent: Refundgate;
  recorder: Refundgate | undefined;
  stripe: TestAccount;
  connectionId: string;
  currency: string;
  amountMinor: number;
  summary: string;
}

const TEST_PREFIXES = {
  REFUNDGATE_API_KEY: ["rg_test_"],
  REFUNDGATE_RECORDER_KEY: ["rg_test_"],
  STRIPE_TEST_KEY: ["sk_test_", "rk_test_"],
};

function readTestKey(name: keyof typeof TEST_PREFIXES): string {
  const key = process.env[name]?.trim() ?? "";
  const prefixes = TEST_PREFIXES[name];
  if (/^\w+$/.test(key.replaceAll("-", "")) && prefixes.some((prefix) => key.startsWith(prefix))) return key;
  const problem = /^[a-z]+_live_/.test(key) ? "is a live key" : `is not ${key ? "a test key" : "set"}`;
  throw new CliError(`${name} ${problem}. The drill takes only a key that starts with ${prefixes.join(" or ")}.`);
}

/** An empty value is refused too: a script that meant the sandbox must not fall through to Stripe. */
function readStandInUrl(): URL | undefined {
  const text = process.env.STRIPE_API_URL;
  if (text === undefined) return undefined;
  const url = URL.parse(text);
  if (url?.protocol === "http:" && ["127.0.0.1", "localhost"].includes(url.hostname)) return url;
  throw new CliError("STRIPE_API_URL must be the sandbox's, such as http://127.0.0.1:8788. Unset it to use Stripe.");
}

async function identify(client: Refundgate, name: string, kind: Whoami["agent"]["kind"]): Promise<Whoami> {
  const identity = await client.whoami().catch((error: unknown) => {
    if (!(error instanceof RefundgateError) || error.code !== "customer_required") throw error;
    throw new CliError(`${name} belongs to a customer-facing agent. The drill needs the key of an internal one.`);
  });
  if (identity.mode !== "test") throw new CliError(`${name} belongs to a workspace that is not in test mode.`);
  if (identity.agent.kind !== kind) throw new CliError(`${name} must be a key of the kind "${kind}".`);
  return identity;
}

function chooseConnection({ connections }: Whoami, wanted: string | undefined): Whoami["connections"][number] {
  const atStripe = connections.filter(({ provider }) => provider === "stripe");
  if (atStripe.length === 0) {
    throw new CliError("This agent has no Stripe connection. Give it one on the console's Agents page.");
  }
  const [connection, another] = atStripe.filter(({ id }) => wanted === undefined || id === wanted);
  if (!connection || another) {
    const choices = atStripe.map(({ id, name }) => `${id} (${name})`).join(", ");
    throw new CliError(`Set --connection to one of: ${choices}.`);
  }
  if (!connection.working) {
    throw new CliError(`${connection.name} is not working. The console's Connections page says why.`);
  }
  return connection;
}

function chooseCurrency(allowed: string[], wanted: string | undefined): string {
  const currency = wanted?.toLowerCase() ?? (allowed.includes("usd") ? "usd" : allowed[0]);
  if (currency && allowed.includes(currency)) return currency;
  throw new CliError(`Set --currency to one that the connection allows: ${allowed.join(", ")}.`);
}

/** Makes a new payment known to the gateway, and returns it as the agent sees it. */
export async function showPayment({ agent, recorder, connectionId }: Setup, paymentId: string): Promise<Payment> {
  try {
    await recorder?.recordPayment({ providerPaymentId: paymentId, connectionId });
    return await agent.getPayment(paymentId);
  } catch (error) {
    if (!(error instanceof RefundgateError) || error.code !== "payment_not_found") throw error;
    throw new CliError(
      `Refundgate cannot find ${paymentId}. STRIPE_TEST_KEY must be for the connection's account, ` +
        "and a connection that takes only recorded payments needs REFUNDGATE_RECORDER_KEY.",
    );
  }
}

export async function setUp(options: DrillOptions): Promise<Setup> {
  const { url } = readTarget();
  const agent = new Refundgate({ url, apiKey: readTestKey("REFUNDGATE_API_KEY") });
  const recorder = process.env.REFUNDGATE_RECORDER_KEY
    ? new Refundgate({ url, apiKey: readTestKey("REFUNDGATE_RECORDER_KEY") })
    : undefined;
  const standIn = readStandInUrl();
  const stripe = new TestAccount(readTestKey("STRIPE_TEST_KEY"), standIn);

  const identity = await identify(agent, "REFUNDGATE_API_KEY", "agent");
  const recording = recorder && (await identify(recorder, "REFUNDGATE_RECORDER_KEY", "recorder"));
  if (recording && recording.workspace.id !== identity.workspace.id) {
    throw new CliError("REFUNDGATE_RECORDER_KEY and REFUNDGATE_API_KEY belong to different workspaces.");
  }
  if (identity.paused) throw new CliError("Sending is paused, so no refund would reach Stripe.");

  const connection = chooseConnection(identity, options.connection);
  const currency = chooseCurrency(connection.currencies, options.currency);
  const step = smallestStepMinor(currency);
  if (options.amount % step !== 0) throw new CliError(`In ${currency}, --amount must be a multiple of ${step}.`);
  const summary =
    `${identity.workspace.name} is in test mode. Refunds of ${formatMoney(options.amount, currency)} ` +
    `go through ${connection.name}, checked against ${standIn ? "the stand-in for Stripe" : "Stripe"}.`;
  return { agent, recorder, stripe, connectionId: connection.id, currency, amountMinor: options.amount, summary };
}
