/** The real Worker, with the line that someone who is debugging it would add. */
import worker from "../../src/index.ts";

export { Journal, RefundRequest } from "../../src/index.ts";

export default {
  ...worker,
  scheduled: (...given) => worker.scheduled(...given).catch((error) => console.error(error)),
};
