import { defineConfig } from "drizzle-kit";

export default defineConfig({
  dialect: "sqlite",
  schema: "src/ledger/schema.ts",
  out: "migrations",
  casing: "snake_case",
});
