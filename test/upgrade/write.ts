/**
 * Writes the fixture with the released code: `node test/upgrade/write.ts <a checkout of a release, with node_modules>`.
 * Only a new case calls for that. A fixture that today's code cannot open is a fault in today's code.
 */
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { writeShop } from "./format-2/write-shop.ts";
import { writeLedger } from "./write-ledger.ts";
import { writeSandbox } from "./write-sandbox.ts";

const RELEASES = [
  { commit: "1978da6", folder: "fixture", write: writeLedger, rejection: "note" },
  { commit: "b6ce72d", folder: "fixture/format-2", write: writeShop, rejection: "message" },
];
const COMMITS = RELEASES.map(({ commit }) => commit).join(" or ");

const checkout = process.argv[2];
if (!checkout) throw new Error(`Give the path of a checkout of ${COMMITS}.`);
const git = (...args) => execFileSync("git", ["-C", checkout, ...args], { encoding: "utf8" });
const release = RELEASES.find(({ commit }) => git("rev-parse", "HEAD").startsWith(commit));
if (!release || git("status", "--porcelain", "--untracked-files=no"))
  throw new Error(`${checkout} is not an unchanged checkout of ${COMMITS}.`);

/** The exports of these modules of the release, as one object. */
async function load(...paths) {
  const modules = await Promise.all(paths.map((path) => import(pathToFileURL(resolve(checkout, `${path}.ts`)).href)));
  return Object.assign({}, ...modules);
}

const folder = join(import.meta.dirname, release.folder);
const part = process.argv[3];
mkdirSync(folder, { recursive: true });
if (part !== "sandbox") await release.write(load, folder, checkout);
if (part !== "shop") await writeSandbox(load, folder, release.rejection);
