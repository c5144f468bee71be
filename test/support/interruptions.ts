/** Runs `change` between the next step's decision and its commit. */
export function justBeforeStep(world, change) {
  const journal = world.journal();
  const commit = journal.commit.bind(journal);
  journal.commit = async (proposal) => {
    if (proposal.writes.some(([name]) => name === "insertEvent")) {
      journal.commit = commit;
      await change();
    }
    return commit(proposal);
  };
}
