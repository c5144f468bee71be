// Runs in workerd with the Worker's database and queues, and uses them for the sandbox in Node.
export interface Sql {
  sql: string;
  params: unknown[];
}

export type Order =
  | { do: "batch"; statements: Sql[] }
  | { do: "raw"; statement: Sql }
  | { do: "exec"; sql: string }
  | { do: "send"; binding: string; bodies: unknown[] };

interface Statement {
  bind(...params: unknown[]): Statement;
  raw(): Promise<unknown>;
}

type Queues = Record<string, { sendBatch(messages: { body: unknown }[]): Promise<unknown> }>;
type Env = Queues & {
  SECRET: string;
  DB: {
    prepare(sql: string): Statement;
    batch(all: Statement[]): Promise<unknown>;
    exec(sql: string): Promise<unknown>;
  };
};

const QUEUE_BATCH_LIMIT = 100;

async function send(env: Env, binding: string, bodies: unknown[]): Promise<null> {
  const queue = env[binding];
  if (!queue) throw new Error(`The Worker has no queue named ${binding}.`);
  for (let start = 0; start < bodies.length; start += QUEUE_BATCH_LIMIT) {
    await queue.sendBatch(bodies.slice(start, start + QUEUE_BATCH_LIMIT).map((body) => ({ body })));
  }
  return null;
}

function carryOut(order: Order, env: Env): Promise<unknown> {
  const prepare = ({ sql, params }: Sql) => env.DB.prepare(sql).bind(...params);
  switch (order.do) {
    case "batch":
      return env.DB.batch(order.statements.map(prepare));
    case "raw":
      return prepare(order.statement).raw();
    case "exec":
      return env.DB.exec(order.sql);
    case "send":
      return send(env, order.binding, order.bodies);
  }
}

export default {
  async fetch(request: Request, env: Env): Promise<Response> {
    if (request.headers.get("Authorization") !== env.SECRET) return new Response("Refused", { status: 403 });
    try {
      return Response.json(await carryOut((await request.json()) as Order, env));
    } catch (error) {
      return new Response(error instanceof Error ? error.message : String(error), { status: 400 });
    }
  },
};
