import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";

let project: string;

function write(path: string, content: string | object) {
  mkdirSync(dirname(join(project, path)), { recursive: true });
  writeFileSync(join(project, path), typeof content === "string" ? content : JSON.stringify(content));
}

// A project whose one development dependency is a local folder, so that the real npm needs no registry.
beforeEach(() => {
  project = realpathSync(mkdtempSync(join(tmpdir(), "refundgate-launcher-")));
  cpSync("scripts/launch.mjs", join(project, "scripts/launch.mjs"));
  const manifest = { name: "sample", devDependencies: { tool: "file:tool" } };
  write("package.json", manifest);
  write("package-lock.json", {
    lockfileVersion: 3,
    packages: {
      "": manifest,
      "node_modules/tool": { resolved: "tool", link: true },
      tool: { version: "1.0.0", dev: true },
    },
  });
  write("tool/package.json", { name: "tool", version: "1.0.0" });
  write("tool/index.js", "module.exports = 'installed';");
  write("main.js", "console.log(require('tool'), ...process.argv.slice(2));");
});

afterEach(() => rmSync(project, { recursive: true, force: true }));

const LAUNCH = ["scripts/launch.mjs", "main.js"];

function launch(args = LAUNCH, env = {}) {
  return spawnSync(process.execPath, args, { cwd: project, encoding: "utf8", env: { ...process.env, ...env } });
}

test("installs development dependencies and leaves standard output to the script", () => {
  const result = launch([...LAUNCH, "--json", "two words"], { NODE_ENV: "production" });
  expect(result).toMatchObject({ status: 0, stdout: "installed --json two words\n" });
});

test("installs again only when the lockfile changes", () => {
  expect(launch().stderr).toContain("Installing dependencies");
  expect(launch().stderr).toBe("");
  appendFileSync(join(project, "package-lock.json"), "\n");
  expect(launch().stderr).toContain("Installing dependencies");
});

test("does not run the script after a failed install", () => {
  write("package-lock.json", "not a lockfile");
  expect(launch()).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining("npm ci failed") });
});

test("puts its Node and the project's programs first on PATH, and passes on the exit code", () => {
  write("main.js", "console.log(process.env.PATH); process.exitCode = 7;");
  const { status, stdout } = launch();
  expect(status).toBe(7);
  expect(stdout.split(delimiter).slice(0, 2)).toEqual([dirname(process.execPath), join(project, "node_modules/.bin")]);
});

test.each(["SIGINT", "SIGTERM"] as const)("forwards %s", async (signal) => {
  write("main.js", `process.on("${signal}", () => process.exit(9)); console.log("up"); setInterval(() => {}, 1000);`);
  const launcher = spawn(process.execPath, LAUNCH, { cwd: project });
  await once(launcher.stdout, "data");
  launcher.kill(signal);
  expect(await once(launcher, "exit")).toEqual([9, null]);
});

test("on an old Node without micromamba, says in one line what to install", () => {
  write("old-node.cjs", "Object.defineProperty(process, 'version', { value: 'v22.18.0' });");
  const { status, stderr } = launch(["--require", "./old-node.cjs", ...LAUNCH], { PATH: project });
  expect(status).toBe(1);
  expect(stderr).toMatch(/^Refundgate needs Node 22\.19 or later.*Install Node 24.*\n$/);
});
