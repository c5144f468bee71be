/** What a history needs in order to play the same way alone, in a replay, as it did among thousands. */
import { seededRandom } from "./chaotic-world.ts";

/** Rows are sometimes taken in the order of their ids, so ids come from the seed. The head outlives a world's set-up. */
export function makeRepeatable(database, seed: number) {
  const random = seededRandom(~seed);
  const word = () => (random() * 2 ** 32).toString(16).padStart(8, "0");
  crypto.randomUUID = () => {
    const digits = word() + word() + word() + word();
    return digits.replace(/^(.{8})(.{4}).(.{3}).(.{3})/, "$1-$2-4$3-8$4-");
  };
  database.all("update ledger_head set number = 0, id = 'the first head'");
}
