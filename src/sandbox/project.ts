import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { BuildOptions } from "esbuild";
import type { V4WorkerOptions } from "miniflare";
import { keepSourceMap, WORKER_FILE } from "./stack-traces.ts";
import { loadEsbuild, loadWrangler, type Wrangler } from "./tools.ts";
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
  controlScript: string;
  compatibilityDate: string | undefined;
  workerOptions: Partial<V4WorkerOptions>;
  vars: Record<string, unknown>;
  crons: string[];
  migrations: Migration[];
}

/** The package has no source. Its dist is bundled in the same way, with the dependencies that the user installed. */
function workerScript(entryPoint: string, packagedAs: string, options?: BuildOptions): Promise<string> {
  return bundleWorker(IS_PACKAGED ? join(PROJECT_ROOT, "dist", packagedAs) : entryPoint, options);
}

export async function bundleWorker(entryPoint: string, options: BuildOptions = {}): Promise<string> {
  const { outputFiles } = await loadEsbuild().build({
    ...(workerBuild as BuildOptions),
    ...options,
    absWorkingDir: PROJECT_ROOT,
    entryPoints: [entryPoint],
    outfile: WORKER_FILE,
    sourcemap: "external",
    sourcesContent: false,
    write: false,
    logLevel: "silent",
  });
  const textOf = (ending: string) => outputFiles.find(({ path }) => path.endsWith(ending))?.text ?? "";
  const script = textOf(".js");
  keepSourceMap(script, textOf(".map"));
  return script;
}

function readMigrations({ unstable_splitSqlQuery: splitSql }: Wrangler, folder: string): Migration[] {
  return readdirSync(folder)
    .filter((name) => name.endsWith(".sql"))
    .sort()
    .map((name) => ({ name, statements: splitSql(readFileSync(join(folder, name), "utf8")) }));
}

async function readProject(): Promise<Project> {
  const wrangler = loadWrangler();
  const config = wrangler.unstable_readConfig({ config: join(PROJECT_ROOT, "wrangler.toml"), env: "" });
  // wrangler looks for .dev.vars and .env beside the config file, so it is told of one in a folder with neither.
  const { workerOptions } = wrangler.unstable_getMiniflareWorkerOptions({
    ...config,
    userConfigPath: join(import.meta.dirname, "wrangler.toml"),
  });
  // Its variables could still come from the environment, and its module rules do not apply to a bundle.
  const { bindings: _variables, modulesRules: _rules, ...resources } = workerOptions;
  const [script, accessScript, controlScript] = await Promise.all([
    workerScript(config.main ?? "src/index.ts", "worker.js"),
    workerScript("src/sandbox/access/worker.ts", "sandbox-access.js", { minify: false }),
    workerScript("src/sandbox/control-worker.ts", "sandbox-control.js", { minify: false }),
  ]);
  return {
    name: config.name ?? "refundgate",
    script,
    accessScript,
    controlScript,
    compatibilityDate: config.compatibility_date,
    workerOptions: resources as Partial<V4WorkerOptions>,
    vars: config.vars,
    crons: config.triggers.crons ?? [],
    migrations: readMigrations(wrangler, join(PROJECT_ROOT, config.d1_databases[0]?.migrations_dir ?? "migrations")),
  };
}

let project: Promise<Project> | undefined;

/** Read and bundled once, however many sandboxes the process starts. */
export function loadProject(): Promise<Project> {
  project ??= readProject();
  return project;
}
