// The deploy and wrangler as real processes. Each takes a second to start, so whole deploys are in deploy.test.ts.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it, onTestFinished } from "vitest";
import { ACCOUNT_ID, startCloudflareApi } from "../support/cloudflare-api.ts";
import { NO_OTHER_CALLS } from "../support/wrangler-thread.ts";

const ROOT = join(import.meta.dirname, "../..");

async function runNode(args, variables) {
  const { account, url, stop } = await startCloudflareApi();
  account.workers.refundgate = { secrets: {}, vars: {} };
  const home = mkdtempSync(join(tmpdir(), "refundgate-deploy-"));
  onTestFinished(() => {
    stop();
    rmSync(home, { recursive: true });
  });
  const env = {
    ...NO_OTHER_CALLS,
    HOME: home,
    WRANGLER_CACHE_DIR: home,
    NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE,
    CLOUDFLARE_API_BASE_URL: url,
    ...variables,
  };
  const run = promisify(execFile)(process.execPath, args, { cwd: ROOT, env });
  const { code = 0, stdout, stderr } = await run.catch((failure) => failure);
  return { account, code, stdout, stderr };
}

it("asks nothing without a terminal, and fails when wrangler does", async () => {
  const { account, code, stderr } = await runNode(["scripts/deploy/main.ts"], {});
  expect([code, stderr]).toEqual([1, expect.stringContaining("npx wrangler login")]);
  expect(account.calls).toEqual([]);
});

it("gives wrangler its input, and reads its answers and its errors", { timeout: 180_000 }, async () => {
  const script = `
    import { z } from "zod";
    import { Wrangler } from "./scripts/deploy/wrangler.ts";
    const wrangler = new Wrangler();
    await wrangler.tell(["secret", "bulk"], '{"FORM_SECRET":"sample-value"}');
    const [{ name }] = await wrangler.ask(["secret", "list"], z.array(z.object({ name: z.string() })));
    console.log("Answers:", name, await wrangler.hasWorker("missing"));`;
  const signedIn = { CLOUDFLARE_API_TOKEN: "sample", CLOUDFLARE_ACCOUNT_ID: ACCOUNT_ID };
  const { account, stdout, stderr } = await runNode(["--input-type=module", "--eval", script], signedIn);
  expect(stdout, stderr).toContain("Answers: FORM_SECRET false");
  expect(account.workers.refundgate.secrets).toEqual({ FORM_SECRET: "sample-value" });
  expect(stdout + stderr).not.toContain("sample-value");
});
