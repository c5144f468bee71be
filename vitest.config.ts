import { availableParallelism } from "node:os";
import { cloudflareTest, readD1Migrations } from "@cloudflare/vitest-pool-workers";
import { defineConfig } from "vitest/config";

process.env.WRANGLER_SEND_METRICS = "false";
process.env.CLOUDFLARE_CF_FETCH_ENABLED = "false";

// The Worker imports the console's script as text, so no test may run it.
const assetsInclude = ["**/*.browser.js"];
// Loading the product takes longer than most files' tests, so files share a process. Each makes its own world or sandbox.
const shared = { isolate: false, setupFiles: ["test/support/tidy.ts"], testTimeout: 60_000, hookTimeout: 120_000 };

// These get processes of their own, and start first. One changes the list of providers before the product is loaded,
// and the other is so long that it would otherwise run on by itself at the end.
const ALONE = ["test/node/third-provider.test.ts", "test/node/simulation.test.ts"];

export default defineConfig({
  logLevel: "error",
  test: {
    // Some tests wait for a retry or a rate limit, and one more worker keeps the cores busy meanwhile.
    maxWorkers: availableParallelism() + 1,
    globalSetup: "test/support/global-setup.ts",
    projects: [
      // Plain Node: pure code, the stand-ins, the adapters and the simulation.
      { assetsInclude, test: { name: "node", include: ["test/node/**/*.test.ts"], exclude: ALONE, ...shared } },
      { assetsInclude, test: { name: "alone", include: ALONE, ...shared, isolate: true } },
      // Inside workerd on real D1, with a clock that the test moves.
      {
        // Stripe's package has source maps without sources, and each would print a warning.
        logLevel: "error",
        assetsInclude,
        plugins: [
          cloudflareTest(async () => ({
            miniflare: {
              compatibilityDate: "2026-08-15",
              compatibilityFlags: ["nodejs_compat", "global_fetch_strictly_public"],
              kvNamespaces: ["OAUTH_KV"],
              d1Databases: ["DB"],
              bindings: { MIGRATIONS: await readD1Migrations("migrations") },
            },
          })),
        ],
        test: { name: "workerd", include: ["test/workerd/**/*.test.ts"], ...shared },
      },
      // From outside, against the sandbox: the real Worker, its queue and its objects.
      { assetsInclude, test: { name: "e2e", include: ["test/e2e/**/*.test.ts"], ...shared } },
    ],
  },
});
