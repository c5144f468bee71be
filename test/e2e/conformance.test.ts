/** The official scenarios that apply to any server. The rest call fixture tools that a product does not have. */
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { startKeyProxy } from "../support/conformance-proxy.ts";
import { useGateway } from "../support/gateway.ts";

const gateway = useGateway();

test.each([
  ["2025-11-25", "server-initialize", 2],
  ["2025-11-25", "ping", 2],
  ["2025-11-25", "tools-list", 3],
  ["2025-11-25", "dns-rebinding-protection", 2],
  ["2026-07-28", "tools-list", 4],
  ["2026-07-28", "dns-rebinding-protection", 2],
  ["2026-07-28", "http-header-validation", 14],
  ["2026-07-28", "server-stateless", 24],
  ["2026-07-28", "caching", 4],
])("%s %s passes %i checks", async (version, scenario, passing) => {
  const proxy = await startKeyProxy(gateway.sandbox.url, gateway.sandbox.agentKey);
  onTestFinished(proxy.close);
  const { code, stdout, stderr } = await promisify(execFile)(process.execPath, [
    "node_modules/.bin/conformance",
    "server",
    `--url=${proxy.url}/mcp`,
    `--scenario=${scenario}`,
    `--spec-version=${version}`,
    "--expected-failures=test/support/conformance-baseline.yml",
  ]).then(
    (output) => ({ code: 0, ...output }),
    (failure) => failure,
  );
  expect(code, stdout + stderr).toBe(0);
  expect(Number(/Passed: (\d+)\//.exec(stdout)?.[1]), stdout).toBe(passing);
});
