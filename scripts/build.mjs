// Builds the package into dist, since Node strips no types under node_modules. This file must run on Node 20.
import { execFileSync } from "node:child_process";
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

// `npx refundgate` in a clone makes npm prepare it, perhaps before anything is installed. That command runs the source.
if (process.env.REFUNDGATE_SKIP_BUILD || process.env.npm_command === "exec") process.exit(0);
process.chdir(join(import.meta.dirname, ".."));
const { build } = await import("esbuild");
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

const BUNDLES = [
  {
    ...JSON.parse(readFileSync("src/sandbox/worker-build.json", "utf8")),
    entryPoints: {
      worker: "src/index.ts",
      "sandbox-access": "src/sandbox/access/worker.ts",
      "sandbox-control": "src/sandbox/control-worker.ts",
    },
    // Imported and never copied in, so that a user's audit sees them and their patches take effect.
    packages: "external",
    // In one file, every package would be imported at the top, and so would run at each start of the user's Worker.
    splitting: true,
    chunkNames: "worker-parts/[name]-[hash]",
    // The user's own bundler does that, and its source map leads back to these files.
    minify: false,
    outdir: "dist",
  },
  { entryPoints: { client: "src/client/index.ts" }, outdir: "dist", platform: "neutral", packages: "external" },
  {
    entryPoints: ["src/cli/main.ts"],
    // As deep as src/sandbox, which finds the package's root from its own folder.
    outdir: "dist/cli",
    platform: "node",
    external: Object.keys(dependencies),
    // Only `dev` loads the sandbox, so the other commands start on Node 20.
    splitting: true,
    // Bundled CommonJS packages still require Node's own modules.
    banner: {
      js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
    },
  },
];

/** The licences of bundled packages must travel with their code. */
function licencesOf(results) {
  const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const folders = new Set(inputs.flatMap((path) => /^[^:]*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  return [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    return [`${name} ${version} (${license})`, ...files.map((file) => readFileSync(join(folder, file), "utf8"))].join(
      "\n\n",
    );
  });
}

rmSync("dist", { recursive: true, force: true });
const shared = { bundle: true, format: "esm", target: "node20", metafile: true, logLevel: "warning" };
const results = await Promise.all(BUNDLES.map((options) => build({ ...shared, ...options })));
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", licencesOf(results).join("\n\n----\n\n"));
copyFileSync("scripts/worker.d.ts", "dist/worker.d.ts");
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.build.json"], {
  stdio: ["ignore", 2, 2],
});
