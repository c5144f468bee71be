import { applyD1Migrations } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { LimitedD1 } from "./d1-limits.ts";
import { World } from "./world.ts";

/** A world on workerd's own D1, under production's limits. */
export async function newWorld(options = {}) {
  await applyD1Migrations(env.DB, env.MIGRATIONS);
  return new World(new LimitedD1(env.DB)).setUp(options);
}

export const refusal = (code: string) => ({ refusal: { code } });

/** Services that add up the rows which D1 reads for them. */
export function metered(world: World) {
  const meter = { rowsRead: 0 };
  const services = world.servicesOn({
    prepare: (sql) => world.database.prepare(sql),
    async batch(statements) {
      const results = await world.database.batch(statements);
      for (const { meta } of results) meter.rowsRead += meta.rows_read;
      return results;
    },
  });
  return { services, meter };
}
