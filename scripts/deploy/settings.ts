import { randomBytes } from "node:crypto";
import { z } from "zod";
import { type Config, databaseRegion } from "./resources.ts";
import type { Deployment } from "./upload.ts";
import { DeployError, type Wrangler } from "./wrangler.ts";

const SIGNING_SECRETS = ["FORM_SECRET", "RECEIPT_SECRET"];

function existingNames(
  wrangler: Wrangler,
  workerName: string,
  versionId: string | undefined,
): { secrets: string[]; variables: string[] } {
  const worker = ["--name", workerName];
  const secrets = wrangler.ask(
    ["secret", "list", "--format", "json", ...worker],
    z.array(z.object({ name: z.string() })),
  );
  if (versionId === undefined) return { secrets: secrets.map(({ name }) => name), variables: [] };
  const bindings = z.array(z.object({ name: z.string(), type: z.string() }));
  const { resources } = wrangler.ask(
    ["versions", "view", versionId, "--json", ...worker],
    z.object({ resources: z.object({ bindings }) }),
  );
  return {
    secrets: secrets.map(({ name }) => name),
    variables: resources.bindings.filter(({ type }) => ["plain_text", "json"].includes(type)).map(({ name }) => name),
  };
}

function hasLocationHint(wrangler: Wrangler, { name = "", vars = {} }: Config): boolean {
  if ("LOCATION_HINT" in vars) return true;
  if (!wrangler.hasWorker(name)) return false;
  const oldestFirst = wrangler.ask(
    ["versions", "list", "--json", "--name", name],
    z.array(z.object({ id: z.string() })),
  );
  const { secrets, variables } = existingNames(wrangler, name, oldestFirst.at(-1)?.id);
  return [...secrets, ...variables].includes("LOCATION_HINT");
}

/** What must go live together with the code: its first call or cron creates the journal, which never moves. */
export function settingsForUpload(wrangler: Wrangler, config: Config): Record<string, string> {
  const region = hasLocationHint(wrangler, config) ? null : databaseRegion(wrangler);
  return region ? { LOCATION_HINT: region } : {};
}

/**
 * Stores what was given and fills in what is missing, all as secrets, which no deploy removes. It runs once the Worker
 * exists, so a listing that fails is always an error. Returns the name of every setting that the Worker now has.
 */
export function storeSettings(wrangler: Wrangler, deployment: Deployment, given: Record<string, string>): Set<string> {
  const { secrets, variables } = existingNames(wrangler, deployment.workerName, deployment.versionId);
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
  if (changed.length > 0) wrangler.tell(["secret", "bulk", "--name", deployment.workerName], JSON.stringify(changes));
  if (changes.PUBLIC_URL) console.log(`PUBLIC_URL is now ${changes.PUBLIC_URL}`);
  return new Set([...present, ...changed]);
}
