/**
 * What a model reads for one ticket, from Refundgate and from Stripe's agent toolkit. Both are called by one MCP client,
 * on the same three payments in the Stripe stand-in, and the text of each answer is counted once.
 */
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, InMemoryTransport, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { startSandbox } from "../src/sandbox/sandbox.ts";
import { importFrom, printTable } from "./stage.ts";
import {
  answersToAutomaticTicket,
  answersToTicket,
  automaticRules,
  BUDGETS,
  PURCHASES,
  REFUND_MINOR,
  tokensIn,
  tokensInTools,
} from "./ticket.ts";

const TOOLKIT = ["@stripe/agent-toolkit@0.7.12", "@modelcontextprotocol/sdk@1.32.3", "stripe@17.7.0"];
const STRIPE_MS = { GET: 230, POST: 1200 };

async function converse(transport, play) {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(transport);
  const { tools } = await client.listTools();
  const answers = await play(
    async (name, input) => (await client.callTool({ name, arguments: input })).content[0].text,
  );
  await client.close();
  return { tools, ...answers };
}

function row(server, { tools, checks = [], ...answers }) {
  const [search, request] = [answers.search, answers.request].map(tokensIn);
  const status = checks.reduce((sum, text) => sum + tokensIn(text), 0);
  return {
    server,
    calls: 2 + checks.length,
    search,
    request,
    status,
    answers: search + request + status,
    tools: tools.length,
    "in tools": tokensInTools(tools),
  };
}

function overHttp({ url, agentKey }) {
  const headers = { Authorization: `Bearer ${agentKey}` };
  return new StreamableHTTPClientTransport(new URL("/mcp", url), { requestInit: { headers } });
}

/** It needs older versions of zod and stripe than ours, so it is installed apart. */
async function toolkitIn(folder, { stripeUrl, stripeKey }) {
  const flags = ["--prefix", folder, "--legacy-peer-deps", "--ignore-scripts", "--no-audit", "--loglevel=error"];
  execFileSync("npm", ["install", ...flags, ...TOOLKIT], { stdio: ["ignore", "ignore", "inherit"] });
  const require = createRequire(join(folder, "package.json"));
  const { StripeAgentToolkit } = require("@stripe/agent-toolkit/modelcontextprotocol");
  const actions = { paymentIntents: { read: true }, refunds: { create: true } };
  const toolkit = new StripeAgentToolkit({ secretKey: stripeKey, configuration: { actions } });

  // It has no option for the address, so its client is replaced before any call.
  if (!toolkit._stripe?.stripe) throw new Error("The toolkit cannot be pointed at the stand-in.");
  const { hostname: host, port } = new URL(stripeUrl);
  toolkit._stripe.stripe = require("stripe")(stripeKey, { host, port, protocol: "http" });

  const [ours, theirs] = InMemoryTransport.createLinkedPair();
  await toolkit.connect(theirs);
  return ours;
}

/** It cannot search by address. It is spared finding the customer, and lists just their three payments. */
async function toolkitsAnswers(call) {
  const search = await call("list_payment_intents", { limit: PURCHASES.length });
  const found = JSON.parse(search);
  if (found[0].receipt_email !== PURCHASES[0].email) throw new Error(`The search went wrong: ${search}`);
  const request = await call("create_refund", { payment_intent: found[0].id, amount: REFUND_MINOR });
  if (JSON.parse(request).amount !== REFUND_MINOR) throw new Error(`The refund went wrong: ${request}`);
  return { search, request };
}

/**
 * The toolkit passes on whole PaymentIntents, and the stand-in's have only the fields that Refundgate reads. This adds
 * the others that Stripe's types say are always sent, as null: a floor, since real values take more.
 */
function withStripesFields(search, folder) {
  const types = readFileSync(join(folder, "node_modules/stripe/types/PaymentIntents.d.ts"), "utf8");
  const [declaration] = /interface PaymentIntent \{.*?\n {4}\}/s.exec(types);
  const nulls = Object.fromEntries(declaration.match(/(?<=^ {6})\w+(?=:)/gm).map((field) => [field, null]));
  return JSON.stringify(JSON.parse(search).map((intent) => ({ ...nulls, ...intent })));
}

/** Gives `work` a sandbox that has the ticket's payments, and that answers at Stripe's pace. */
async function withShop(start, { isAutomatic }, work) {
  const sandbox = await start({ cronMs: 0, onLog() {} });
  const { stripe, db, agentId, workspaceId } = sandbox;
  try {
    for (const purchase of PURCHASES) {
      const { paymentIntentId } = stripe.createPayment(sandbox.stripeKey, purchase);
      await fetch(`${sandbox.url}/v1/payments`, {
        method: "POST",
        headers: { Authorization: `Bearer ${sandbox.recorderKey}` },
        body: JSON.stringify({ providerPaymentId: paymentIntentId }),
      });
    }
    if (isAutomatic) {
      const columns = "id, workspace_id, agent_id, currency, period, amount_minor";
      await db.batch([
        db
          .prepare("update workspaces set rules = ?, policy_version = policy_version + 1")
          .bind(automaticRules([agentId])),
        db
          .prepare(`insert into limits (${columns}) values ('lim_bench', ?, ?, 'usd', 'day', 50000)`)
          .bind(workspaceId, agentId),
      ]);
    }
    const serve = stripe.fetch;
    stripe.fetch = (request) => sleep(STRIPE_MS[request.method]).then(() => serve(request));
    return await work(sandbox);
  } finally {
    await sandbox.close();
  }
}

const automaticTicket = (start) =>
  withShop(start, { isAutomatic: true }, (sandbox) => converse(overHttp(sandbox), answersToAutomaticTicket));

export async function tokens({ against }) {
  const rows = [row("Refundgate, until an automatic refund is done", await automaticTicket(startSandbox))];
  if (against) {
    const other = await importFrom(against, "src/sandbox/sandbox.ts");
    rows.push(row(`The same, in ${against}`, await automaticTicket(other.startSandbox)));
  }
  const folder = mkdtempSync(join(tmpdir(), "refundgate-toolkit-"));
  try {
    await withShop(startSandbox, { isAutomatic: false }, async (sandbox) => {
      const ours = await converse(overHttp(sandbox), answersToTicket);
      const theirs = await converse(await toolkitIn(folder, sandbox), toolkitsAnswers);
      rows.push(
        row("Refundgate, until a request awaits a person", ours),
        row("Stripe's agent toolkit 0.7.12, on the stand-in's short objects", theirs),
        row("The same, with Stripe's other fields as null", {
          ...theirs,
          search: withStripesFields(theirs.search, folder),
        }),
      );
    });
  } finally {
    rmSync(folder, { recursive: true });
  }
  printTable("Calls and tokens (o200k) for one ticket", rows);
  console.log(
    `\nTargets: 2 calls, answers ${BUDGETS.automaticAnswers} or fewer (${BUDGETS.answers} if a person must approve), tools ${BUDGETS.tools} or fewer`,
  );
}
