/** SQL knows no time zones, so tallies that an upgrade or a change of zone has outdated are counted again from here. */

import type { Workspace } from "../../core/policy/policy.ts";
import { Refused } from "../../core/refusal.ts";
import { addDays, localDay } from "../../core/time/calendar.ts";
import { monthPeriod, spanOf, unitsOf } from "../../core/time/period.ts";
import { commit } from "../../platform/journal/commit.ts";
import type { Write } from "../../platform/journal/entry.ts";
import type { Services } from "../../platform/services.ts";
import { readFirstRequestTime } from "./queries/tallies.ts";

/** No two zones disagree on an instant's date by more. */
const ZONE_GAP_DAYS = 2;

/** A month at a time, so that decisions commit in between. */
export async function recount(services: Services, { id, timeZone, policyVersion }: Workspace): Promise<void> {
  const zone = { workspaceId: id, timeZone };
  const firstAt = (await services.ledger.run(readFirstRequestTime(id))) ?? services.now();
  const history = {
    from: addDays(localDay(firstAt, timeZone), -ZONE_GAP_DAYS),
    to: addDays(localDay(services.now(), timeZone), ZONE_GAP_DAYS),
  };
  const months = unitsOf(history, "month").map((month): Write => {
    const period = monthPeriod(month);
    const days = unitsOf(period, "day").map((day) => ({ day, ...spanOf({ from: day, to: day }, timeZone) }));
    return ["recountDays", { ...zone, ...period, days }];
  });
  for (const write of [...months, ["finishRecount", zone] satisfies Write]) {
    const { outcome } = await commit(services, {
      guards: [["policyUnchanged", { id, policyVersion }]],
      writes: [write],
      isBackground: true,
    });
    if (outcome !== "committed")
      throw new Refused("busy", "The settings changed while totals were counted. Try again.");
  }
}
