/** Runs `change` between the next step's decision and its write. */
export function justBeforeStep(world, change) {
  const { ledger } = world.services;
  const batch = ledger.batch.bind(ledger);
  ledger.batch = async (queries) => {
    if (queries.some(({ sql }) => sql.startsWith('insert into "events"'))) {
      ledger.batch = batch;
      await change();
    }
    return batch(queries);
  };
}
