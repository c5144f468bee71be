import { enqueue, type Services } from "../services.ts";
import type { JobKey } from "./queries.ts";

export function wakeJobs(services: Services, keys: readonly JobKey[]): Promise<void> {
  return enqueue(
    services.backgroundQueue,
    keys.map(({ connectionId, kind }) => ({ type: "job" as const, connectionId, kind })),
  );
}
