// Usage: node scripts/launch.mjs SCRIPT [ARGS...]
// Finds a recent Node, installs the dependencies and runs SCRIPT. This file must itself run on Node 20.
import { spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const NODE_FOLDER = join(ROOT, ".refundgate", "node");
const STAMP_FILE = join(ROOT, "node_modules", ".refundgate-installed");
const PARENT_CHECK_MS = 250;

// Set-up writes to standard error, so that standard output holds only what SCRIPT prints.
const SET_UP = { cwd: ROOT, stdio: ["ignore", 2, 2] };

let child;
let stopSignal;

function fail(message) {
  console.error(message);
  process.exit(1);
}

function stop(signal) {
  stopSignal = signal;
  child?.kill(signal);
}

/** Runs a program to its end and returns its exit code. If we were told to stop meanwhile, exits with it. */
async function run(command, args, options) {
  child = spawn(command, args, options);
  const [code, signal] = await once(child, "exit").catch((error) => fail(`Cannot run ${command}: ${error.message}`));
  const exitCode = code ?? 128 + constants.signals[signal];
  if (stopSignal) process.exit(exitCode);
  return exitCode;
}

/** On Linux, npm runs us through a shell that outlives it. That shell's parent shows whether npm is still there. */
function parentOfNpmShell() {
  if (!process.env.npm_lifecycle_event) return undefined;
  try {
    return /^\d+ \((?:sh|dash)\) \S (\d+)/.exec(readFileSync(`/proc/${process.ppid}/stat`, "utf8"))?.[1];
  } catch {
    return undefined;
  }
}

function stopWithParent() {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, stop);
  const ancestors = () => `${process.ppid} ${parentOfNpmShell()}`;
  const atStart = ancestors();
  setInterval(() => {
    if (!stopSignal && ancestors() !== atStart) stop("SIGTERM");
  }, PARENT_CHECK_MS).unref();
}

function isRecent(version) {
  const [major, minor] = version.replace("v", "").split(".").map(Number);
  return major > 22 || (major === 22 && minor >= 19);
}

function versionOf(program) {
  return spawnSync(program, ["--version"], { encoding: "utf8" }).stdout?.trim() ?? "";
}

async function chooseNode() {
  if (isRecent(process.version)) return process.execPath;
  const node = join(NODE_FOLDER, "bin", "node");
  if (isRecent(versionOf(node))) return node;
  const advice = "Install Node 24 from https://nodejs.org and try again.";
  if (!versionOf("micromamba")) fail(`Refundgate needs Node 22.19 or later, and this is ${process.version}. ${advice}`);
  console.error(`Node ${process.version} is too old. Installing Node 24 in ${NODE_FOLDER}`);
  rmSync(NODE_FOLDER, { recursive: true, force: true });
  const exitCode = await run(
    "micromamba",
    ["create", "-y", "-p", NODE_FOLDER, "-c", "conda-forge", "nodejs=24"],
    SET_UP,
  );
  if (exitCode !== 0) fail(`micromamba could not install Node. ${advice}`);
  return node;
}

async function installDependencies(env) {
  const lockfile = readFileSync(join(ROOT, "package-lock.json"));
  const stamp = `${process.platform} ${process.arch} ${createHash("sha256").update(lockfile).digest("hex")}`;
  if (existsSync(STAMP_FILE) && readFileSync(STAMP_FILE, "utf8") === stamp) return;
  console.error("Installing dependencies");
  const args = ["ci", "--include=dev", "--include=optional", "--no-audit", "--no-fund"];
  // npm ci also builds the client, which the examples import.
  const exitCode = await run("npm", args, { ...SET_UP, env, shell: process.platform === "win32" });
  if (exitCode !== 0) fail("npm ci failed, so the dependencies are not installed.");
  writeFileSync(STAMP_FILE, stamp);
}

const scriptAndArgs = process.argv.slice(2);
if (scriptAndArgs.length === 0) fail("Usage: node scripts/launch.mjs SCRIPT [ARGS...]");
stopWithParent();
const node = await chooseNode();
const PATH = [dirname(node), join(ROOT, "node_modules", ".bin"), process.env.PATH].join(delimiter);
const env = { ...process.env, PATH };
await installDependencies(env);
process.exit(await run(node, scriptAndArgs, { env, stdio: "inherit" }));
