/**
 * Writes the fixture with the released code: `node test/upgrade/write.ts <a checkout of 1978da6, with node_modules>`.
 * Only a new case calls for that. A fixture that today's code cannot open is a fault in today's code.
 */
import { execFileSync } from "node:child_process";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { writeLedger } from "./write-ledger.ts";
import { writeSandbox } from "./write-sandbox.ts";

const RELEASE = "1978da6";
const FIXTURE = join(import.meta.dirname, "fixture");

const checkout = process.argv[2];
if (!checkout) throw new Error(`Give the path of a checkout of ${RELEASE}.`);
const git = (...args) => execFileSync("git", ["-C", checkout, ...args], { encoding: "utf8" });
if (!git("rev-parse", "HEAD").startsWith(RELEASE) || git("status", "--porcelain", "--untracked-files=no"))
  throw new Error(`${checkout} is not an unchanged checkout of ${RELEASE}.`);

/** The exports of these modules of the release, as one object. */
async function load(...paths) {
  const modules = await Promise.all(paths.map((path) => import(pathToFileURL(resolve(checkout, `${path}.ts`)).href)));
  return Object.assign({}, ...modules);
}

await writeLedger(load, FIXTURE);
await writeSandbox(load, FIXTURE);
