import { beforeAll, expect, it } from "vitest";
import { hiddenFields, useGateway } from "../support/gateway.ts";

const gateway = useGateway();
let refund;
let action;
let form;

beforeAll(async () => {
  ({ refund } = await gateway.waiting());
  action = `/admin/refunds/${refund.id}/approve`;
  form = hiddenFields((await gateway.open(`/admin/refunds/${refund.id}`)).html, action);
});

const statusNow = async () => (await gateway.get(`/v1/refunds/${refund.id}`)).body.status;

function token(changes = {}, options = {}) {
  const { url, accessAudience } = gateway.sandbox;
  const claims = {
    iss: url,
    aud: [accessAudience],
    sub: "1",
    email: "Owner@Sample.example",
    exp: Date.now() / 1000 + 60,
  };
  return gateway.sandbox.accessToken({ ...claims, ...changes }, options);
}

/** Straight at the Worker, as through a hostname that Access does not cover. */
const postDirect = (headers) =>
  gateway.sandbox.direct(action, {
    method: "POST",
    body: new URLSearchParams(form),
    headers: { Origin: gateway.sandbox.url, ...headers },
  });

it.each([
  ["an expired token", { exp: Date.now() / 1000 - 60 }, 401],
  ["a token that never expires", { exp: undefined }, 401],
  ["a token for another application", { aud: ["other"] }, 401],
  ["a token from another team", { iss: "https://other.example" }, 401],
  ["a service token", { sub: "", email: undefined, common_name: "robot.access" }, 403],
])("%s cannot approve", async (_name, changes, status) => {
  expect((await postDirect({ "Cf-Access-Jwt-Assertion": await token(changes) })).status).toBe(status);
  expect(await statusNow()).toBe("awaiting_approval");
});

it("a token signed by another key cannot approve", async () => {
  expect((await postDirect({ "Cf-Access-Jwt-Assertion": await token({}, { wrongKey: true }) })).status).toBe(401);
});

it("an agent key cannot approve", async () => {
  const { agentKey } = gateway.sandbox;
  expect((await postDirect({ Authorization: `Bearer ${agentKey}`, "Cf-Access-Jwt-Assertion": agentKey })).status).toBe(
    401,
  );
  expect(await statusNow()).toBe("awaiting_approval");
});

it.each([["https://other.example"], ["null"], [""]])("a POST with the origin %j cannot approve", async (Origin) => {
  expect((await postDirect({ "Cf-Access-Jwt-Assertion": await token(), Origin })).status).toBe(403);
  expect(await statusNow()).toBe("awaiting_approval");
});

it("a POST without the member's own form token cannot approve", async () => {
  expect((await gateway.post(action, { digest: form.digest })).status).toBe(403);
  expect((await gateway.post(action, form, "stranger@sample.example")).status).toBe(403);
  expect(await statusNow()).toBe("awaiting_approval");
});

it("the page cannot be framed, and a GET of the action changes nothing", async () => {
  const { headers } = await gateway.open(`/admin/refunds/${refund.id}`);
  expect(headers.get("Content-Security-Policy")).toContain("frame-ancestors 'none'");
  expect((await gateway.open(`${action}?${new URLSearchParams(form)}`)).text).toContain("Awaiting approval");
  expect(await statusNow()).toBe("awaiting_approval");
});

it("a page opened before an outside refund cannot approve", async () => {
  const { payment, refund } = await gateway.waiting();
  const action = `/admin/refunds/${refund.id}/approve`;
  const stale = hiddenFields((await gateway.open(`/admin/refunds/${refund.id}`)).html, action);
  gateway.sandbox.stripe.refundOutside(payment.chargeId, 100);
  await gateway.decide(refund.id, "check");

  const answer = await gateway.post(action, stale);
  expect(answer.status).toBe(409);
  expect(answer.text).toContain("$1.00 of this payment was refunded directly in Stripe");
  expect(gateway.paidOut(payment)).toEqual([100]);
});

it("the same form approves with a good token, so each refusal above had its own cause", async () => {
  expect((await postDirect({ "Cf-Access-Jwt-Assertion": await token() })).status).toBe(303);
  await gateway.until(refund.id, "succeeded");
});

it("another workspace's key sees nothing", async () => {
  const { db } = gateway.sandbox;
  const key = "rg_test_elsewhere";
  const hash = Buffer.from(await crypto.subtle.digest("SHA-256", Buffer.from(key))).toString("hex");
  await db.exec(
    "insert into workspaces (id, name, mode, time_zone, policy_version, paused_by, review_hours, max_open_requests, rules, salt) values ('ws_other', 'Other', 'test', 'UTC', 1, null, 168, 1000, '{}', 'salt')",
  );
  // Even an agent row that names our connection reaches nothing outside its own workspace.
  await db.exec(
    `insert into agents (id, workspace_id, name, kind, connection_ids, disabled, epoch) values ('agt_other', 'ws_other', 'Other', 'agent', '["${gateway.sandbox.stripeConnectionId}"]', 0, 0)`,
  );
  await db.exec(`insert into credentials (id, agent_id, label, created_at) values ('${hash}', 'agt_other', '', 0)`);

  for (const path of ["/v1/payments", "/v1/payments?query=jane", "/v1/refunds", `/v1/refunds?query=${refund.id}`]) {
    expect((await gateway.get(path, key)).body.data).toEqual([]);
  }
  expect((await gateway.get(`/v1/refunds/${refund.id}`, key)).status).toBe(404);
  expect((await gateway.get(`/v1/payments/${refund.paymentId}`, key)).status).toBe(404);
  expect(
    (await gateway.request({ paymentId: refund.paymentId, requestKey: refund.requestKey, amountMinor: 1 }, key)).status,
  ).toBe(404);
});

it("missing settings close the console and say what to set", async () => {
  expect((await gateway.get("/health")).body).toEqual({ status: "ok" });
  await gateway.sandbox.restartWorker({ vars: { ACCESS_AUD: "" } });
  expect((await gateway.get("/health")).body).toMatchObject({
    status: 503,
    detail: expect.stringContaining("ACCESS_AUD"),
  });
  expect(await gateway.open("/admin")).toMatchObject({ status: 503, text: expect.stringContaining("Set ACCESS_AUD") });
});
