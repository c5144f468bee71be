import { expect, it } from "vitest";
import { MAX_PREVIEWED } from "../../src/core/refund/rule-preview.ts";
import { addLimit } from "../../src/features/workspaces/operations/limits.ts";
import { previewRule } from "../../src/features/workspaces/operations/rule-preview.ts";
import { metered, newWorld } from "../support/workerd.ts";
import { OWNER } from "../support/world.ts";

it("previews a rule on the latest requests, and says if there are more", async () => {
  const world = await newWorld();
  await world.as(OWNER, addLimit, { amountMinor: 5000, currency: "usd", period: "day" });
  const { id } = await world.request(await world.pay(), 1000);
  await world.drain();
  const [row] = await world.sql("select * from refunds");
  const columns = Object.keys(row).filter((name) => name !== "id" && name !== "created_at");
  const copy = (from, to) =>
    world.sql(
      `with recursive copies(n) as (select ${from} union all select n + 1 from copies where n < ${to})
       insert into refunds (id, created_at, ${columns}) select id || n, created_at - n, ${columns} from copies, refunds where id = ?`,
      id,
    );
  const { services, meter } = metered(world);
  const preview = () => world.as(OWNER, previewRule, { currency: "usd", byRuleUpToMinor: 5000 }, services);

  await copy(1, MAX_PREVIEWED - 1);
  expect(await preview()).toMatchObject({ approved: MAX_PREVIEWED, isCutShort: false });
  expect(meter.rowsRead).toBeLessThan(5 * MAX_PREVIEWED);
  await copy(MAX_PREVIEWED, MAX_PREVIEWED);
  expect(await preview()).toMatchObject({ approved: MAX_PREVIEWED, isCutShort: true });
});
