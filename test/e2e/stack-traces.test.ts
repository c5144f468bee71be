/** The Worker is minified, and a stack trace must still lead to the source. */
import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { SourceMap } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it, onTestFinished, vi } from "vitest";
import { bundleWorker } from "../../src/sandbox/project.ts";
import { startSandbox } from "../../src/sandbox/sandbox.ts";

const lineOf = (file: string, line: number) => readFileSync(file, "utf8").split("\n")[line - 1];

it("the sandbox shows a logged error with the source's files and lines", async () => {
  const logs = [];
  const adapt = async (project) => ({ ...project, script: await bundleWorker("test/support/logging-worker.ts") });
  const sandbox = await startSandbox({ seed: false, cronMs: 0, adapt, onLog: (line) => logs.push(line) });
  onTestFinished(sandbox.close);
  await sandbox.db.exec("drop table jobs");
  await sandbox.tickCron();
  const [, file, line] = await vi.waitUntil(() => /at (src\/worker\/jobs\.ts):(\d+):\d+/.exec(logs.join("\n")), {
    timeout: 20_000,
  });
  expect(lineOf(file, Number(line))).toContain("listDueJobs");
  expect(logs.join("\n")).not.toMatch(/worker\.js:\d/);
});

it("a deploy uploads a minified script, and a source map that leads back from it", async () => {
  const folder = mkdtempSync(join(tmpdir(), "refundgate-upload-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "upload");
  const wrangler = "node_modules/wrangler/bin/wrangler.js";
  await promisify(execFile)(process.execPath, [wrangler, "deploy", "--dry-run", "--outfile", file]);
  const body = readFileSync(file, "utf8");
  const headers = { "Content-Type": `multipart/form-data; boundary=${/^--(\S+)/.exec(body)[1]}` };
  const upload = await new Response(body, { headers }).formData();

  const script = await upload.get("index.js").text();
  expect(script).not.toContain("function servicesFor");
  expect(script).not.toMatch(/"servicesFor"/);
  expect(script).toMatch(/ as Journal,[\w$]+ as RefundRequest,/);

  const words = "A RefundRequest must be addressed by name";
  const before = script.slice(0, script.indexOf(words)).split("\n");
  const map = new SourceMap(JSON.parse(await upload.get("index.js.map").text()));
  const { fileName, lineNumber } = map.findOrigin(before.length, before.at(-1).length);
  expect(fileName).toMatch(/src\/worker\/objects\.ts$/);
  expect(lineOf("src/worker/objects.ts", lineNumber)).toContain(words);
});
