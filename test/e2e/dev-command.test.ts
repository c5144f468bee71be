import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, get } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { startSandbox } from "../../src/sandbox/sandbox.ts";
import { Gateway } from "../support/gateway.ts";

const folder = mkdtempSync(join(tmpdir(), "refundgate-dev-"));
const started: { child: ChildProcess; closed: Promise<unknown> }[] = [];
const EVENTUALLY = { timeout: 20_000 };

afterAll(async () => {
  for (const { child } of started) child.kill();
  await Promise.all(started.map(({ closed }) => closed));
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
});

function devArgs(state: string, ...extra: string[]) {
  return ["src/cli/main.ts", "dev", "--port", "0", "--state", join(folder, state), ...extra];
}

function run(args: string[], command = process.execPath) {
  const child = spawn(command, args);
  const output = { stdout: "", stderr: "" };
  child.stdout.on("data", (chunk) => (output.stdout += chunk));
  child.stderr.on("data", (chunk) => (output.stderr += chunk));
  const closed = once(child, "close").then(([code]) => ({ code, ...output }));
  const printed = () =>
    Promise.race([
      once(child.stdout, "data").then(() => output.stdout),
      closed.then(({ stderr }) => Promise.reject(new Error(`Ended before it was ready: ${stderr}`))),
    ]);
  started.push({ child, closed });
  return { child, closed, printed };
}

async function start(state: string, ...extra: string[]) {
  const dev = run(devArgs(state, "--json", ...extra));
  return { ...dev, ...JSON.parse(await dev.printed()) };
}

function livingProcesses() {
  const rows = execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat=,comm="], { encoding: "utf8" }).trim().split("\n");
  return rows
    .map((row) => row.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith("Z"))
    .map(([pid, parent, , name]) => ({ pid: Number(pid), parent: Number(parent), name }));
}

function descendants(pid: number, all = livingProcesses()) {
  return all.filter(({ parent }) => parent === pid).flatMap((child) => [child, ...descendants(child.pid, all)]);
}

/** Unlike fetch, this can set Host. */
async function statusOf(url: string, headers: Record<string, string>) {
  const [response] = await once(get(url, { headers }), "response");
  response.resume();
  return response.statusCode;
}

describe("a running sandbox", () => {
  let dev;
  const handled = [];
  const statuses = [];
  const handler = createServer(async (request, response) => {
    handled.push({ path: request.url, headers: request.headers, body: await text(request) });
    response.writeHead(statuses.shift() ?? 204).end("<b>Not now</b>");
  });
  beforeAll(async () => {
    await once(handler.listen(0, "127.0.0.1"), "listening");
    dev = await start("shared", "--forward-webhooks", `http://127.0.0.1:${handler.address().port}/refunds`);
  });
  afterAll(() => handler.close());

  test("webhooks reach the handler signed, its failure is retried, and the page lists each try", async () => {
    const gateway = Object.assign(new Gateway(), { sandbox: dev });
    const base = `/admin/w/${(await gateway.get("/v1/whoami")).body.workspace.id}`;
    for (const [kind, fields] of Object.entries({
      webhook: { name: "Shop", url: "https://shop.example/refunds", secretName: "NOTICE_WEBHOOK" },
      slack: { name: "#refunds", secretName: "NOTICE_SLACK" },
    })) {
      expect((await gateway.submit(`${base}/notices`, `${base}/targets/${kind}`, fields)).status).toBe(303);
    }
    statuses.push(503);
    const [payment] = (await gateway.get("/v1/payments?query=55432")).body.data;
    await gateway.request({ paymentId: payment.id, amountMinor: 700, reference: "<i>ticket</i>" });

    const openSent = () => gateway.open(new URL(dev.noticesUrl).pathname);
    await expect.poll(async () => (await openSent()).text, EVENTUALLY).toContain("Your handler answered 204");
    const verified = handled.map(({ body, headers }) => new Webhook(dev.noticeSecret).verify(body, headers).type);
    expect(verified).toEqual(["refund.awaiting_approval", "refund.awaiting_approval"]);
    expect(handled[1]).toMatchObject({ path: "/refunds", headers: { "webhook-id": handled[0].headers["webhook-id"] } });
    const page = await openSent();
    // Staff have just been told of the sample request, so this one waits for a summary.
    for (const words of ["answered 503. <b>Not now</b>", "<i>ticket</i>", "A refund of $25.00 needs approval"])
      expect(page.text).toContain(words);
    expect(page.html).not.toMatch(/<[bi]>/);
  });

  test.each(["GET guide", "POST guide", "GET notices"])("%s needs the sign-in", async (route) => {
    const [method, page] = route.split(" ");
    const headers = { Authorization: `Bearer ${dev.agentKey}` };
    const response = await fetch(`${dev.url}/_sandbox/${page}`, { method, headers, redirect: "manual" });
    expect(response.headers.get("Location")).toContain("/cdn-cgi/access/login");
  });

  test("the approval link signs in and opens the sample request", async () => {
    const link = await fetch(dev.approvalUrl, { redirect: "manual" });
    expect(link.headers.get("Location")).toMatch(/^\/admin\/refunds\/.+/);
    for (const part of [dev.adminCookie, "HttpOnly", "SameSite=Lax"]) {
      expect(link.headers.get("Set-Cookie")).toContain(part);
    }
    const page = await fetch(dev.url + link.headers.get("Location"), { headers: { Cookie: dev.adminCookie } });
    expect(await page.text()).toContain("$25.00");
  });

  test("the approval link leads nowhere but the console", async () => {
    const link = new URL(dev.approvalUrl);
    link.searchParams.set("next", "//elsewhere.example/admin");
    expect((await fetch(link, { redirect: "manual" })).headers.get("Location")).toBe("/admin");
  });

  test("neither the agent key nor an altered cookie signs in", async () => {
    const altered = dev.adminCookie.replace(/=[^.]+/, `=${Buffer.from("other@sample.example").toString("base64url")}`);
    for (const headers of [{ Authorization: `Bearer ${dev.agentKey}` }, { Cookie: altered }]) {
      expect(await (await fetch(`${dev.url}/admin`, { headers })).text()).toContain("sign-in link printed");
      const body = new URLSearchParams({ email: "owner@sample.example" });
      expect((await fetch(`${dev.url}/_sandbox/sign-in`, { method: "POST", headers, body })).status).toBe(403);
    }
    const link = await fetch(`${dev.url}/_sandbox/sign-in?token=${dev.agentKey}`, { redirect: "manual" });
    expect(link.headers.get("Set-Cookie")).toBeNull();
  });

  test("someone signed in can switch to another person", async () => {
    const switched = await fetch(`${dev.url}/_sandbox/sign-in`, {
      method: "POST",
      headers: { Cookie: dev.adminCookie },
      body: new URLSearchParams({ email: "second@sample.example" }),
      redirect: "manual",
    });
    const Cookie = switched.headers.getSetCookie()[0].split(";")[0];
    const page = await fetch(`${dev.url}/_sandbox/sign-in`, { headers: { Cookie } });
    expect(await page.text()).toContain("second@sample.example");
  });

  test("the console moves from localhost to 127.0.0.1", async () => {
    const response = await fetch(`${dev.url.replace("127.0.0.1", "localhost")}/admin?a=1`, { redirect: "manual" });
    expect(response.headers.get("Location")).toBe(`${dev.url}/admin?a=1`);
  });

  test("the Worker and the Stripe stand-in refuse a foreign Host or Origin", async () => {
    for (const url of [`${dev.url}/cdn-cgi/access/certs`, `${dev.url}/v1/refunds`, `${dev.stripeUrl}/v1/refunds`]) {
      const { port, origin } = new URL(url);
      expect(await statusOf(url, { Host: `localhost:${port}`, Origin: origin })).not.toBe(403);
      expect(await statusOf(url, { Host: `elsewhere.example:${port}` })).toBe(403);
      expect(await statusOf(url, { Origin: "https://elsewhere.example" })).toBe(403);
      expect(await statusOf(url, { Origin: "null" })).toBe(403);
    }
  });

  test.each(["handler/scheduled", "local/scheduled", "platform-proxy", "local/platform-proxy", "local/explorer"])(
    "Miniflare's /cdn-cgi/%s is not served",
    async (path) => expect(await statusOf(`${dev.url}/cdn-cgi/${path}`, {})).toBe(404),
  );

  test("its port is refused to a second sandbox", async () => {
    const { port } = new URL(dev.url);
    const { code, stdout, stderr } = await run(devArgs("other", "--port", port)).closed;
    expect([code, stdout]).toEqual([1, ""]);
    expect(stderr).toContain(`Port ${port} is already in use`);
  });

  test("its state folder is refused to a second sandbox", async () => {
    const { code, stderr } = await run(devArgs("shared")).closed;
    expect(code).toBe(1);
    expect(stderr).toContain("is in use by another sandbox");
  });
});

test("the cron, the database and the queues are reached without blocking Node, which must keep reading the log", async () => {
  // Miniflare's proxies block in Atomics.wait. With workerd's output full, each side then waits for the other for good.
  const block = vi.spyOn(Atomics, "wait");
  const logs = [];
  const sandbox = await startSandbox({ seed: false, cronMs: 0, onLog: (line) => logs.push(line) });
  onTestFinished(sandbox.close);
  const loggedCall = () => fetch(`${sandbox.url}/oauth/token`, { method: "POST" }).then((answer) => answer.text());
  const [row] = await Promise.all([
    sandbox.db.prepare("select ? as answer").bind("yes").first(),
    sandbox.tickCron(),
    sandbox.sendToQueue("BACKGROUND_QUEUE", ["unreadable"]),
    ...Array.from({ length: 200 }, loggedCall),
  ]);
  expect(row).toEqual({ answer: "yes" });
  await expect.poll(() => logs.filter((line) => line.includes("oauth.refused")), EVENTUALLY).toHaveLength(200);
  await expect.poll(() => logs.join(), EVENTUALLY).toContain("message.unreadable");
  await expect(sandbox.db.exec("select * from nowhere")).rejects.toThrow("no such table");
  expect(block).not.toHaveBeenCalled();
});

test.each(["abc", "65536", "1.5"])("the port %s is refused", async (port) => {
  const { code, stderr } = await run(devArgs("other", "--port", port)).closed;
  expect(code).toBe(1);
  expect(stderr).toContain("A port is a whole number from 0 to 65535");
});

test.each(["https://shop.example/refunds", "http://127.0.0.1.shop.example", "3000"])(
  "webhooks are not forwarded to %s",
  async (address) => {
    const { code, stderr } = await run(devArgs("other", "--forward-webhooks", address)).closed;
    expect(code).toBe(1);
    expect(stderr).toContain("Give an http:// address on this machine");
  },
);

test("--json prints one line, and keys and data last across a restart", async () => {
  const first = await start("lasting");
  const stripeHeaders = { Authorization: `Bearer ${first.stripeKey}` };
  const body = new URLSearchParams({ amount: "1234", currency: "usd", confirm: "true" });
  const paid = await fetch(`${first.stripeUrl}/v1/payment_intents`, { method: "POST", headers: stripeHeaders, body });
  const { id } = await paid.json();
  const clipHeaders = { Authorization: `Bearer ${first.clipKey}` };
  const clipSale = { method: "POST", headers: clipHeaders, body: JSON.stringify({ amountMinor: 1234 }) };
  const { transactionId } = await (await fetch(`${first.clipUrl}/_sandbox/payments`, clipSale)).json();
  first.child.kill();
  const { stdout } = await first.closed;
  expect(stdout).toMatch(/^[^\n]+\n$/);
  expect(JSON.parse(stdout)).toMatchObject({
    url: expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+$/),
    agentKey: expect.stringMatching(/^rg_test_[\w-]{43}$/),
    customerAgentKey: expect.stringMatching(/^rg_test_[\w-]{43}$/),
    recorderKey: expect.stringMatching(/^rg_test_[\w-]{43}$/),
  });

  const second = await start("lasting");
  expect(second).toMatchObject({
    agentKey: first.agentKey,
    adminCookie: first.adminCookie,
    noticeSecret: first.noticeSecret,
  });
  const samples = await fetch(`${second.stripeUrl}/v1/charges`, {
    headers: { Authorization: `Bearer ${first.secondStripeKey}` },
  });
  expect((await samples.json()).data).toHaveLength(3);
  // The link ends with the sample request's id, which is kept only in the database.
  expect(new URL(second.approvalUrl).search).toBe(new URL(first.approvalUrl).search);
  const payment = await fetch(`${second.stripeUrl}/v1/payment_intents/${id}`, { headers: stripeHeaders });
  expect(await payment.json()).toMatchObject({ id, amount: 1234 });
  const clipPayment = await fetch(`${second.clipUrl}/payments/${transactionId}`, { headers: clipHeaders });
  expect(await clipPayment.json()).toMatchObject({ id: transactionId, amount: 12.34 });
});

test("the printed curl line makes a refund request", async () => {
  const welcome = await run(devArgs("welcome")).printed();
  const [, url, key, body] = /curl (\S+) -H 'Authorization: (.+?)'.* -d '(.+)'/.exec(welcome) ?? [];
  const headers = { Authorization: key, "Content-Type": "application/json" };
  const response = await fetch(url, { method: "POST", headers, body });
  expect(response.ok).toBe(true);
  expect(await response.text()).toContain('"amountMinor":500');
  expect(welcome).toContain(`${new URL(url).origin}/mcp`);
});

describe("no process is left behind", () => {
  async function expectAllToEnd(dev: ReturnType<typeof run>, signal: NodeJS.Signals) {
    await dev.printed();
    const family = descendants(Number(dev.child.pid));
    expect(family.map(({ name }) => name).join()).toContain("workerd");
    dev.child.kill(signal);
    const survivors = () => livingProcesses().filter(({ pid }) => family.some((member) => member.pid === pid));
    await expect.poll(survivors, EVENTUALLY).toEqual([]);
  }

  // These share a folder, so each start also shows that the one before gave it up.
  test.each(["SIGINT", "SIGKILL", "SIGTERM"] as const)("after %s", (signal) =>
    expectAllToEnd(run(devArgs("stopped")), signal),
  );

  test("after its parent dies", () =>
    expectAllToEnd(run(["-c", '"$@" & wait', "sh", process.execPath, ...devArgs("stopped")], "sh"), "SIGKILL"));
});

test("--passkeys serves at localhost and asks for a passkey, and --trust-passkey takes only a fingerprint", async () => {
  const dev = await start("passkeys", "--passkeys");
  expect(dev.url).toMatch(/^http:\/\/localhost:\d+$/);
  const byAddress = await fetch(`${dev.url.replace("localhost", "127.0.0.1")}/admin/passkeys`, { redirect: "manual" });
  expect(byAddress.headers.get("Location")).toBe(`${dev.url}/admin/passkeys`);
  const gateway = Object.assign(new Gateway(), { sandbox: dev });
  const refundId = /rf_[0-9a-f]+/.exec(dev.approvalUrl)[0];
  expect((await gateway.decide(refundId, "approve")).text).toContain("this needs a passkey");
  dev.child.kill();

  const { code, stderr } = await run(devArgs("passkeys", "--trust-passkey", "1234")).closed;
  expect([code === 0, stderr]).toEqual([false, expect.stringContaining("A fingerprint is 32 digits")]);
});
