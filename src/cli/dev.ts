import { Command, InvalidArgumentError } from "commander";
import { parseFingerprint } from "../core/passkeys.ts";
import { SandboxError } from "../sandbox/errors.ts";
import { isLoopback } from "../sandbox/loopback.ts";
import { GUIDE_PATH, NOTIFICATIONS_PATH, SECOND_STRIPE_ACCOUNT_ID } from "../sandbox/names.ts";
import type { Sandbox, SandboxOptions } from "../sandbox/sandbox.ts";
import { CliError } from "./errors.ts";

interface DevOptions {
  port: number;
  state: string;
  json?: boolean;
  forwardWebhooks?: string;
  passkeys?: boolean;
  trustPasskey?: string;
}

const PARENT_CHECK_MS = 250;
const OLDEST_NODE = "22.19";

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535) {
    throw new InvalidArgumentError("A port is a whole number from 0 to 65535.");
  }
  return Number(text);
}

function parseFolder(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("Name a folder.");
  return text;
}

function parseHandler(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : null;
  if (url?.protocol !== "http:" || !isLoopback(url) || url.username || url.password) {
    throw new InvalidArgumentError("Give an http:// address on this machine, such as http://127.0.0.1:3000/refunds.");
  }
  return url.href;
}

function parseTrusted(text: string): string {
  const fingerprint = parseFingerprint(text);
  if (fingerprint) return fingerprint;
  throw new InvalidArgumentError("A fingerprint is 32 digits and letters from a to f, as the Passkeys page shows it.");
}

/** No passkey can be made at 127.0.0.1, so there even a live workspace needs none. */
function passkeyOptions({ passkeys, trustPasskey }: DevOptions): SandboxOptions {
  if (!passkeys && !trustPasskey) return { vars: { REQUIRE_PASSKEYS: "none" } };
  return { hostname: "localhost", vars: { REQUIRE_PASSKEYS: "all", TRUSTED_PASSKEY: trustPasskey ?? "" } };
}

function passkeySteps(url: string): string {
  return `Approving needs a passkey here. Once signed in, add one:
  ${url}/admin/passkeys
Your first must be confirmed from outside the browser. Stop the sandbox, and start it again with:
  --passkeys --trust-passkey FINGERPRINT

`;
}

function jsonLine(sandbox: Sandbox, approvalUrl: string): string {
  const { url, agentKey, customerAgentKey, recorderKey, adminCookie, stripeUrl, stripeKey, clipUrl, clipKey } = sandbox;
  return JSON.stringify({
    url,
    agentKey,
    customerAgentKey,
    recorderKey,
    adminCookie,
    stripeUrl,
    stripeKey,
    clipUrl,
    clipKey,
    approvalUrl,
    secondStripeAccountId: SECOND_STRIPE_ACCOUNT_ID,
    secondStripeKey: sandbox.secondStripeKey,
    noticeSecret: sandbox.noticeSecret,
    noticesUrl: url + NOTIFICATIONS_PATH,
  });
}

function welcome({ url, agentKey, samplePaymentId }: Sandbox, approvalUrl: string, options: DevOptions): string {
  const body = JSON.stringify({ paymentId: samplePaymentId, requestKey: "my-first-refund", amountMinor: 500 });
  return `
The Refundgate sandbox is running at ${url}. It holds sample data and moves no real money.

Review the sample request for $25.00. This link signs you in, so keep it from your agent:
  ${approvalUrl}

${options.passkeys && !options.trustPasskey ? passkeySteps(url) : ""}Agent key:
  ${agentKey}

Request a $5.00 refund as the agent:
  curl ${url}/v1/refunds -H 'Authorization: Bearer ${agentKey}' -H 'Content-Type: application/json' -d '${body}'

MCP address (send the agent key as a bearer token):
  ${url}/mcp

Once signed in, set up a workspace of your own with the Stripe account ${SECOND_STRIPE_ACCOUNT_ID}:
  ${url}${GUIDE_PATH}

Slack messages and webhooks that it sends:
  ${url}${NOTIFICATIONS_PATH}

Press Ctrl-C to stop.`;
}

/** Exiting is enough: the sandbox's exit handlers stop workerd and free the state folder. */
function exitWhenStopped(): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(0));
  const parent = process.ppid;
  setInterval(() => {
    if (process.ppid !== parent) process.exit(0);
  }, PARENT_CHECK_MS).unref();
}

/** wrangler's own minimum. The sandbox's modules cannot even be loaded on Node 20. */
function requireRecentNode(): void {
  if (process.versions.node.localeCompare(OLDEST_NODE, "en", { numeric: true }) >= 0) return;
  throw new CliError(
    `The sandbox needs Node ${OLDEST_NODE} or later, and this is ${process.version}. Install Node 24 from https://nodejs.org`,
  );
}

async function dev(options: DevOptions): Promise<void> {
  requireRecentNode();
  exitWhenStopped();
  try {
    const { startSandbox } = await import("../sandbox/sandbox.ts");
    const { port, state: stateDir, forwardWebhooks } = options;
    const sandbox = await startSandbox({ port, stateDir, forwardWebhooks, ...passkeyOptions(options) });
    const approvalUrl = sandbox.signInUrl(`/admin/refunds/${sandbox.sampleRefundId}`);
    console.log(options.json ? jsonLine(sandbox, approvalUrl) : welcome(sandbox, approvalUrl, options));
  } catch (error) {
    throw error instanceof SandboxError ? new CliError(error.message) : error;
  }
}

export function devCommand(): Command {
  return new Command("dev")
    .description("run a local sandbox with sample data")
    .option("--port <number>", "port to listen on; 0 picks a free one", parsePort, 8787)
    .option("--state <folder>", "folder that keeps the sandbox's data", parseFolder, ".refundgate/sandbox")
    .option("--forward-webhooks <url>", "pass signed webhooks on to your handler on 127.0.0.1", parseHandler)
    .option("--passkeys", "serve at localhost, and require a passkey in every workspace")
    .option("--trust-passkey <fingerprint>", "confirm the owner's passkey; implies --passkeys", parseTrusted)
    .option("--json", "print one JSON line with the addresses and keys")
    .action(dev);
}
