#!/usr/bin/env node
// The refundgate command. The package runs its build. A clone runs its source, and sets itself up as `npm start` does.
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

const source = fileURLToPath(new URL("../src/cli/main.ts", import.meta.url));
if (existsSync(source)) {
  process.argv.splice(2, 0, source);
  await import("./launch.mjs");
} else {
  await import("../dist/cli/main.js");
}
