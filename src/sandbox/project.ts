import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { BuildOptions } from "esbuild";
import type { V4WorkerOptions } from "miniflare";
import { loadEsbuild, loadWrangler } from "./tools.ts";
import workerBuild from "./worker-build.json" with { type: "json" };

export const PROJECT_ROOT = join(import.meta.dirname, "../..");
const IS_PACKAGED = import.meta.url.endsWith(".js");

export interface Migration {
  name: string;
  statements: string[];
}

/** What wrangler would deploy. */
export interface Project {
  name: string;
  script: string;
  accessScript: string;
  compatibilityDate: string | undefined;
  workerOptions: Partial<V4WorkerOptions>;
  vars: Record<string, unknown>;
  crons: string[];
  migrations: Migration[];
}

/** A checkout bundles its source afresh. The package has no source, and holds the same bundles ready in dist. */
async function workerScript(entryPoint: string, packagedAs: string): Promise<string> {
  if (IS_PACKAGED) return readFileSync(join(PROJECT_ROOT, "dist", packagedAs), "utf8");
  return bundleWorker(entryPoint);
}

export async function bundleWorker(entryPoint: string): Promise<string> {
  const { outputFiles } = await loadEsbuild().build({
    ...(workerBuild as BuildOptions),
    absWorkingDir: PROJECT_ROOT,
    entryPoints: [entryPoint],
    write: false,
    logLevel: "silent",
  });
  return outputFiles.map((file) => file.text).join("");
}

function readMigrations(folder: string): Migration[] {
  const { unstable_splitSqlQuery: splitSql } = loadWrangler();
  return readdirSync(folder)
    .filter((name) => name.endsWith(".sql"))
    .sort()
    .map((name) => ({ name, statements: splitSql(readFileSync(join(folder, name), "utf8")) }));
}

export async function loadProject(): Promise<Project> {
  const wrangler = loadWrangler();
  const config = wrangler.unstable_readConfig({ config: join(PROJECT_ROOT, "wrangler.toml"), env: "" });
  // wrangler looks for .dev.vars and .env beside the config file, so it is told of one in a folder with neither.
  const { workerOptions } = wrangler.unstable_getMiniflareWorkerOptions({
    ...config,
    userConfigPath: join(import.meta.dirname, "wrangler.toml"),
  });
  // Its variables could still come from the environment, and its module rules do not apply to a bundle.
  const { bindings: _variables, modulesRules: _rules, ...resources } = workerOptions;
  const [script, accessScript] = await Promise.all([
    workerScript(config.main ?? "src/index.ts", "worker.js"),
    workerScript("src/sandbox/access/worker.ts", "sandbox-access.js"),
  ]);
  return {
    name: config.name ?? "refundgate",
    script,
    accessScript,
    compatibilityDate: config.compatibility_date,
    workerOptions: resources as Partial<V4WorkerOptions>,
    vars: config.vars,
    crons: config.triggers.crons ?? [],
    migrations: readMigrations(join(PROJECT_ROOT, config.d1_databases[0]?.migrations_dir ?? "migrations")),
  };
}
