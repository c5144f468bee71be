/** What a cold Worker runs before its first answer. `npm run bench -- cold` times it. */
import { build } from "esbuild";
import { expect, it } from "vitest";
import workerBuild from "../../src/sandbox/worker-build.json" with { type: "json" };
import { AT_EVERY_START, eagerPackages } from "../support/eager-packages.ts";

const { metafile } = await build({ ...workerBuild, entryPoints: ["src/index.ts"], write: false, metafile: true });
const loadedBy = (file: string) => eagerPackages(metafile, file).filter((name) => !AT_EVERY_START.includes(name));

it("a start loads only what the Durable Objects need", () => {
  expect(eagerPackages(metafile, "src/index.ts")).toEqual(AT_EVERY_START);
});

it("a request loads no other transport's packages, and no provider's SDK", () => {
  expect(loadedBy("src/worker/app.ts")).toEqual(["hono"]);
  expect(loadedBy("src/api/app.ts")).toEqual(["hono", "jose", "zod"]);
  expect(loadedBy("src/console/app.tsx")).toEqual(["hono", "jose", "papaparse", "zod"]);
  expect(loadedBy("src/mcp/app.ts")).not.toContain("stripe");
});

it("the bundle holds zod's messages in English only", () => {
  const [{ inputs }] = Object.values(metafile.outputs);
  const locales = Object.keys(inputs).filter((path) => /zod\/.*locales\/(?!index)/.test(path));
  expect(locales.filter((path) => inputs[path].bytesInOutput > 0)).toEqual(["node_modules/zod/v4/locales/en.js"]);
});
