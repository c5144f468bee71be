/** Imports stop before a store is full, because a full one would stop refunds too. */

const GB = 1e9;

/** Cloudflare's limit for one D1 database, and also for one Durable Object. */
const CAPACITY_BYTES = 10 * GB;

/** Older payments stop first, so that the largest import leaves room for new ones. */
export const IMPORT_CEILING_BYTES = { history: 7 * GB, new_payments: 8.5 * GB };

export type ImportKind = keyof typeof IMPORT_CEILING_BYTES;

export interface Shortage {
  store: "database" | "journal";
  bytes: number;
}

/** The fuller store, if it has no room for this kind of import. */
export function shortageFor(kind: ImportKind, sizes: Record<Shortage["store"], number>): Shortage | null {
  const store = sizes.journal > sizes.database ? "journal" : "database";
  return sizes[store] >= IMPORT_CEILING_BYTES[kind] ? { store, bytes: sizes[store] } : null;
}

const REMEDIES: Record<Shortage["store"], string> = {
  database:
    "To make room, an owner can delete a connection or workspace that is no longer needed, or erase old customer details. Otherwise, move an account to a second gateway before the database is full.",
  journal: "The journal drops its entries after 35 days, and imports then go on by themselves.",
};

export function shortageWords({ store, bytes }: Shortage): string {
  const stopped = bytes >= IMPORT_CEILING_BYTES.new_payments ? "All imports are" : "Imports of older payments are";
  const used = `The ${store} holds ${(bytes / GB).toFixed(1)} GB of its ${CAPACITY_BYTES / GB} GB.`;
  return `${used} ${stopped} waiting, so that refunds can go on. ${REMEDIES[store]}`;
}
