import { DrizzleQueryError } from "drizzle-orm";
import { expect, it } from "vitest";
import { logFailure } from "../../src/platform/services.ts";

it.each([
  [new DrizzleQueryError("select ?", ["Jane Sample"], new Error("D1 is overloaded")), "Error: D1 is overloaded"],
  [await new Response("Jane Sample").json().catch((error) => error), "SyntaxError"],
  [new Error("Invalid email: jane@sample.example was refused"), "Error: Invalid email: (address) was refused"],
])("logs the cause of a failure, and no name or address: %#", (error, logged) => {
  const entries = [];
  logFailure({ log: (entry) => entries.push(entry) }, "call.failed", error);
  expect(entries).toEqual([{ event: "call.failed", error: logged }]);
});
