/** What `doctor` looks at. Every call only reads. */
import { Client, SdkHttpError } from "@modelcontextprotocol/client";
import { type Whoami, whoamiSchema } from "../platform/operations/wire.ts";
import { readApiKey, readUrl, type Target } from "./environment.ts";
import { CliError, CustomerRequired } from "./errors.ts";
import { authorization, jsonOf, mcpTransport, scope, unexpectedAnswer } from "./gateway.ts";
import { checkConsole, checkReachable } from "./outside-checks.ts";
import { VERSION } from "./version.ts";

export interface Check {
  name: string;
  ok: boolean;
  detail: string;
}

const TIMEOUT_MS = 10_000;
const NOBODY = "doctor@refundgate.invalid";

const FACES_CUSTOMERS: Check = {
  name: "customer",
  ok: true,
  detail:
    "This agent is customer-facing, so each call must name a customer: send the Refundgate-Customer header " +
    "(forCustomer in the client), or use a customer token. Without either, a call gets customer_required.",
};

async function identify(target: Target): Promise<Whoami> {
  const url = `${target.url}/v1/whoami`;
  const response = await scope(url, { headers: authorization(target), signal: AbortSignal.timeout(TIMEOUT_MS) });
  const identity = whoamiSchema.safeParse(await jsonOf(response)).data;
  if (!identity) throw unexpectedAnswer(url, response.status);
  return identity;
}

/** A customer-facing key is tried for a customer who cannot exist. */
async function identifyAnyKey(target: Target): Promise<Whoami> {
  return identify(target).catch((error: unknown) => {
    if (!(error instanceof CustomerRequired)) throw error;
    return identify({ ...target, customer: NOBODY });
  });
}

async function listTools(target: Target): Promise<string[]> {
  const client = new Client({ name: "refundgate-doctor", version: VERSION });
  try {
    await client.connect(mcpTransport(target), { timeout: TIMEOUT_MS });
    const { tools } = await client.listTools(undefined, { timeout: TIMEOUT_MS });
    return tools.map(({ name }) => name);
  } catch (error) {
    if (error instanceof CliError) throw error;
    if (error instanceof SdkHttpError) throw unexpectedAnswer(`${target.url}/mcp`, error.status);
    throw new CliError(`${target.url}/mcp did not answer as an MCP server: ${(error as Error).message}`);
  } finally {
    await client.close();
  }
}

function sendingCheck({ paused }: Whoami): Check {
  const detail = paused
    ? "Paused: no refund is sent until an administrator resumes sending in the console or removes SENDS_PAUSED."
    : "Not paused.";
  return { name: "sending", ok: !paused, detail };
}

function connectionChecks({ connections }: Whoami): Check[] {
  if (connections.length === 0) {
    return [
      { name: "connection", ok: false, detail: "This agent has none. Give it one on the console's Agents page." },
    ];
  }
  return connections.map(({ name, working }) => ({
    name: "connection",
    ok: working,
    detail: working
      ? `${name} has no known problem.`
      : `${name} is not working. The console's Connections page says why.`,
  }));
}

/** Skips the checks that an earlier failure makes meaningless. */
export async function runChecks(): Promise<Check[]> {
  const checks: Check[] = [];
  async function attempt<Value>(name: string, work: () => Value | Promise<Value>, describe: (value: Value) => string) {
    try {
      const value = await work();
      checks.push({ name, ok: true, detail: describe(value) });
      return value;
    } catch (error) {
      if (!(error instanceof CliError)) throw error;
      checks.push({ name, ok: false, detail: error.message });
      return undefined;
    }
  }

  async function withOutsideChecks(origin: string): Promise<Check[]> {
    // Where a key has tried /mcp, that says more.
    if (!checks.some(({ name }) => name === "mcp")) await attempt("mcp", () => checkReachable(origin, "/mcp"), String);
    await attempt("webhooks", () => checkReachable(origin, "/webhooks/doctor"), String);
    await attempt("console", () => checkConsole(origin), String);
    return checks;
  }

  const url = await attempt("address", readUrl, (address) => address);
  const apiKey = await attempt("key", readApiKey, () => "REFUNDGATE_API_KEY is set.");
  if (!url) return checks;
  if (!apiKey) return withOutsideChecks(url);
  const identity = await attempt(
    "api",
    () => identifyAnyKey({ url, apiKey }),
    ({ agent, workspace, mode }) => `The key belongs to ${agent.name} in ${workspace.name} (${mode} mode).`,
  );
  if (!identity) return withOutsideChecks(url);
  const facesCustomers = identity.agent.faces === "customers";
  if (facesCustomers) checks.push(FACES_CUSTOMERS);
  // A token names its own customer, and refuses another.
  const customer = facesCustomers && !apiKey.startsWith("rg_customer_") ? NOBODY : undefined;
  await attempt(
    "mcp",
    () => listTools({ url, apiKey, customer }),
    (tools) => `Tools: ${tools.join(", ")}.`,
  );
  checks.push(sendingCheck(identity), ...connectionChecks(identity));
  return withOutsideChecks(url);
}
