import { expect, it, vi } from "vitest";
import { CONFLICT, retryOnConflict } from "../../src/platform/optimistic-retry.ts";

const policy = { maxTries: 3, giveUp: () => "gave up" };

it.each([
  [2, "done"],
  [3, "gave up"],
])("with three tries, %i conflicts end as %s", async (conflicts, outcome) => {
  let tries = 0;
  expect(await retryOnConflict(policy, async () => (++tries > conflicts ? "done" : CONFLICT))).toBe(outcome);
  expect(tries).toBe(3);
});

it("gives up early when told to", async () => {
  const attempt = vi.fn(async () => CONFLICT);
  expect(await retryOnConflict({ ...policy, beforeRetry: (triesMade) => triesMade < 2 }, attempt)).toBe("gave up");
  expect(attempt).toHaveBeenCalledTimes(2);
});

it("never repeats an attempt that threw, since it may have written", async () => {
  const attempt = vi.fn(() => Promise.reject(new Error("reply lost")));
  await expect(retryOnConflict(policy, attempt)).rejects.toThrow("reply lost");
  expect(attempt).toHaveBeenCalledOnce();
});
