import { randomBytes } from "node:crypto";
import { z } from "zod";
import { type Config, databaseRegion } from "./resources.ts";
import type { Deployment } from "./upload.ts";
import { DeployError, type Wrangler } from "./wrangler.ts";

const SIGNING_SECRETS = ["FORM_SECRET", "RECEIPT_SECRET"];

async function existingNames(
  wrangler: Wrangler,
  workerName: string,
  versionId: string | undefined,
): Promise<{ secrets: string[]; variables: string[] }> {
  const worker = ["--name", workerName];
  const secrets = await wrangler.ask(
    ["secret", "list", "--format", "json", ...worker],
    z.array(z.object({ name: z.string() })),
  );
  if (versionId === undefined) return { secrets: secrets.map(({ name }) => name), variables: [] };
  const bindings = z.array(z.object({ name: z.string(), type: z.string() }));
  const { resources } = await wrangler.ask(
    ["versions", "view", versionId, "--json", ...worker],
    z.object({ resources: z.object({ bindings }) }),
  );
  return {
    secrets: secrets.map(({ name }) => name),
    variables: resources.bindings.filter(({ type }) => ["plain_text", "json"].includes(type)).map(({ name }) => name),
  };
}

/** The names of the settings that wrangler.toml or the live Worker already has. */
export async function settingsBeforeUpload(wrangler: Wrangler, { name = "", vars = {} }: Config): Promise<string[]> {
  if (!(await wrangler.hasWorker(name))) return Object.keys(vars);
  const oldestFirst = await wrangler.ask(
    ["versions", "list", "--json", "--name", name],
    z.array(z.object({ id: z.string() })),
  );
  const { secrets, variables } = await existingNames(wrangler, name, oldestFirst.at(-1)?.id);
  return [...Object.keys(vars), ...secrets, ...variables];
}

/** Cloudflare may refuse the binding on an account with no sending domain, so it waits until there is a sender. */
export function withEmailBinding(config: Config, settingNames: string[]): Config {
  const bindings = config.send_email ?? [];
  if (!settingNames.includes("EMAIL_FROM") || bindings.some(({ name }) => name === "EMAIL")) return config;
  return { ...config, send_email: [...bindings, { name: "EMAIL" }] };
}

/** What must go live together with the code: its first call or cron creates the journal, which never moves. */
export async function settingsForUpload(wrangler: Wrangler, existing: string[]): Promise<Record<string, string>> {
  const region = existing.includes("LOCATION_HINT") ? null : await databaseRegion(wrangler);
  return region ? { LOCATION_HINT: region } : {};
}

/**
 * Stores what was given and fills in what is missing, all as secrets, which no deploy removes. It runs once the Worker
 * exists, so a listing that fails is always an error. Returns the name of every setting that the Worker now has.
 */
export async function storeSettings(
  wrangler: Wrangler,
  deployment: Deployment,
  given: Record<string, string>,
): Promise<Set<string>> {
  const { secrets, variables } = await existingNames(wrangler, deployment.workerName, deployment.versionId);
  const clash = variables.find((name) => name in given);
  if (clash) {
    throw new DeployError(
      `${clash} is a plain variable of the Worker. Change it where it was set, or delete it there.`,
    );
  }
  const present = new Set([...secrets, ...variables, ...Object.keys(given)]);
  const changes = { ...given };
  const fill = (name: string, make: () => string | null) => {
    const value = present.has(name) ? null : make();
    if (value !== null) changes[name] = value;
  };
  for (const name of SIGNING_SECRETS) fill(name, () => randomBytes(32).toString("base64url"));
  fill("PUBLIC_URL", () => deployment.workersDevUrl);

  const changed = Object.keys(changes);
  // Through standard input, so that no secret reaches a file or the list of processes.
  if (changed.length > 0)
    await wrangler.tell(["secret", "bulk", "--name", deployment.workerName], JSON.stringify(changes));
  if (changes.PUBLIC_URL) console.log(`PUBLIC_URL is now ${changes.PUBLIC_URL}`);
  return new Set([...present, ...changed]);
}
