// The real wrangler against a mock of Cloudflare's API. Most cases deploy an empty Worker, which is quick to build.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, expect, it, onTestFinished, vi } from "vitest";
import { z } from "zod";
import { ensureApplication } from "../../scripts/deploy/access.ts";
import { runDeploy } from "../../scripts/deploy/deploy.ts";
import { settingsBeforeUpload, settingsForUpload } from "../../scripts/deploy/settings.ts";
import { readDeployment } from "../../scripts/deploy/upload.ts";
import { Wrangler } from "../../scripts/deploy/wrangler.ts";
import { Settings } from "../../src/platform/settings.ts";
import { ACCESS_TOKEN, ACCOUNT_ID, AUDIENCE, startCloudflareApi } from "../support/cloudflare-api.ts";
import { NO_OTHER_CALLS, startWranglerThread } from "../support/wrangler-thread.ts";

const ROOT = join(import.meta.dirname, "../..");
const CONFIG = readFileSync(join(ROOT, "wrangler.toml"), "utf8");
const PROJECT = {
  "wrangler.toml": CONFIG,
  "src/index.ts": "export default {}; export class Journal {} export class RefundRequest {}",
  "migrations/0000_sample.sql": "CREATE TABLE sample (id TEXT);",
};
const OWNER = "--owner-emails=ana@example.com";
const FLAGS = [
  "--access-team-url=https://sample.cloudflareaccess.com/",
  `--access-aud=${AUDIENCE}`,
  "--owner-emails=Ana@example.com, ben@example.com",
];
const WITH_ACCESS_TOKEN = { ACCESS_API_TOKEN: ACCESS_TOKEN };
const CONSOLE = "refundgate.sample.workers.dev/admin";
const PASSKEY_STEP = "npm run deploy -- --trust-passkey FINGERPRINT";

let home, baseEnv, thread, api, account, output;
const worker = () => account.workers.refundgate;
const secrets = () => worker().secrets;
const emailBindings = () =>
  worker()
    .bindings.filter(({ type }) => type === "send_email")
    .map(({ name }) => name);
const changes = () => account.calls.filter((call) => !call.startsWith("GET"));
const show = (text) => (output += `${text}\n`);

function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

const commands = [];
const wrangler = new Wrangler(async (args, options) => {
  // It would open a browser at the real Cloudflare.
  expect(args).not.toContain("login");
  commands.push(args[0]);
  const result = await thread.run(args, options);
  const [, stdout, stderr] = options.stdio === "inherit" ? [] : options.stdio;
  if (stdout !== "pipe") show(result.stdout);
  if (stderr !== "pipe") show(result.stderr);
  return result;
});

/** Nothing of this machine's environment is passed on, so that no real account can be reached. */
function useEnv(env = {}) {
  vi.unstubAllEnvs();
  for (const name of Object.keys(process.env)) if (!/^(PATH|TMPDIR)$/.test(name)) vi.stubEnv(name, undefined);
  const cloudflare = {
    CLOUDFLARE_API_BASE_URL: api.url,
    CLOUDFLARE_API_TOKEN: "sample",
    CLOUDFLARE_ACCOUNT_ID: ACCOUNT_ID,
  };
  for (const [name, value] of Object.entries({ ...baseEnv, ...cloudflare, ...env })) vi.stubEnv(name, value);
}

async function deploy(args = [], env = {}, prompt = undefined) {
  output = "";
  commands.length = 0;
  useEnv(env);
  return { status: await runDeploy(wrangler, args, prompt), output };
}

beforeAll(() => {
  home = mkdtempSync(join(tmpdir(), "refundgate-deploy-"));
  baseEnv = {
    ...NO_OTHER_CALLS,
    HOME: home,
    XDG_CONFIG_HOME: home,
    WRANGLER_CACHE_DIR: home,
    WRANGLER_WRITE_LOGS: "false",
  };
  thread = startWranglerThread(baseEnv);
});
afterAll(async () => {
  await thread.stop();
  rmSync(home, { recursive: true });
});
beforeEach(async () => {
  api = await startCloudflareApi();
  account = api.account;
  process.chdir(mkdtempSync(join(home, "project-")));
  for (const [path, text] of Object.entries(PROJECT)) write(path, text);
  useEnv();
  for (const spy of [vi.spyOn(console, "log"), vi.spyOn(console, "error"), vi.spyOn(process.stderr, "write")]) {
    spy.mockImplementation(show);
  }
});
afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  process.chdir(ROOT);
  api.stop();
});

it("takes an empty account to the real Worker behind Access", { timeout: 180_000 }, async () => {
  process.chdir(ROOT);
  expect((await deploy([OWNER], WITH_ACCESS_TOKEN)).status, output).toBe(0);
  expect(worker().migrationsAtUpload).toBe(
    readdirSync(join(ROOT, "migrations")).filter((name) => name.endsWith(".sql")).length,
  );
  expect([account.databases.length, account.namespaces.length, account.queues.length]).toEqual([1, 1, 3]);
  expect(secrets()).toMatchObject({
    PUBLIC_URL: "https://refundgate.sample.workers.dev",
    ACCESS_TEAM_URL: "https://sample.cloudflareaccess.com",
    ACCESS_AUD: AUDIENCE,
    LOCATION_HINT: "weur",
  });
  expect(() => new Settings(secrets()).checkAll()).not.toThrow();
  expect(account.access.apps).toMatchObject([
    {
      destinations: [{ uri: "refundgate.sample.workers.dev/admin" }, { uri: "refundgate.sample.workers.dev/admin/*" }],
      policies: [{ decision: "allow", include: [{ email: { email: "ana@example.com" } }] }],
    },
  ]);
  const accessChanges = changes().filter((call) => call.includes("/access/"));
  expect(accessChanges).toEqual(["POST /access/policies", "POST /access/apps"]);
  expect(output).toContain("One-time PIN");
  for (const secret of [secrets().FORM_SECRET, secrets().RECEIPT_SECRET, ACCESS_TOKEN]) {
    expect(output).not.toContain(secret);
  }
});

it("takes an empty account to a configured gateway, saying what is left and printing no secret", async () => {
  const first = await deploy();
  expect(first.status, first.output).toBe(0);
  const manualAccess = `${CONSOLE} and ${CONSOLE}/* only`;
  for (const step of ["Set ACCESS_TEAM_URL, ACCESS_AUD, OWNER_EMAILS", manualAccess, "--email-from", PASSKEY_STEP]) {
    expect(first.output).toContain(step);
  }
  expect(first.output).not.toContain("[[d1_databases]]");
  expect(account.queues).toHaveLength(3);
  expect(worker().migrationsAtUpload).toBe(1);
  // This keeps query strings and request headers out of Workers Logs.
  expect(worker().observability).toEqual({
    enabled: true,
    redact_query_string: true,
    logs: { enabled: true, invocation_logs: false },
  });
  const made = { ...secrets() };
  expect(made).toMatchObject({ PUBLIC_URL: "https://refundgate.sample.workers.dev", LOCATION_HINT: "weur" });
  expect(made.FORM_SECRET).not.toBe(made.RECEIPT_SECRET);
  for (const secret of [made.FORM_SECRET, made.RECEIPT_SECRET]) expect(first.output).not.toContain(secret);

  // The address cannot be read back.
  expect(await deploy([OWNER], WITH_ACCESS_TOKEN)).toMatchObject({
    status: 1,
    output: expect.stringContaining("--public-url"),
  });
  expect(account.calls.filter((call) => call.includes("/access/"))).toEqual([]);

  const second = await deploy(FLAGS);
  expect(second.output.split("Still to do")[1]).not.toContain("ACCESS_AUD");
  expect(worker().bindings).toContainEqual(
    expect.objectContaining({ name: "DB", type: "d1", database_id: account.databases[0].uuid }),
  );
  expect(second.output).toContain(PASSKEY_STEP);
  expect(secrets()).toMatchObject({ ...made, OWNER_EMAILS: "ana@example.com,ben@example.com" });
  expect(secrets()).not.toHaveProperty("REQUIRE_PASSKEYS");
  expect(() => new Settings(secrets()).checkAll()).not.toThrow();
  expect(emailBindings()).toEqual([]);
  expect(
    readdirSync(".")
      .filter((name) => name !== ".wrangler")
      .sort(),
  ).toEqual(["migrations", "src", "wrangler.toml"]);
});

it("warns on every deploy that may leave passkeys off, and binds e-mail only while there is a sender", async () => {
  const warning = "a signed-in browser can approve live refunds";
  const off = await deploy(["--require-passkeys", "none", "--email-from", "Refunds@example.com"]);
  expect(off.output).toContain(warning);
  expect([emailBindings(), secrets().EMAIL_FROM]).toEqual([["EMAIL"], "refunds@example.com"]);

  expect((await deploy()).output).toContain(warning);
  expect(new Settings(secrets()).requirePasskeys).toBe("none");
  expect(emailBindings()).toEqual(["EMAIL"]);

  delete secrets().EMAIL_FROM;
  const on = await deploy(["--require-passkeys", "Live", "--trust-passkey", "0123-4567-89AB-cdef-0123-4567-89ab-cdef"]);
  expect(on.status, on.output).toBe(0);
  expect(on.output).not.toContain(warning);
  expect(secrets()).toMatchObject({ REQUIRE_PASSKEYS: "live", TRUSTED_PASSKEY: "0123456789abcdef0123456789abcdef" });
  expect(emailBindings()).toEqual([]);
});

it("keeps every setting on a repeat, whether it is a secret or a variable from the dashboard", async () => {
  const before = {
    secrets: { FORM_SECRET: "form", RECEIPT_SECRET: "receipt", TRUSTED_PASSKEY: "0123", LOCATION_HINT: "oc" },
    vars: { SENDS_PAUSED: "true", PUBLIC_URL: "https://refunds.example.com" },
  };
  account.workers.refundgate = structuredClone(before);
  const repeat = await deploy();
  expect(repeat).toMatchObject({ status: 0, output: expect.stringContaining("SENDS_PAUSED is set") });
  expect(repeat.output).not.toMatch(/passkey/i);
  expect((await deploy(["--public-url=https://new.example.com"])).output).toContain("PUBLIC_URL is a plain variable");

  account.failing = /^GET .*\/secrets$/;
  expect((await deploy()).status).toBe(1);
  expect({ secrets: secrets(), vars: worker().vars }).toEqual(before);
});

it("never reads empty text as an empty list", async () => {
  const silent = new Wrangler(async () => ({ status: 0, stdout: "", stderr: "" }));
  await expect(silent.ask(["secret", "list"], z.array(z.unknown()))).rejects.toThrow("could not be read");
});

it("stops at each step that fails, and finishes on a repeat", async () => {
  const failAt = async (call) => {
    account.failing = call;
    expect((await deploy(FLAGS)).status).toBe(1);
    expect(account.calls.filter((made) => call.test(made))).not.toEqual([]);
  };
  await failAt(/^POST \/d1\/database\/.+\/query$/);
  expect(account.workers).toEqual({});
  await failAt(/^PUT \/workers\/scripts\/refundgate$/);
  expect(account.workers).toEqual({});
  await failAt(/secrets-bulk$/);
  // It went live with the code.
  expect(secrets()).toEqual({ LOCATION_HINT: "weur" });

  account.failing = null;
  expect((await deploy(FLAGS)).status).toBe(0);
  expect(account.databases).toHaveLength(1);
  expect(account.namespaces.map(({ title }) => title)).toEqual(["refundgate-oauth-kv"]);
  expect(() => new Settings(secrets()).checkAll()).not.toThrow();
});

it.each([
  [{}, { LOCATION_HINT: "weur" }],
  [{ LOCATION_HINT: "oc" }, {}],
])("uploads LOCATION_HINT over a placeholder Worker, unless it has it as a variable: %j", async (vars, uploaded) => {
  account.databases.push({ name: "refundgate", uuid: crypto.randomUUID(), migrations: [] });
  account.workers.refundgate = { secrets: {}, vars };
  const existing = await settingsBeforeUpload(wrangler, { name: "refundgate" });
  expect(await settingsForUpload(wrangler, existing)).toEqual(uploaded);
});

it("does not call a declined deploy a success", () => {
  const declined = { type: "deploy", version: 1, worker_name: "refundgate", version_id: null };
  for (const records of ["", `{"type":"wrangler-session"}\n${JSON.stringify(declined)}\n`]) {
    expect(() => readDeployment(records)).toThrow("did not deploy");
  }
});

it("says how to sign in, and needs no account for a dry run, even when npm took the flag", async () => {
  const signedOut = { CLOUDFLARE_API_TOKEN: undefined };
  expect(await deploy([], signedOut)).toMatchObject({
    status: 1,
    output: expect.stringContaining("npx wrangler login"),
  });
  expect(await deploy(["--dry-run", ...FLAGS], signedOut)).toMatchObject({
    status: 0,
    output: expect.stringContaining(PASSKEY_STEP),
  });
  expect((await deploy([], { npm_config_dry_run: "true" })).status).toBe(0);
  expect(account.calls).toEqual([]);
});

it.each([
  "--public-url=http://example.com",
  "--access-team-url=https://example.com/a",
  "--access-aud=1",
  "--owner-emails=ana",
  "--trust-passkey=0123-4567",
  "--require-passkeys=off",
  "--email-from=Shop <refunds@example.com>",
])("refuses %s before it changes anything", async (flag) => {
  expect(await deploy([flag])).toMatchObject({ status: 1, output: expect.stringContaining("is invalid") });
  expect(account.calls).toEqual([]);
});

it("uses resources that already exist under other names, in a build that has only a token", async () => {
  const uuid = crypto.randomUUID();
  const renamed = CONFIG.replace('database_name = "refundgate"', `database_name = "shop-db"\ndatabase_id = "${uuid}"`)
    .replace('binding = "OAUTH_KV"', 'binding = "OAUTH_KV"\nid = "id-shop-kv"')
    .replaceAll("refundgate-dead-letters", "shop-dlq");
  write("wrangler.toml", renamed);
  account.databases.push({ name: "shop-db", uuid, migrations: [] });
  account.namespaces.push({ id: "id-shop-kv", title: "shop-kv" });
  const { status, output } = await deploy([], { WRANGLER_CI_OVERRIDE_NAME: "shop" });
  expect(status, output).toBe(0);
  expect(commands).not.toContain("whoami");
  expect(output).toContain("Rename the queue shop-dlq");
  expect(account.databases).toEqual([{ name: "shop-db", uuid, migrations: ["0000_sample.sql"] }]);
  expect(account.namespaces).toHaveLength(1);
  expect(account.workers.shop.secrets.PUBLIC_URL).toBe("https://shop.sample.workers.dev");
});

it("asks only for what is missing, asks again after a bad answer, and shows no secret", async () => {
  const login = join(home, ".wrangler/config/default.toml");
  write(login, 'oauth_token = "sample"\nexpiration_time = "2999-01-01T00:00:00Z"\n');
  onTestFinished(() => rmSync(login));
  const loggedIn = { CLOUDFLARE_API_TOKEN: undefined, CLOUDFLARE_ACCOUNT_ID: undefined };
  const secretAnswers = ["rk_test_early", ACCESS_TOKEN, "rk_live_misplaced", "rk_test_sample", ""];
  const plainAnswers = ["ana", "Ana@example.com", "@example.org"];
  const prompt = async (_, isSecret) => (isSecret ? secretAnswers : plainAnswers).shift();
  const { status, output } = await deploy([], loggedIn, prompt);
  expect([status, secretAnswers, plainAnswers], output).toEqual([0, [], []]);
  expect(secrets()).toMatchObject({ ACCESS_AUD: AUDIENCE, PROVIDER_STRIPE_TEST: "rk_test_sample" });
  expect(secrets()).not.toHaveProperty("PROVIDER_STRIPE_LIVE");
  expect(account.access.policies[0].include).toEqual([
    { email: { email: "ana@example.com" } },
    { email_domain: { domain: "example.org" } },
  ]);
  expect(output).not.toMatch(/_early|_misplaced|[kt]_sample|sample-access-token/);
  expect((await deploy([], {}, () => expect.unreachable())).status).toBe(0);
});

it("changes nothing when the token is wrong, nobody may sign in or there is no team", async () => {
  expect((await deploy([OWNER], { ACCESS_API_TOKEN: "wrong" })).output).toContain("The API token needs");
  expect((await deploy([], WITH_ACCESS_TOKEN)).output).toContain("Say who may sign in");
  account.access.team = null;
  expect((await deploy([OWNER], WITH_ACCESS_TOKEN)).output).toContain("no Zero Trust team");
  expect(changes()).toEqual([]);
});

function addApplication(fields) {
  const destinations = [{ uri: `${CONSOLE}/*` }, { uri: CONSOLE }];
  account.access.apps.push({
    aud: "existing",
    domain: CONSOLE,
    destinations,
    policies: [{ decision: "allow" }],
    ...fields,
  });
}

it("uses an Access application that exists only while it is safe, and never changes it", async () => {
  addApplication({ oauth_configuration: { enabled: true } });
  expect((await deploy([OWNER], WITH_ACCESS_TOKEN)).output).toContain("Managed OAuth must be off");
  expect(secrets()).not.toHaveProperty("ACCESS_AUD");
  account.access.apps[0].oauth_configuration.enabled = false;
  expect((await deploy([OWNER], WITH_ACCESS_TOKEN)).output).toContain("Using the Access application");
  expect(secrets().ACCESS_AUD).toBe("existing");
  expect(changes().filter((call) => call.includes("/access/"))).toEqual([]);
});

it.each([
  [{ destinations: [{ uri: CONSOLE }] }, "it must cover"],
  [{ policies: [{ decision: "allow" }, { decision: "bypass" }] }, "no Bypass policy"],
  [{ policies: [] }, "needs an Allow policy"],
])("refuses an unsafe Access application, and leaves it as it is: %j", async (fields, words) => {
  addApplication(fields);
  const audience = ensureApplication({ id: ACCOUNT_ID, token: ACCESS_TOKEN }, `https://${CONSOLE}`, ["@example.com"]);
  await expect(audience).rejects.toThrow(words);
  expect(changes()).toEqual([]);
});
