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

export async function checkSignedIn(wrangler: Wrangler, mayLogIn: boolean): Promise<void> {
  // A build's token need not be allowed to ask who it is.
  if (process.env.CLOUDFLARE_API_TOKEN) return;
  try {
    await wrangler.ask(["whoami", "--json"], z.object({ loggedIn: z.literal(true) }));
  } catch {
    if (!mayLogIn)
      throw new DeployError('wrangler is not signed in, or cannot reach Cloudflare. Run "npx wrangler login".');
    await wrangler.converse(["login"]);
  }
}

export async function accountId(wrangler: Wrangler, config: Config): Promise<string> {
  const named = config.account_id || process.env.CLOUDFLARE_ACCOUNT_ID;
  if (named) return named;
  const { accounts } = await wrangler.ask(
    ["whoami", "--json"],
    z.object({ accounts: z.array(z.object({ id: z.string() })) }),
  );
  const [only, another] = accounts;
  if (!only || another) throw new DeployError("Set CLOUDFLARE_ACCOUNT_ID to the account that you deploy to.");
  return only.id;
}

/** A deploy would create the database too, but only as the code that needs its tables goes live. */
export async function prepareDatabase(wrangler: Wrangler, config: Config): Promise<void> {
  const { database_id: id, database_name: name } = config.d1_databases?.find(({ binding }) => binding === "DB") ?? {};
  if (!id) {
    if (!name) throw new DeployError("wrangler.toml needs a D1 binding DB with a database_name.");
    const databases = await wrangler.ask(["d1", "list", "--json"], z.array(z.object({ name: z.string() })));
    if (!databases.some((database) => database.name === name)) {
      console.log(`Creating the database ${name}.`);
      // wrangler would tell the reader to add a second binding to wrangler.toml.
      await wrangler.tellQuietly(["d1", "create", name]);
    }
  }
  console.log("Applying any new migrations.");
  // wrangler would print the table of all migrations again after each one.
  await wrangler.tellQuietly(["d1", "migrations", "apply", "DB", "--remote"]);
}

/** A deploy creates missing namespaces, but refuses one that an interrupted deploy left behind unless given its id. */
export async function withExistingNamespaces(wrangler: Wrangler, config: Config): Promise<Config> {
  const bindings = config.kv_namespaces ?? [];
  if (bindings.every(({ id }) => id)) return config;
  const existing = await wrangler.ask(
    ["kv", "namespace", "list"],
    z.array(z.object({ id: z.string(), title: z.string() })),
  );
  const namespaces = bindings.map((namespace) => {
    const usualTitle = `${config.name}-${namespace.binding.toLowerCase().replaceAll("_", "-")}`;
    return { ...namespace, id: namespace.id ?? existing.find(({ title }) => title === usualTitle)?.id };
  });
  return { ...config, kv_namespaces: namespaces };
}

/** Null when it cannot be learnt, which costs only speed. */
export async function databaseRegion(wrangler: Wrangler): Promise<string | null> {
  const results = z.array(z.object({ meta: z.object({ served_by_region: z.string().toLowerCase() }) }));
  try {
    const [result] = await wrangler.ask(
      ["d1", "execute", "DB", "--remote", "--json", "--command", "SELECT 1"],
      results,
    );
    return REGIONS.find((region) => region === result?.meta.served_by_region) ?? null;
  } catch {
    return null;
  }
}
