/** The sample workspace. Its set-up is written straight to the ledger; payments and the request go through the API. */

import { connectionIdFor, digestOf, refundIdFor, sha256Hex } from "../core/ids.ts";
import { Ledger, orm, query } from "../platform/database/ledger.ts";
import { agents, connections, credentials, limits, workspaces } from "../platform/database/schema.ts";
import { EVENT_TYPES } from "../providers/stripe/event-types.ts";
import {
  SAMPLE_BILLED_PAYMENTS,
  SAMPLE_CLIP_PAYMENTS,
  SAMPLE_PAYMENTS,
  SAMPLE_REPORTED_PAYMENT,
  SAMPLE_REQUEST,
  stripePayment,
  timeOf,
} from "./samples.ts";
import type { Sandbox, SandboxSecrets, Seeded } from "./sandbox.ts";
import { CLIP_ACCOUNT_ID, STRIPE_ACCOUNT_ID } from "./worker-vars.ts";

type Unseeded = Omit<Sandbox, keyof Seeded>;
type Ids = Omit<Seeded, "samplePaymentId" | "sampleRefundId">;

const CHAT_AGENT_ID = "agt_sample_chat";

const key = (secret: string, holder: string) => ({
  id: sha256Hex(secret),
  agentId: holder,
  label: "Sandbox key",
  createdAt: Date.now(),
});

async function setUpWorkspace(ledger: Ledger, ids: Ids): Promise<void> {
  const { workspaceId, stripeConnectionId, clipConnectionId, agentId } = ids;
  const connectionIds = [stripeConnectionId, clipConnectionId];
  const caller = { workspaceId, connectionIds, disabled: false, epoch: 0 };
  const inserts = [
    orm.insert(workspaces).values({
      id: workspaceId,
      name: "Sample shop",
      mode: "test",
      timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
      policyVersion: 1,
      reviewHours: 7 * 24,
      maxOpenRequests: 1000,
      rules: {},
      salt: crypto.randomUUID(),
    }),
    orm.insert(connections).values({
      id: stripeConnectionId,
      workspaceId,
      name: "Stripe (stand-in)",
      provider: "stripe",
      mode: "test",
      accountId: STRIPE_ACCOUNT_ID,
      currencies: ["usd", "jpy", "kwd", "mxn", "eur"],
      secretName: "PROVIDER_STRIPE_SAMPLE",
      webhookSecretName: "PROVIDER_STRIPE_SAMPLE_WEBHOOK",
      scope: "account",
      orderIdKey: "order_id",
    }),
    orm.insert(connections).values({
      id: clipConnectionId,
      workspaceId,
      name: "Clip (stand-in)",
      provider: "clip",
      mode: "test",
      accountId: CLIP_ACCOUNT_ID,
      currencies: ["mxn"],
      secretName: "PROVIDER_CLIP_SAMPLE",
      scope: "account",
      orderIdKey: "order_id",
    }),
    orm.insert(agents).values([
      { ...caller, id: agentId, name: "Sample support agent", kind: "agent", faces: "staff" },
      { ...caller, id: "agt_sample_backend", name: "Sample backend", kind: "recorder" },
    ]),
    orm.insert(credentials).values([key(ids.agentKey, agentId), key(ids.recorderKey, "agt_sample_backend")]),
    orm.insert(limits).values({ workspaceId, id: "lim_sample", currency: "usd", period: "day", amountMinor: 500_000 }),
  ];
  await ledger.batch(inserts.map((insert) => query(insert)));
}

/** Apart from the rest, because a state folder may have been made without it. */
async function addChatAgent(ledger: Ledger, ids: Ids): Promise<void> {
  const agent = orm.insert(agents).values({
    id: CHAT_AGENT_ID,
    workspaceId: ids.workspaceId,
    name: "Sample chat agent",
    kind: "agent",
    faces: "customers",
    connectionIds: [ids.stripeConnectionId, ids.clipConnectionId],
    disabled: false,
    epoch: 0,
  });
  const credential = orm.insert(credentials).values(key(ids.customerAgentKey, CHAT_AGENT_ID));
  await ledger.batch([query(agent.onConflictDoNothing()), query(credential.onConflictDoNothing())]);
}

async function post(sandbox: Unseeded, key: string, path: string, body: object): Promise<void> {
  const headers = { Authorization: `Bearer ${key}`, "Content-Type": "application/json" };
  const response = await fetch(sandbox.url + path, { method: "POST", headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`Could not add sample data: ${await response.text()}`);
}

async function addSamples(sandbox: Unseeded, ids: Ids): Promise<void> {
  const paymentIds = SAMPLE_PAYMENTS.map(
    (sample) => sandbox.stripe.createPayment(sandbox.stripeKey, stripePayment(sample)).paymentIntentId,
  );
  const billedIds = SAMPLE_BILLED_PAYMENTS.map(({ daysAgo, ...payment }) => {
    return sandbox.stripe.createPayment(sandbox.stripeKey, { ...payment, created: timeOf(daysAgo) }).paymentIntentId;
  });
  const reported = sandbox.stripe.createPayment(sandbox.stripeKey, stripePayment(SAMPLE_REPORTED_PAYMENT));
  sandbox.stripe.signals.warnOfFraud(reported.chargeId);
  const clipIds = SAMPLE_CLIP_PAYMENTS.map(({ daysAgo, ...payment }) => {
    return sandbox.clip.createPayment(sandbox.clipKey, { ...payment, created: timeOf(daysAgo) }).transactionId;
  });
  for (const providerPaymentId of [...paymentIds, ...billedIds, reported.paymentIntentId, ...clipIds])
    await post(sandbox, ids.recorderKey, "/v1/payments", { providerPaymentId });
  await post(sandbox, ids.agentKey, "/v1/refunds", { ...SAMPLE_REQUEST, paymentId: paymentIds[0] });
}

/** Adds the samples to a new state folder. Whatever the user has changed in an old one stays as it is. */
export async function seedSandbox(sandbox: Unseeded, secrets: SandboxSecrets): Promise<Seeded> {
  const ids: Ids = {
    agentKey: secrets.agentKey,
    customerAgentKey: secrets.customerAgentKey,
    recorderKey: secrets.recorderKey,
    workspaceId: `ws_${digestOf("workspace", secrets.agentKey).slice(0, 20)}`,
    stripeConnectionId: connectionIdFor("stripe", STRIPE_ACCOUNT_ID, "test"),
    clipConnectionId: connectionIdFor("clip", CLIP_ACCOUNT_ID, "test"),
    agentId: "agt_sample_support",
  };
  const url = `${sandbox.url}/webhooks/${ids.stripeConnectionId}`;
  sandbox.stripe.addWebhook({
    key: sandbox.stripeKey,
    url,
    secret: secrets.stripeWebhookSecret,
    eventTypes: EVENT_TYPES,
  });
  const ledger = new Ledger(sandbox.db);
  if ((await ledger.run(query(orm.select().from(workspaces).limit(1)))).length === 0) await setUpWorkspace(ledger, ids);
  await addChatAgent(ledger, ids);

  const findSample = (): Promise<{ sampleRefundId: string; samplePaymentId: string } | null> =>
    sandbox.db
      .prepare("select id as sampleRefundId, payment_id as samplePaymentId from refunds where id = ?")
      .bind(refundIdFor(ids.workspaceId, SAMPLE_REQUEST.requestKey))
      .first();
  const sample = (await findSample()) ?? (await addSamples(sandbox, ids).then(findSample));
  if (!sample) throw new Error("The sample request was not stored");
  return { ...ids, ...sample };
}
