/** A database that can be made distant. Locally the Worker and its objects share one isolate, and so these figures. */

export const distance = { addedMs: 0, trips: 0 };

export function withDistantLedger(env) {
  const batch = async (statements) => {
    distance.trips++;
    if (distance.addedMs > 0) await scheduler.wait(distance.addedMs);
    return env.DB.batch(statements);
  };
  return { ...env, DB: { prepare: (sql) => env.DB.prepare(sql), batch } };
}

/** `/distance/15` adds 15 ms to each later trip, and answers with the number of trips since it was last asked. */
export function withDistanceRoute(fetch) {
  return (request, env, context) => {
    const [, addedMs] = /\/distance\/(\d+)$/.exec(request.url) ?? [];
    if (addedMs === undefined) return fetch(request, env, context);
    const { trips } = distance;
    Object.assign(distance, { addedMs: Number(addedMs), trips: 0 });
    return Response.json(trips);
  };
}
