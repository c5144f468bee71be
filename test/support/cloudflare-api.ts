/** Cloudflare's API on loopback, as far as the real wrangler and the deploy command use it. */
import { once } from "node:events";
import { serve } from "@hono/node-server";
import { Hono } from "hono";

export const ACCOUNT_ID = "0123456789abcdef0123456789abcdef";
export const ACCESS_TOKEN = "sample-access-token";
export const AUDIENCE = "a1".repeat(32);

const ok = (result) => Response.json({ success: true, errors: [], messages: [], result });
const refuse = (status, code, message) =>
  Response.json({ success: false, errors: [{ code, message }], messages: [], result: null }, { status });
const noWorker = () => refuse(404, 10007, "This Worker does not exist on your account.");

function addTo(list, item) {
  list.push(item);
  return ok(item);
}

function accessRoutes({ access }) {
  const app = new Hono();
  app.use(async (c, next) => {
    if (c.req.header("Authorization") !== `Bearer ${ACCESS_TOKEN}`) return refuse(403, 10000, "Authentication error");
    if (!access.team) return refuse(403, 9999, "access.api.error.not_enabled: Access is not enabled.");
    await next();
  });
  app.get("/organizations", () => ok({ auth_domain: access.team }));
  app.get("/identity_providers", () => ok(access.providers));
  app.get("/apps", (c) => ok(access.apps.filter(({ domain }) => domain === c.req.query("domain"))));
  app.post("/policies", async (c) =>
    addTo(access.policies, { ...(await c.req.json()), id: `policy-${access.policies.length}` }),
  );
  app.post("/apps", async (c) => {
    const given = await c.req.json();
    if (access.apps.some(({ domain }) => domain === given.domain))
      return refuse(409, 11010, "access.api.error.application_already_exists");
    const policies = given.policies.map(({ id }) => access.policies.find((policy) => policy.id === id));
    return addTo(access.apps, { ...given, policies, aud: AUDIENCE });
  });
  return app;
}

function storageRoutes({ databases, namespaces, queues }) {
  const app = new Hono();
  const database = (c) => databases.find(({ name, uuid }) => [name, uuid].includes(c.req.param("id")));
  const page = (c, list) => ok(Number(c.req.query("page") ?? 1) > 1 ? [] : list);
  app.get("/d1/database", (c) => page(c, databases));
  app.post("/d1/database", async (c) =>
    addTo(databases, { name: (await c.req.json()).name, uuid: crypto.randomUUID(), migrations: [] }),
  );
  app.get("/d1/database/:id", (c) => (database(c) ? ok(database(c)) : refuse(404, 7404, "Database not found")));
  app.post("/d1/database/:id/query", async (c) => {
    const { sql } = await c.req.json();
    const { migrations } = database(c);
    const applied = /INSERT INTO "?d1_migrations"? \(name\)\s+values \('(.+?)'\)/i.exec(sql)?.[1];
    if (applied) migrations.push(applied);
    const results = /^\s*SELECT \*\s+FROM "?d1_migrations/.test(sql) ? migrations.map((name) => ({ name })) : [];
    return ok([{ success: true, results, meta: { duration: 1, served_by_region: "WEUR" } }]);
  });
  app.get("/storage/kv/namespaces", (c) => page(c, namespaces));
  app.post("/storage/kv/namespaces", async (c) => {
    const { title } = await c.req.json();
    if (namespaces.some((namespace) => namespace.title === title)) return refuse(400, 10014, "It already exists.");
    return addTo(namespaces, { id: `id-${title}`, title });
  });
  app.get("/queues", (c) => {
    const names = c.req.queries("name");
    return page(c, names ? queues.filter(({ queue_name }) => names.includes(queue_name)) : queues);
  });
  app.post("/queues", async (c) => {
    const { queue_name } = await c.req.json();
    return addTo(queues, { queue_name, queue_id: `id-${queue_name}`, producers: [], consumers: [] });
  });
  app.post("/queues/:id/consumers", () => ok({}));
  return app;
}

function workerRoutes({ workers, databases }) {
  const app = new Hono();
  const ofWorker = (answer) => (c) => {
    const worker = workers[c.req.param("name")];
    return worker ? answer(worker, c) : noWorker();
  };
  const bindingsOf = ({ secrets, vars, bindings = [] }) => [
    // wrangler reads a database's binding back by `id`, whichever name it uploaded it under.
    ...bindings.map((binding) => (binding.type === "d1" ? { id: binding.database_id, ...binding } : binding)),
    ...Object.keys(secrets).map((name) => ({ name, type: "secret_text" })),
    ...Object.entries(vars).map(([name, text]) => ({ name, type: "plain_text", text })),
  ];
  const version = (worker) => ({
    id: "11111111-1111-4111-8111-111111111111",
    metadata: { created_on: "2026-01-01T00:00:00Z", source: "wrangler" },
    resources: { bindings: bindingsOf(worker), script: {}, script_runtime: {} },
  });

  app.get("/subdomain", () => ok({ subdomain: "sample" }));
  app.get(
    "/workers/:name",
    ofWorker((_, c) =>
      ok({
        subdomain: { enabled: true, previews_enabled: false, url: `https://${c.req.param("name")}.sample.workers.dev` },
      }),
    ),
  );
  app.put("/scripts/:name", async (c) => {
    const metadata = JSON.parse(String((await c.req.formData()).get("metadata")));
    const before = workers[c.req.param("name")];
    const texts = (type) => ({
      ...(metadata.keep_bindings?.includes(type) || type === "secret_text"
        ? before?.[type === "secret_text" ? "secrets" : "vars"]
        : {}),
      ...Object.fromEntries(metadata.bindings.filter((b) => b.type === type).map(({ name, text }) => [name, text])),
    });
    const inherited = ({ name }) => before?.bindings?.find((binding) => binding.name === name);
    const bindings = metadata.bindings.map((binding) => (binding.type === "inherit" ? inherited(binding) : binding));
    if (bindings.includes(undefined)) return refuse(400, 10057, "The previous version has no such binding to inherit.");
    const worker = {
      secrets: texts("secret_text"),
      vars: texts("plain_text"),
      bindings: bindings.filter(({ type }) => !type.endsWith("_text")),
      observability: metadata.observability,
      migrationsAtUpload: databases[0]?.migrations.length,
    };
    workers[c.req.param("name")] = worker;
    return ok({ id: c.req.param("name"), deployment_id: version(worker).id, startup_time_ms: 1 });
  });
  app.get(
    "/services/:name",
    ofWorker(() => ok({ default_environment: { script: { tag: "tag", tags: [], last_deployed_from: "wrangler" } } })),
  );
  app.get(
    "/scripts/:name/secrets",
    ofWorker(({ secrets }) => ok(Object.keys(secrets).map((name) => ({ name, type: "secret_text" })))),
  );
  app.put(
    "/scripts/:name/secrets",
    ofWorker(async ({ secrets }, c) => {
      const { name, text } = await c.req.json();
      secrets[name] = text;
      return ok({ name });
    }),
  );
  app.delete(
    "/scripts/:name/secrets/:secret",
    ofWorker(({ secrets }, c) => ok(delete secrets[c.req.param("secret")])),
  );
  app.patch(
    "/scripts/:name/secrets-bulk",
    ofWorker(async ({ secrets }, c) => {
      for (const [name, { text }] of Object.entries((await c.req.json()).secrets)) secrets[name] = text;
      return ok({});
    }),
  );
  const answers = {
    settings: (worker) => ({ bindings: bindingsOf(worker) }),
    versions: (worker) => ({ items: [version(worker)] }),
    "versions/:id": version,
    deployments: () => ({ deployments: [] }),
    subdomain: () => ({ enabled: true, previews_enabled: false }),
    schedules: () => ({ schedules: [] }),
    "script-settings": () => ({}),
  };
  for (const [path, answer] of Object.entries(answers)) {
    app.all(
      `/scripts/:name/${path}`,
      ofWorker((worker) => ok(answer(worker))),
    );
  }
  return app;
}

export async function startCloudflareApi() {
  const account = {
    databases: [],
    namespaces: [],
    queues: [],
    workers: {},
    access: { team: "sample.cloudflareaccess.com", providers: [{ type: "cloudflare" }], policies: [], apps: [] },
    /** Each call, as "METHOD path". */
    calls: [],
    /** Calls that match are refused. */
    failing: null,
  };
  const root = new Hono();
  const listed = { id: ACCOUNT_ID, name: "Sample account" };
  root.get("/user", () => ok({ email: "ana@example.com" }));
  root.get("/accounts", () => ok([listed]));
  root.get("/memberships", () => ok([{ account: listed }]));
  const app = root.basePath(`/accounts/${ACCOUNT_ID}`);
  app.use(async (c, next) => {
    const call = `${c.req.method} ${c.req.path.split(ACCOUNT_ID)[1]}`;
    account.calls.push(call);
    if (account.failing?.test(call)) return refuse(400, 1000, "The request failed.");
    await next();
  });
  app.route("/access", accessRoutes(account)).route("/workers", workerRoutes(account));
  app.route("/", storageRoutes(account));
  root.notFound((c) => refuse(404, 7003, `No route for ${c.req.method} ${c.req.path}`));
  const server = serve({ fetch: root.fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  await once(server, "listening");
  return { account, url: `http://127.0.0.1:${server.address().port}`, stop: () => server.close() };
}
