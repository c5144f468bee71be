import { experimental_readRawConfig, type Unstable_RawConfig } from "wrangler";
import { z } from "zod";
import { DeployError, type Wrangler } from "./wrangler.ts";

export type Config = Unstable_RawConfig;

const REGIONS = ["wnam", "enam", "weur", "eeur", "apac", "oc"];

export function readConfig(): Config {
  const { rawConfig } = experimental_readRawConfig({ config: "wrangler.toml" });
  // Workers Builds deploys under the name chosen in the dashboard, whatever the file says.
  return { ...rawConfig, name: process.env.WRANGLER_CI_OVERRIDE_NAME ?? rawConfig.name };
}

export function checkSignedIn(wrangler: Wrangler, mayLogIn: boolean): void {
  // A build's token need not be allowed to ask who it is.
  if (process.env.CLOUDFLARE_API_TOKEN) return;
  try {
    wrangler.ask(["whoami", "--json"], z.object({ loggedIn: z.literal(true) }));
  } catch {
    if (!mayLogIn)
      throw new DeployError('wrangler is not signed in, or cannot reach Cloudflare. Run "npx wrangler login".');
    wrangler.converse(["login"]);
  }
}

export function accountId(wrangler: Wrangler, config: Config): string {
  const named = config.account_id || process.env.CLOUDFLARE_ACCOUNT_ID;
  if (named) return named;
  const { accounts } = wrangler.ask(
    ["whoami", "--json"],
    z.object({ accounts: z.array(z.object({ id: z.string() })) }),
  );
  const [only, another] = accounts;
  if (!only || another) throw new DeployError("Set CLOUDFLARE_ACCOUNT_ID to the account that you deploy to.");
  return only.id;
}

/** A deploy would create the database too, but only as the code that needs its tables goes live. */
export function prepareDatabase(wrangler: Wrangler, config: Config): void {
  const { database_id: id, database_name: name } = config.d1_databases?.find(({ binding }) => binding === "DB") ?? {};
  if (!id) {
    if (!name) throw new DeployError("wrangler.toml needs a D1 binding DB with a database_name.");
    const databases = wrangler.ask(["d1", "list", "--json"], z.array(z.object({ name: z.string() })));
    if (!databases.some((database) => database.name === name)) wrangler.tell(["d1", "create", name]);
  }
  wrangler.tell(["d1", "migrations", "apply", "DB", "--remote"]);
}

/** A deploy creates missing namespaces, but refuses one that an interrupted deploy left behind unless given its id. */
export function withExistingNamespaces(wrangler: Wrangler, config: Config): Config {
  const bindings = config.kv_namespaces ?? [];
  if (bindings.every(({ id }) => id)) return config;
  const existing = wrangler.ask(["kv", "namespace", "list"], z.array(z.object({ id: z.string(), title: z.string() })));
  const namespaces = bindings.map((namespace) => {
    const usualTitle = `${config.name}-${namespace.binding.toLowerCase().replaceAll("_", "-")}`;
    return { ...namespace, id: namespace.id ?? existing.find(({ title }) => title === usualTitle)?.id };
  });
  return { ...config, kv_namespaces: namespaces };
}

/** Null when it cannot be learnt, which costs only speed. */
export function databaseRegion(wrangler: Wrangler): string | null {
  const results = z.array(z.object({ meta: z.object({ served_by_region: z.string().toLowerCase() }) }));
  try {
    const [result] = wrangler.ask(["d1", "execute", "DB", "--remote", "--json", "--command", "SELECT 1"], results);
    return REGIONS.find((region) => region === result?.meta.served_by_region) ?? null;
  } catch {
    return null;
  }
}
