import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";

/** A part may import only from those on later lines. */
const LAYERS = [
  ["index.ts"],
  ["worker/"],
  ["api/", "mcp/", "console/"],
  ...["workspaces", "privacy", "reports", "review", "refunds", "payments", "notifications", "auth"].map((feature) => [
    `features/${feature}/`,
  ]),
  ["platform/"],
  ["providers/"],
  ["core/"],
];
const isTool = (path: string) => /^src\/(sandbox|cli|client)\//.test(path);
const folderOf = (path: string) => LAYERS.flat().find((part) => path.startsWith(`src/${part}`));
const rankOf = (path: string) => LAYERS.findIndex((parts) => parts.includes(folderOf(path)));

const imports = globSync("src/**/*.{ts,tsx}").flatMap((from) =>
  [
    ...readFileSync(from, "utf8").matchAll(/^(?:import|export)( type)?\b[^;=]*?from "([^"]+)"|import\("([^"]+)"\)/gm),
  ].map(([, isType, named, loaded]) => {
    const target = named ?? loaded;
    return { from, to: target.startsWith(".") ? join(dirname(from), target) : target, isType: Boolean(isType) };
  }),
);
const within = (prefix: string) => imports.filter(({ from }) => from.startsWith(prefix));

it("every file of the Worker is in a known part", () => {
  expect(globSync("src/**/*.{ts,tsx}").filter((file) => !isTool(file) && rankOf(file) === -1)).toEqual([]);
});

it("imports point down the layers", () => {
  const crossing = imports.filter(
    ({ from, to }) => rankOf(from) >= 0 && to.startsWith("src/") && rankOf(to) >= 0 && folderOf(from) !== folderOf(to),
  );
  expect(crossing.length).toBeGreaterThan(200);
  expect(crossing.filter(({ from, to }) => rankOf(to) <= rankOf(from))).toEqual([]);
});

it("core imports only itself and a hash, and reads no clock", () => {
  expect(within("src/core/").filter(({ to }) => !/^(src\/core\/|@noble\/hashes)/.test(to))).toEqual([]);
  expect(
    globSync("src/core/**/*.ts").filter((file) =>
      /Date\.now|new Date\(\)|Math\.random|\bawait\b/.test(readFileSync(file, "utf8")),
    ),
  ).toEqual([]);
});

it("the client imports nothing from outside at run time", () => {
  expect(within("src/client/").filter(({ to, isType }) => !isType && !to.startsWith("src/client/"))).toEqual([]);
});

it("the Worker imports nothing of the sandbox, and a stand-in nothing of the Worker", () => {
  const isSandbox = (path: string) => /^src\/(sandbox|cli)\//.test(path);
  expect(imports.filter(({ from, to }) => !isSandbox(from) && isSandbox(to))).toEqual([]);
  const standIns = [...within("src/sandbox/stripe/"), ...within("src/sandbox/clip/")];
  expect(standIns.filter(({ to }) => to.startsWith("src/") && !to.startsWith("src/sandbox/"))).toEqual([]);
});
