import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { build } from "esbuild";
import { expect, it } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { refundgateCommand } from "../../src/cli/program.ts";
import workerBuild from "../../src/sandbox/worker-build.json" with { type: "json" };

const read = (file: string) => readFileSync(file, "utf8");

it("every promise names tests that exist", () => {
  const rows = read("docs/promises.md").match(/^\| P\d+ .*/gm);
  expect(rows).toHaveLength(14);
  for (const row of rows) {
    const citations = [...row.split(" | ")[2].matchAll(/`([\w-]+)`: ([^`]*)/g)];
    expect(citations, row).not.toEqual([]);
    for (const [, file, names] of citations) {
      const source = globSync(`test/*/${file}.test.ts`).map(read).join();
      for (const [, name] of names.matchAll(/"([^"]+)"/g)) expect(source.includes(name), `${file}: ${name}`).toBe(true);
    }
  }
});

it.each(globSync(["*.md", "docs/*.md"]))("the links of %s lead somewhere", (file) => {
  const headingsOf = (page) =>
    (read(page).match(/^#+ .*/gm) ?? []).map((heading) =>
      heading
        .toLowerCase()
        .replace(/^#+ |[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const anchorsOf = (page) => [...headingsOf(page), ...(read(page).match(/(?<=<a id=")[\w-]+/g) ?? [])];
  const broken = [...read(file).matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(file), path) : file;
    return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

const PAGES = globSync(["*.md", "docs/*.md"]).filter((file) => file !== "CHANGELOG.md");

it("the package holds every file that its pages link to", () => {
  const isShipped = (path) =>
    ["README.md", "LICENSE", ...manifest.files].some((kept) => `${path}/`.startsWith(`${kept}/`));
  const targets = PAGES.flatMap((file) =>
    [...read(file).matchAll(/\]\((?!https:)([^)#]+)/g)].map(([, path]) => join(dirname(file), path)),
  );
  expect(targets.filter((path) => !isShipped(path))).toEqual([]);
});

it("the package's dependencies are exactly what the Worker and the client import", async () => {
  const entryPoints = ["src/index.ts", "src/client/index.ts", "src/sandbox/access/worker.ts"];
  const options = { entryPoints, packages: "external", outdir: "dist", write: false, metafile: true };
  const { metafile } = await build({ ...workerBuild, ...options });
  const imports = Object.values(metafile.outputs).flatMap((output) => output.imports.map(({ path }) => path));
  const names = imports.filter((path) => !path.includes(":")).map((path) => /^(@[^/]+\/)?[^/]+/.exec(path)[0]);
  expect([...new Set(names)].sort()).toEqual(Object.keys(manifest.dependencies).sort());
});

/** Every command in the manual, and in what the product prints or shows. */
function commandsLike(pattern: RegExp) {
  const files = [...PAGES, ...globSync(["examples/*.*", "scripts/**/*.ts", "src/**/*.{ts,tsx}"])];
  return files.flatMap((file) => {
    const text = file.endsWith(".md") ? read(file) : read(file).replace(/^\s*(\/\/|\/?\*).*/gm, "");
    return [...text.matchAll(pattern)].map((match) => ({ file, command: match[0].trim(), ...match.groups }));
  });
}

const flagsIn = (text: string) => text.match(/(?<= )--[a-z][\w-]*/g) ?? [];

it("every documented refundgate command has its npx, and names a real command and real options", () => {
  const { commands } = refundgateCommand();
  const names = commands.map((command) => command.name()).join("|");
  const bare = new RegExp(`(?<!npx )(?<![\\w/-])refundgate (${names})\\b(?!:)`, "g");
  expect(commandsLike(bare)).toEqual([]);

  const uses = commandsLike(/(?:npx refundgate (?<name>[a-z]+)|npm start (?:--silent )?--(?= ))(?<rest>[^`|#\n]*)/g);
  expect(uses.length).toBeGreaterThan(5);
  for (const { file, command, name = "dev", rest } of uses) {
    const options = commands.find((each) => each.name() === name)?.options.map(({ long }) => long);
    expect(options, `${file}: ${command}`).toEqual(expect.arrayContaining(flagsIn(rest)));
  }
});

it("every documented npm script exists, with its options", () => {
  const sources = { deploy: "scripts/deploy/options.ts", bench: "bench/main.ts", simulate: "test/simulation/main.ts" };
  for (const { file, command, name, rest } of commandsLike(/npm run (?<name>[a-z]+)(?<rest>[^`#\n]*)/g)) {
    expect(manifest.scripts, `${file}: ${command}`).toHaveProperty(name);
    for (const flag of flagsIn(rest)) expect(read(sources[name]), `${file}: ${command}`).toContain(flag);
  }
});

it("no documented command reads JSON from behind npm's banner, needs a global wrangler, or installs another one", () => {
  expect(commandsLike(/npm start -- [^`\n]*--json/g)).toEqual([]);
  expect(commandsLike(/(?<!npx )\bwrangler (secret|d1|deploy|login|tail|queues)\b/g)).toEqual([]);
  const versions = commandsLike(/wrangler@(?<version>\d[\d.]*\d)/g).map(({ version }) => version);
  expect([...new Set(versions)]).toEqual([manifest.devDependencies.wrangler]);
  expect(read("README.md")).toContain(`refundgate-${manifest.version}.tgz`);
});
