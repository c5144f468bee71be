// One deploy of the real Worker through real processes. It takes seconds, so the other cases are in deploy.test.ts.
import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it, onTestFinished } from "vitest";
import { Settings } from "../../src/platform/settings.ts";
import { ACCESS_TOKEN, ACCOUNT_ID, AUDIENCE, startCloudflareApi } from "../support/cloudflare-api.ts";
import { NO_OTHER_CALLS } from "../support/wrangler-thread.ts";

const ROOT = join(import.meta.dirname, "../..");

it("takes an empty account to a gateway behind Access, with the real wrangler", { timeout: 180_000 }, async () => {
  const { account, url, stop } = await startCloudflareApi();
  const home = mkdtempSync(join(tmpdir(), "refundgate-deploy-"));
  onTestFinished(() => {
    stop();
    rmSync(home, { recursive: true });
  });
  const env = {
    HOME: home,
    WRANGLER_CACHE_DIR: home,
    // A deploy starts wrangler ten times.
    NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE,
    CLOUDFLARE_API_BASE_URL: url,
    CLOUDFLARE_API_TOKEN: "sample",
    CLOUDFLARE_ACCOUNT_ID: ACCOUNT_ID,
    ACCESS_API_TOKEN: ACCESS_TOKEN,
    ...NO_OTHER_CALLS,
  };
  const args = ["scripts/deploy/main.ts", "--owner-emails=ana@example.com"];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { cwd: ROOT, env });

  const { secrets, migrationsAtUpload } = account.workers.refundgate;
  expect(migrationsAtUpload).toBe(readdirSync(join(ROOT, "migrations")).filter((name) => name.endsWith(".sql")).length);
  expect([account.databases.length, account.namespaces.length, account.queues.length]).toEqual([1, 1, 3]);
  expect(secrets).toMatchObject({
    PUBLIC_URL: "https://refundgate.sample.workers.dev",
    ACCESS_TEAM_URL: "https://sample.cloudflareaccess.com",
    ACCESS_AUD: AUDIENCE,
    LOCATION_HINT: "weur",
  });
  expect(() => new Settings(secrets).checkAll()).not.toThrow();
  expect(account.access.apps).toMatchObject([
    {
      destinations: [{ uri: "refundgate.sample.workers.dev/admin" }, { uri: "refundgate.sample.workers.dev/admin/*" }],
      policies: [{ decision: "allow", include: [{ email: { email: "ana@example.com" } }] }],
    },
  ]);
  const accessChanges = account.calls.filter((call) => call.includes("/access/") && !call.startsWith("GET"));
  expect(accessChanges).toEqual(["POST /access/policies", "POST /access/apps"]);
  expect(stdout).toContain("One-time PIN");
  for (const secret of [secrets.FORM_SECRET, secrets.RECEIPT_SECRET, ACCESS_TOKEN]) {
    expect(stdout + stderr).not.toContain(secret);
  }
});
