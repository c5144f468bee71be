import { beforeEach, expect, it } from "vitest";
import { BatchStore } from "../../src/worker/journal/batch-store.ts";

const LONG = "x".repeat(9000);
let rows: Map<string, unknown>;
let writes: number;
let batches: BatchStore;

const store = (number, entries = "short") => batches.put({ number, entries });

beforeEach(() => {
  [rows, writes] = [new Map(), 0];
  batches = new BatchStore({
    get: (key) => structuredClone(rows.get(key)),
    put: (key, value) => ++writes && rows.set(key, value),
    delete: (key) => ++writes && rows.delete(key),
  });
});

it("writes one row for a batch, and deletes one for eight", () => {
  const numbers = [...Array(16).keys()];
  for (const number of numbers) store(number);
  expect(writes).toBe(16);
  batches.remove(numbers);
  expect([writes, rows.size]).toEqual([18, 0]);
});

it("removes only what is named, wherever it lies", () => {
  for (const number of [1, 2, 3, 4]) store(number, number % 2 ? LONG : "short");
  expect(rows.size).toBe(3);
  batches.remove([1, 2]);
  expect([1, 2, 3, 4].map((number) => batches.get(number)?.entries)).toEqual([undefined, undefined, LONG, "short"]);
});

it.each([
  [`Ada ${LONG}`, "erased"],
  ["Ada", LONG],
  ["Ada", "erased"],
])("keeps nothing of a batch's earlier text (%#)", (before, after) => {
  store(1, before);
  store(1, after);
  expect(batches.get(1).entries).toBe(after);
  expect(JSON.stringify([...rows])).not.toContain("Ada");
});
