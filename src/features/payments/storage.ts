import { type ImportKind, type Shortage, shortageFor } from "../../core/storage.ts";
import type { Services } from "../../platform/services.ts";

/** Null if there is room. The database's size is passed in, so that it can be read in a batch that is made anyway. */
export async function findShortage(services: Services, kind: ImportKind, database: number): Promise<Shortage | null> {
  const { bytes: journal } = await services.journal().status();
  return shortageFor(kind, { database, journal });
}
