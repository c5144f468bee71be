// Stands in for wrangler's command line, as a program or as a function. The account is account.json in the current folder.
import { appendFileSync, readFileSync, realpathSync, writeFileSync } from "node:fs";

class Failure extends Error {}

function carryOut(args, { account, env, readInput, print }) {
  const flag = (name) => args[args.indexOf(name) + 1];
  const answer = (value) => print(JSON.stringify(value, null, 2));

  function fail(message) {
    throw new Failure(`✘ [ERROR] ${message}`);
  }

  function database() {
    const name = /database_name = "(.*)"/.exec(readFileSync("wrangler.toml", "utf8"))[1];
    return account.databases[name] ?? fail(`Couldn't find a D1 DB named '${name}'`);
  }

  const worker = () => account.workers[flag("--name")] ?? fail(`Worker "${flag("--name")}" not found.`);

  function provisionNamespace(title) {
    if (account.namespaces.includes(title)) fail(`The KV Namespace "${title}" already exists.`);
    account.namespaces.push(title);
  }

  function deploy() {
    const config = JSON.parse(readFileSync(flag("--config"), "utf8"));
    if (args.includes("--dry-run")) return;
    const record = (fields) => {
      const line = JSON.stringify({ type: "deploy", version: 1, worker_name: config.name, ...fields });
      appendFileSync(env.WRANGLER_OUTPUT_FILE_PATH, `{"type":"wrangler-session"}\n${line}\n`);
    };
    if (account.declines) return record({ version_id: null });
    const before = account.workers[config.name];
    if (!before && !config.kv_namespaces[0].id) provisionNamespace(`${config.name}-oauth-kv`);
    account.queues = [...new Set([...account.queues, ...config.queues.producers.map(({ queue }) => queue)])];
    if (account.failing === "upload") fail("The upload failed.");
    const uploaded = args.includes("--secrets-file") && JSON.parse(readFileSync(flag("--secrets-file"), "utf8"));
    account.workers[config.name] = {
      secrets: { ...before?.secrets, ...uploaded },
      vars: { ...(config.keep_vars && before?.vars), ...config.vars },
      observability: config.observability,
      sendEmail: config.send_email,
      wentLiveMigrated: database().migrated,
    };
    record({ version_id: "v1", targets: [`https://${config.name}.sample.workers.dev`, "schedule: * * * * *"] });
  }

  const commands = {
    whoami: () => answer({ loggedIn: true }),
    "d1 list": () => answer(Object.keys(account.databases).map((name) => ({ name, uuid: `id-${name}` }))),
    "d1 create": () => {
      if (account.databases[args[2]]) fail("A database with that name already exists");
      account.databases[args[2]] = { migrated: false };
    },
    "d1 migrations apply DB --remote": () => Object.assign(database(), { migrated: true }),
    "d1 execute DB --remote": () => answer([{ results: [], success: true, meta: { served_by_region: "WEUR" } }]),
    "kv namespace list": () => answer(account.namespaces.map((title) => ({ id: `id-${title}`, title }))),
    "secret list": () => answer(Object.keys(worker().secrets).map((name) => ({ name, type: "secret_text" }))),
    "secret bulk": () => Object.assign(worker().secrets, JSON.parse(readInput())),
    "versions list": () => answer(worker() && [{ id: "v1" }]),
    "versions view v1": () =>
      answer({ resources: { bindings: Object.keys(worker().vars).map((name) => ({ name, type: "plain_text" })) } }),
    deploy,
  };

  const command = Object.keys(commands).find((name) => args.join(" ").startsWith(name)) ?? fail("Unknown command");
  if (!account.signedIn && !args.includes("--dry-run")) fail("Not signed in.");
  if (account.failing === command) fail("A request to the Cloudflare API failed.");
  if (account.silent !== command) commands[command]();
}

export function wranglerStandIn(args, env, readInput) {
  const account = JSON.parse(readFileSync("account.json", "utf8"));
  const result = { status: 0, stdout: "", stderr: "" };
  try {
    carryOut(args, { account, env, readInput, print: (line) => (result.stdout += `${line}\n`) });
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    Object.assign(result, { status: 1, stderr: `${error.message}\n` });
  }
  writeFileSync("account.json", JSON.stringify(account));
  return result;
}

if (realpathSync(process.argv[1]) === import.meta.filename) {
  const { status, stdout, stderr } = wranglerStandIn(process.argv.slice(2), process.env, () => readFileSync(0, "utf8"));
  process.stdout.write(stdout);
  process.stderr.write(stderr);
  process.exitCode = status;
}
