import { createRequire, enableCompileCache } from "node:module";
import manifest from "../../package.json" with { type: "json" };
import { errorCode, SandboxError } from "./errors.ts";

export type Wrangler = typeof import("wrangler");

/** wrangler's stable test harness has no fixed port, lasting data or hook for outgoing calls, so we use its unstable API. */
const PINNED_VERSION = manifest.devDependencies.wrangler;
const INSTALL = `npm install --save-dev --save-exact wrangler@${PINNED_VERSION}`;

function requireFromWrangler(): NodeJS.Require {
  try {
    // The current folder counts too, for a refundgate that is installed globally.
    const paths = [import.meta.dirname, process.cwd()];
    return createRequire(createRequire(import.meta.url).resolve("wrangler", { paths }));
  } catch (error) {
    if (errorCode(error) !== "MODULE_NOT_FOUND") throw error;
    throw new SandboxError(`The sandbox needs wrangler. Install it with: ${INSTALL}`);
  }
}

/** Miniflare and esbuild are wrangler's own copies, so the sandbox behaves like that wrangler's deploy. */
function load<Module>(name: string): Module {
  process.env.WRANGLER_SEND_METRICS = "false";
  process.env.CLOUDFLARE_CF_FETCH_ENABLED = "false";
  enableCompileCache();
  return requireFromWrangler()(name);
}

export function loadWrangler(): Wrangler {
  const { version } = load<{ version: string }>("wrangler/package.json");
  if (version !== PINNED_VERSION) {
    console.error(`The sandbox is made for wrangler ${PINNED_VERSION}, not ${version}. If it fails, run: ${INSTALL}`);
  }
  return load("wrangler");
}

export const loadMiniflare = () => load<typeof import("miniflare")>("miniflare");
export const loadEsbuild = () => load<typeof import("esbuild")>("esbuild");
