import { applyD1Migrations } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { World } from "./world.ts";

/** A world on workerd's own D1. */
export async function newWorld(options = {}) {
  await applyD1Migrations(env.DB, env.MIGRATIONS);
  return new World(env.DB).setUp(options);
}

export const refusal = (code: string) => ({ refusal: { code } });
