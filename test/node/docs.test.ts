import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";

const read = (file: string) => readFileSync(file, "utf8");

it("every promise names tests that exist", () => {
  const rows = read("docs/promises.md").match(/^\| P\d+ .*/gm);
  expect(rows).toHaveLength(12);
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
  const anchorsOf = (page) =>
    (read(page).match(/^#+ .*/gm) ?? []).map((heading) =>
      heading
        .toLowerCase()
        .replace(/^#+ |[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = [...read(file).matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(file), path) : file;
    return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
