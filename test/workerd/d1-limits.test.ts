import { expect, it } from "vitest";
import { newWorld } from "../support/workerd.ts";

it("refuses a value over 2 MB, counted in stored bytes", async () => {
  const world = await newWorld();
  await world.sql("select length(?)", "a".repeat(2_000_000));
  await expect(world.sql("select length(?)", "é".repeat(1_000_001))).rejects.toThrow("SQLITE_TOOBIG");
});

it("refuses a batch over 32 MiB, where one wide character doubles its string", async () => {
  const { database } = await newWorld();
  const wide = database.prepare("select length(?)").bind(`山${"a".repeat(1_000_000)}`);
  await expect(database.batch(Array(17).fill(wide))).rejects.toThrow("32MiB");
});

it("reports its size, and when full refuses only what adds rows", async () => {
  const world = await newWorld();
  const { database } = world;
  Object.assign(database.limits, { extraBytes: 1e10, maxBytes: 1e10 });
  const [{ meta }] = await database.batch([database.prepare("update workspaces set name = 'Full'").bind()]);
  expect(meta.size_after).toBeGreaterThan(1e10);
  await expect(world.addWorkspace("ws_more", "UTC")).rejects.toThrow("D1_ERROR: Exceeded maximum DB size");
});
