import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, it, onTestFinished, vi } from "vitest";
import { runDeploy } from "../../scripts/deploy/deploy.ts";
import { Wrangler } from "../../scripts/deploy/wrangler.ts";
import { Settings } from "../../src/platform/settings.ts";
import { ACCESS_TOKEN, ACCOUNT_ID, AUDIENCE, startCloudflareApi } from "../support/cloudflare-api.ts";
import { wranglerStandIn } from "../support/wrangler-stand-in.mjs";

const ROOT = join(import.meta.dirname, "../..");
const CONFIG = readFileSync(join(ROOT, "wrangler.toml"), "utf8");
const EMPTY = { signedIn: true, databases: {}, namespaces: [], queues: [], workers: {} };
const FLAGS = [
  "--access-team-url=https://sample.cloudflareaccess.com/",
  `--access-aud=${"a1".repeat(32)}`,
  "--owner-emails=Ana@example.com, ben@example.com",
];

let folder: string;
const account = () => JSON.parse(readFileSync(join(folder, "account.json"), "utf8"));
const change = (fields) => writeFileSync(join(folder, "account.json"), JSON.stringify({ ...account(), ...fields }));
const secrets = () => account().workers.refundgate.secrets;

/** Through real processes, which cost a second or two for each deploy. */
function deployAsProgram() {
  const run = spawnSync(process.execPath, [join(ROOT, "scripts/deploy/main.ts")], { env: {}, encoding: "utf8" });
  return { status: run.status, output: run.stdout + run.stderr };
}

async function deploy(args = [], env = {}, prompt = undefined) {
  let output = "";
  const show = (text) => (output += `${text}\n`);
  const wrangler = new Wrangler((command, options) => {
    const result = wranglerStandIn(command, options.env, () => options.input);
    show(result.stderr);
    return result;
  });
  const unset = { ACCESS_API_TOKEN: undefined, CLOUDFLARE_API_TOKEN: undefined, WRANGLER_CI_OVERRIDE_NAME: undefined };
  for (const [name, value] of Object.entries({ ...unset, ...env })) vi.stubEnv(name, value);
  const spies = [vi.spyOn(console, "log"), vi.spyOn(console, "error"), vi.spyOn(process.stderr, "write")];
  for (const spy of spies) spy.mockImplementation(show);
  try {
    return { status: await runDeploy(wrangler, args, prompt), output };
  } finally {
    for (const spy of spies) spy.mockRestore();
    vi.unstubAllEnvs();
  }
}

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), "refundgate-deploy-"));
  const bin = join(folder, "node_modules/wrangler/bin");
  mkdirSync(bin, { recursive: true });
  symlinkSync(join(ROOT, "test/support/wrangler-stand-in.mjs"), join(bin, "wrangler.js"));
  writeFileSync(join(folder, "wrangler.toml"), CONFIG);
  writeFileSync(join(folder, "account.json"), JSON.stringify(EMPTY));
  process.chdir(folder);
});
afterEach(() => {
  process.chdir(ROOT);
  rmSync(folder, { recursive: true });
});

it("takes an empty account to a configured gateway, saying what is left and printing no secret", async () => {
  const first = deployAsProgram();
  expect(first.status, first.output).toBe(0);
  expect(first.output).toContain("Set ACCESS_TEAM_URL, ACCESS_AUD, OWNER_EMAILS");
  expect(account().queues).toHaveLength(3);
  expect(account().workers.refundgate.wentLiveMigrated).toBe(true);
  const made = secrets();
  expect(made).toMatchObject({ PUBLIC_URL: "https://refundgate.sample.workers.dev", LOCATION_HINT: "weur" });
  expect(made.FORM_SECRET).not.toBe(made.RECEIPT_SECRET);
  for (const secret of [made.FORM_SECRET, made.RECEIPT_SECRET]) expect(first.output).not.toContain(secret);

  expect((await deploy(FLAGS)).output).not.toContain("ACCESS_AUD");
  expect(secrets()).toMatchObject({ ...made, OWNER_EMAILS: "ana@example.com,ben@example.com" });
  expect(() => new Settings(secrets()).checkAll()).not.toThrow();
  expect(readdirSync(folder).sort()).toEqual(["account.json", "node_modules", "wrangler.toml"]);
});

it("prints the steps to a first passkey until one is trusted, and takes its fingerprint as the page prints it", async () => {
  const steps = "npm run deploy -- --trust-passkey FINGERPRINT";
  expect((await deploy(["--dry-run"])).output).toContain(steps);
  expect((await deploy(FLAGS)).output).toContain(steps);
  expect(secrets()).not.toHaveProperty("REQUIRE_PASSKEYS");

  expect((await deploy(["--trust-passkey", "0123-4567-89AB-cdef-0123-4567-89ab-cdef"])).status).toBe(0);
  expect(secrets().TRUSTED_PASSKEY).toBe("0123456789abcdef0123456789abcdef");
  expect((await deploy()).output).not.toMatch(/passkey/i);
});

it("turns passkeys off and on, with a warning on every deploy that may leave them off", async () => {
  const warning = "a signed-in browser can approve live refunds";
  expect((await deploy(["--require-passkeys", "none"])).output).toContain(warning);
  expect((await deploy()).output).toContain(warning);
  expect(new Settings(secrets()).requirePasskeys).toBe("none");
  expect((await deploy(["--require-passkeys", "Live"])).output).not.toContain(warning);
  expect(secrets().REQUIRE_PASSKEYS).toBe("live");
});

it("binds e-mail only while there is a sender", async () => {
  const binding = () => account().workers.refundgate.sendEmail;
  expect(await deploy()).toMatchObject({ status: 0, output: expect.stringContaining("--email-from") });
  expect(binding()).toBeUndefined();
  expect((await deploy(["--email-from", "Shop <refunds@example.com>"])).status).toBe(1);

  await deploy(["--email-from", "Refunds@example.com"]);
  expect([binding(), secrets().EMAIL_FROM]).toEqual([[{ name: "EMAIL" }], "refunds@example.com"]);
  await deploy();
  expect(binding()).toEqual([{ name: "EMAIL" }]);

  const { workers } = account();
  delete workers.refundgate.secrets.EMAIL_FROM;
  change({ workers });
  await deploy();
  expect(binding()).toBeUndefined();
});

it("keeps query strings and request headers out of Workers Logs", async () => {
  await deploy();
  expect(account().workers.refundgate.observability).toEqual({
    enabled: true,
    redact_query_string: true,
    logs: { enabled: true, invocation_logs: false },
  });
});

it("keeps every setting on a repeat, whether it is a secret or a variable from the dashboard", async () => {
  await deploy(FLAGS);
  const { workers } = account();
  delete workers.refundgate.secrets.PUBLIC_URL;
  workers.refundgate.vars = { SENDS_PAUSED: "true", PUBLIC_URL: "https://refunds.example.com" };
  change({ workers });
  const before = account();
  expect(await deploy()).toMatchObject({ status: 0, output: expect.stringContaining("SENDS_PAUSED is set") });
  expect((await deploy(["--public-url=https://new.example.com"])).output).toContain("PUBLIC_URL is a plain variable");
  expect(account()).toEqual(before);
});

it("puts LOCATION_HINT live with the code, also over a placeholder Worker, and never replaces one", async () => {
  const deployOver = async (refundgate) => {
    change({ workers: { refundgate }, failing: "secret bulk" });
    await deploy();
    return secrets();
  };
  expect(await deployOver(undefined)).toEqual({ LOCATION_HINT: "weur" });
  expect(await deployOver({ secrets: {}, vars: {} })).toEqual({ LOCATION_HINT: "weur" });
  expect(await deployOver({ secrets: { LOCATION_HINT: "oc" }, vars: {} })).toEqual({ LOCATION_HINT: "oc" });
  expect(await deployOver({ secrets: {}, vars: { LOCATION_HINT: "oc" } })).toEqual({});
});

it("replaces no secret when their listing fails or is empty text", async () => {
  await deploy();
  const before = secrets();
  for (const fault of [{ failing: "secret list" }, { failing: null, silent: "secret list" }]) {
    change(fault);
    expect((await deploy()).status).toBe(1);
    expect(secrets()).toEqual(before);
  }
});

it.each([
  ["d1 migrations apply DB --remote", []],
  ["upload", []],
  ["secret bulk", ["refundgate"]],
])("stops when %s fails, and finishes on a repeat", async (failing, liveWorkers) => {
  change({ failing });
  expect((await deploy(FLAGS)).status).toBe(1);
  expect(Object.keys(account().workers)).toEqual(liveWorkers);
  change({ failing: null });
  expect((await deploy(FLAGS)).status).toBe(0);
  expect(account().namespaces).toEqual(["refundgate-oauth-kv"]);
  expect(() => new Settings(secrets()).checkAll()).not.toThrow();
});

it("does not call a declined deploy a success", async () => {
  change({ declines: true });
  expect(await deploy()).toMatchObject({ status: 1, output: expect.stringContaining("did not deploy") });
});

it("says how to sign in, and needs no account for a dry run", async () => {
  change({ signedIn: false });
  expect(await deploy()).toMatchObject({ status: 1, output: expect.stringContaining("npx wrangler login") });
  expect((await deploy(["--dry-run", ...FLAGS])).status).toBe(0);
});

it("changes nothing in a dry run, even when npm took the flag", async () => {
  expect((await deploy(["--dry-run", ...FLAGS])).status).toBe(0);
  expect((await deploy([], { npm_config_dry_run: "true" })).status).toBe(0);
  expect(account()).toEqual(EMPTY);
});

it.each([
  "--public-url=http://example.com",
  "--access-team-url=https://example.com/a",
  "--access-aud=1",
  "--owner-emails=ana",
  "--trust-passkey=0123-4567",
  "--require-passkeys=off",
])("refuses %s before it changes anything", async (flag) => {
  expect(await deploy([flag])).toMatchObject({ status: 1, output: expect.stringContaining("is invalid") });
  expect(account()).toEqual(EMPTY);
});

it("uses resources that already exist under other names, in a build that has only a token", async () => {
  const renamed = CONFIG.replace(
    'database_name = "refundgate"',
    'database_name = "shop-db"\ndatabase_id = "id-shop-db"',
  )
    .replace('binding = "OAUTH_KV"', 'binding = "OAUTH_KV"\nid = "id-shop-kv"')
    .replaceAll("refundgate-dead-letters", "shop-dlq");
  writeFileSync(join(folder, "wrangler.toml"), renamed);
  change({ databases: { "shop-db": { migrated: false } }, namespaces: ["shop-kv"], failing: "whoami" });
  const { status, output } = await deploy([], { CLOUDFLARE_API_TOKEN: "sample", WRANGLER_CI_OVERRIDE_NAME: "shop" });
  expect(status, output).toBe(0);
  expect(output).toContain("Rename the queue shop-dlq");
  expect(account().databases).toEqual({ "shop-db": { migrated: true } });
  expect(account().namespaces).toEqual(["shop-kv"]);
  expect(account().workers.shop.secrets.PUBLIC_URL).toBe("https://shop.sample.workers.dev");
});

async function cloudflare() {
  const api = await startCloudflareApi();
  onTestFinished(api.stop);
  const env = { CLOUDFLARE_API_BASE_URL: api.url, CLOUDFLARE_ACCOUNT_ID: ACCOUNT_ID };
  return { ...api.account, env, withToken: { ...env, ACCESS_API_TOKEN: ACCESS_TOKEN } };
}
const OWNER = "--owner-emails=ana@example.com";
const CONSOLE = "refundgate.sample.workers.dev/admin";

it("asks only for what is missing, asks again after a bad answer, and shows no secret", async () => {
  const { env, access } = await cloudflare();
  const secretAnswers = ["rk_test_early", ACCESS_TOKEN, "rk_live_misplaced", "rk_test_sample", ""];
  const plainAnswers = ["ana", "Ana@example.com", "@example.org"];
  const prompt = async (_, isSecret) => (isSecret ? secretAnswers : plainAnswers).shift();
  const { status, output } = await deploy([], env, prompt);
  expect([status, secretAnswers, plainAnswers], output).toEqual([0, [], []]);
  expect(secrets()).toMatchObject({ ACCESS_AUD: AUDIENCE, PROVIDER_STRIPE_TEST: "rk_test_sample" });
  expect(secrets()).not.toHaveProperty("PROVIDER_STRIPE_LIVE");
  expect(access.policies[0].include).toEqual([
    { email: { email: "ana@example.com" } },
    { email_domain: { domain: "example.org" } },
  ]);
  expect(output).not.toMatch(/_early|_misplaced|_sample|sample-access-token/);
  expect((await deploy([], env, () => expect.unreachable())).status).toBe(0);
});

it("prints the manual steps without a token, and then needs the address that it cannot read back", async () => {
  const { env, withToken, calls } = await cloudflare();
  expect((await deploy([OWNER], env)).output).toContain(`${CONSOLE} and ${CONSOLE}/* only`);
  expect(await deploy([OWNER], withToken)).toMatchObject({
    status: 1,
    output: expect.stringContaining("--public-url"),
  });
  expect(calls).toEqual([]);
});

it("changes nothing when the token is wrong, nobody may sign in or there is no team", async () => {
  const { env, withToken, access } = await cloudflare();
  expect((await deploy([OWNER], { ...env, ACCESS_API_TOKEN: "wrong" })).output).toContain("The API token needs");
  expect((await deploy([], withToken)).output).toContain("Say who may sign in");
  access.team = null;
  expect((await deploy([OWNER], withToken)).output).toContain("no Zero Trust team");
  expect(account()).toEqual(EMPTY);
});

it.each([
  [{}, "Using the Access application", "existing"],
  [{ oauth_configuration: { enabled: true } }, "Managed OAuth must be off", undefined],
  [{ destinations: [{ uri: CONSOLE }] }, "it must cover", undefined],
  [{ policies: [{ decision: "allow" }, { decision: "bypass" }] }, "no Bypass policy", undefined],
  [{ policies: [] }, "needs an Allow policy", undefined],
])("never changes an Access application that exists, and uses only a safe one: %j", async (fields, words, audience) => {
  const { withToken, access, calls } = await cloudflare();
  const destinations = [{ uri: `${CONSOLE}/*` }, { uri: CONSOLE }];
  access.apps.push({ aud: "existing", domain: CONSOLE, destinations, policies: [{ decision: "allow" }], ...fields });
  expect((await deploy([OWNER], withToken)).output).toContain(words);
  expect(secrets().ACCESS_AUD).toBe(audience);
  expect(calls.filter((call) => !call.startsWith("GET"))).toEqual([]);
});
