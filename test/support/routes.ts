import { TRANSPORTS } from "../../src/worker/app.ts";

/** Every route and middleware of the Worker. */
export const ROUTES = (await Promise.all(TRANSPORTS.map(({ load }) => load()))).flatMap(({ routes }) => routes);
