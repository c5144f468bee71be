import { createRequire, enableCompileCache } from "node:module";
import { errorCode, SandboxError } from "./errors.ts";

export type Wrangler = typeof import("wrangler");

function requireFromWrangler(): NodeJS.Require {
  try {
    // The current folder counts too, for a refundgate that is installed globally.
    const paths = [import.meta.dirname, process.cwd()];
    return createRequire(createRequire(import.meta.url).resolve("wrangler", { paths }));
  } catch (error) {
    if (errorCode(error) !== "MODULE_NOT_FOUND") throw error;
    throw new SandboxError("The sandbox needs wrangler. Install it with: npm install --save-dev wrangler");
  }
}

/** Miniflare and esbuild are wrangler's own copies, so the sandbox behaves like that wrangler's deploy. */
function load<Module>(name: string): Module {
  process.env.WRANGLER_SEND_METRICS = "false";
  process.env.CLOUDFLARE_CF_FETCH_ENABLED = "false";
  enableCompileCache();
  return requireFromWrangler()(name);
}

export const loadWrangler = () => load<Wrangler>("wrangler");
export const loadMiniflare = () => load<typeof import("miniflare")>("miniflare");
export const loadEsbuild = () => load<typeof import("esbuild")>("esbuild");
