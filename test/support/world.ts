/**
 * The production code without its Workers shell: operations, runner, consumer, sweeper, ledger and adapters, on a
 * given database, with a clock that the test moves and a queue that the test delivers.
 */

import { connectionIdFor } from "../../src/core/ids.ts";
import { DAY_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { memberAt } from "../../src/features/auth/access.ts";
import { recordPayment } from "../../src/features/payments/operations/payments.ts";
import { getRefund, requestRefund } from "../../src/features/refunds/operations/refunds.ts";
import { receiveWebhook } from "../../src/features/refunds/provider-events.ts";
import { RefundRunner } from "../../src/features/refunds/runner.ts";
import { approveRefund, getReview } from "../../src/features/review/operations/review.ts";
import { Ledger } from "../../src/platform/database/ledger.ts";
import type { Services } from "../../src/platform/services.ts";
import { Settings } from "../../src/platform/settings.ts";
import { loadClipAdapter } from "../../src/providers/clip/kind.ts";
import { EVENT_TYPES } from "../../src/providers/stripe/event-types.ts";
import { loadStripeAdapter } from "../../src/providers/stripe/kind.ts";
import { ClipStandIn } from "../../src/sandbox/clip/stand-in.ts";
import { StripeStandIn } from "../../src/sandbox/stripe/stand-in.ts";
import { consume, sweep } from "../../src/worker/cron.ts";
import { JournalKeeper } from "../../src/worker/journal/keeper.ts";
import { journalStorageOn } from "./journal-storage.ts";

// Reading their files takes real time, which would make the first history of a process differ from its replay.
await Promise.all([loadStripeAdapter(), loadClipAdapter()]);

export const OWNER = "owner@sample.example";
export const WORKSPACE_ID = "ws_world";
export const STRIPE_KEY = "sk_test_world";
export const STRIPE_CONNECTION = connectionIdFor("stripe", "acct_world", "test");
export const CLIP_KEY = "test_00000000-0000-4000-8000-000000000000";
export const CLIP_CONNECTION = connectionIdFor("clip", "clip_world", "test");
/** Answered in the process, like the providers. */
export const RECEIVER = "https://receiver.example/refunds";
export const AGENTS = ["agt_0", "agt_1", "agt_2"];

const kindOf = (agentId: string) => (agentId.endsWith("_recorder") ? "recorder" : "agent");

let current: World;
/** One function for every world, so that the adapter's cached SDK client is made only once. */
const providerFetch = (url, init) => current.network(url, init);

export class World {
  now = Date.parse("2027-03-10T15:00:00Z");
  vars = {
    PUBLIC_URL: "https://refunds.example",
    OWNER_EMAILS: OWNER,
    STRIPE_API_URL: "http://127.0.0.1:1",
    PROVIDER_STRIPE: STRIPE_KEY,
    PROVIDER_STRIPE_WEBHOOK: "whsec_world",
    CLIP_API_URL: "http://127.0.0.1:2",
    CLIP_GATEWAY_URL: "http://127.0.0.1:2/gateway",
    PROVIDER_CLIP: CLIP_KEY,
    NOTICE_WEBHOOK: `whsec_${btoa("a signing secret of 32 bytes ...")}`,
    NOTICE_SLACK: `${RECEIVER}/slack-secret`,
    SENDS_PAUSED: "",
    EMAIL_FROM: "",
    FORM_SECRET: "a sample secret that is long enough to seal tokens",
    RECEIPT_SECRET: "a sample secret that is long enough to sign receipts",
  };
  queue = [];
  webhooks = [];
  logs = [];
  /** What notification channels were sent, and the status that they answer with. */
  received = [];
  receiverStatus = 200;
  /** What Cloudflare accepted once EMAIL_FROM is set, and the code that it throws for each address that it refuses. */
  mail = [];
  mailErrors = new Map();
  transactionIds = [];
  /** What objects of the first release hold, and what the journal holds. A restore of the ledger touches neither. */
  notes = new Map();
  journalStorage = new Map();
  journalAlarmAt = null;
  keeper = null;
  runners = new Map();
  stripe: StripeStandIn;
  clip: ClipStandIn;
  services: Services;
  database;
  #keys = 0;

  constructor(database, random?: () => number) {
    current = this;
    this.database = database;
    const deliver = async (url, init) => ({ ok: Boolean(this.webhooks.push({ url, ...init })) });
    this.stripe = new StripeStandIn({ now: () => this.now, random, deliver });
    this.stripe.addKey(STRIPE_KEY, "acct_world");
    this.#addStripeWebhook(STRIPE_KEY);
    this.clip = new ClipStandIn({ now: () => this.now, random });
    this.clip.addCredential(CLIP_KEY, "clip_world");
    this.services = this.servicesOn(database);
  }

  async network(url, init) {
    if (String(url).startsWith(RECEIVER)) {
      this.received.push({ url, at: this.now, ...init });
      return new Response(null, { status: this.receiverStatus });
    }
    return (String(url).startsWith(this.vars.CLIP_API_URL) ? this.clip : this.stripe).fetch(url, init);
  }

  servicesOn(database): Services {
    const producer = {
      sendBatch: async (messages) => {
        for (const { body, delaySeconds = 0 } of messages)
          this.queue.push({ body, attempts: 1, at: this.now + delaySeconds * 1000 });
      },
    };
    return {
      settings: new Settings(this.vars),
      ledger: new Ledger(database),
      journal: () => this.journal(),
      refundObject: (id) => this.objectFor(id),
      refundQueue: producer,
      backgroundQueue: producer,
      email: {
        send: async (mail) => {
          const code = this.mailErrors.get(mail.to);
          if (code) throw Object.assign(new Error(`Could not send to ${mail.to}`), { code });
          return { messageId: `mail_${this.mail.push({ at: this.now, ...mail })}` };
        },
      },
      fetch: providerFetch,
      now: () => this.now,
      sleep: () => new Promise((resolve) => setTimeout(resolve)),
      timer: () => new Promise(() => {}),
      log: (entry) => this.logs.push(entry),
      defer: () => {},
    };
  }

  journal() {
    this.keeper ??= new JournalKeeper(this.services, journalStorageOn(this.journalStorage), (at) => {
      this.journalAlarmAt = at;
    });
    return this.keeper;
  }

  journalBatches() {
    return [...this.journalStorage].flatMap(([key, value]) => (key.startsWith("batch") ? value : []));
  }

  objectFor(id) {
    const notes = { read: () => this.notes.get(id), erase: async () => void this.notes.delete(id) };
    if (!this.runners.has(id)) this.runners.set(id, new RefundRunner(id, this.services, notes));
    return this.runners.get(id);
  }

  async sql(text: string, ...values) {
    const [{ results }] = await this.database.batch([this.database.prepare(text).bind(...values)]);
    return results;
  }

  async snapshot() {
    const tables = await this.sql(
      "select name from sqlite_master where type = 'table' and name not glob '_cf*' and name not glob 'sqlite*' and name <> 'd1_migrations'",
    );
    return Promise.all(tables.map(async ({ name }) => ({ name, rows: await this.sql(`select * from ${name}`) })));
  }

  /** Rewinds the ledger only, in one transaction. Objects, queued messages and providers stay ahead. */
  async restore(snapshot) {
    const statements = snapshot.flatMap(({ name, rows }) => [
      this.database.prepare(`delete from ${name}`).bind(),
      ...rows.map((row) =>
        this.database.prepare(`insert into ${name} values (${Object.keys(row).fill("?")})`).bind(...Object.values(row)),
      ),
    ]);
    await this.database.batch(statements);
  }

  /** Empties the ledger, then adds one workspace with a connection to each provider, three agents and a recorder. */
  async setUp({ timeZone = "America/New_York" } = {}) {
    const tables = (await this.snapshot()).filter(({ name }) => name !== "ledger_head");
    await this.restore(tables.map(({ name }) => ({ name, rows: [] })));
    await this.sql("update ledger_head set closed = null");
    await this.addWorkspace(WORKSPACE_ID, timeZone);
    await this.addStripeConnection(WORKSPACE_ID, "acct_world", "PROVIDER_STRIPE");
    await this.sql(
      `insert into connections (id, workspace_id, name, provider, mode, account_id, currencies, secret_name, scope, order_id_key)
       values (?, ?, 'Clip', 'clip', 'test', 'clip_world', '["mxn"]', 'PROVIDER_CLIP', 'recorded', '')`,
      CLIP_CONNECTION,
      WORKSPACE_ID,
    );
    await this.addAgents(WORKSPACE_ID, [...AGENTS, "agt_recorder"], [STRIPE_CONNECTION, CLIP_CONNECTION]);
    return this;
  }

  addWorkspace(id: string, timeZone: string) {
    return this.sql(
      `insert into workspaces (id, name, mode, time_zone, policy_version, review_hours, max_open_requests, rules)
       values (?, 'World', 'test', ?, 1, 168, 1000, '{}')`,
      id,
      timeZone,
    );
  }

  async addStripeConnection(workspaceId: string, accountId: string, secretName: string) {
    const id = connectionIdFor("stripe", accountId, "test");
    await this.sql(
      `insert into connections (id, workspace_id, name, provider, mode, account_id, currencies, secret_name, webhook_secret_name, scope, order_id_key)
       values (?, ?, 'Stripe', 'stripe', 'test', ?, '["usd","jpy","mxn"]', ?, ?, 'recorded', 'order_id')`,
      ...[id, workspaceId, accountId, secretName, `${secretName}_WEBHOOK`],
    );
    // Syncs are held off until a test asks for them, so that they cannot hide a fault in the watching.
    await this.sql(
      `insert into jobs (connection_id, kind, "from", "to", count, turn, updated_at) values (?, 'catch_up', 0, 9e15, 0, 0, 0)`,
      id,
    );
  }

  async addAgents(workspaceId: string, ids: string[], connectionIds: string[]) {
    for (const id of ids) {
      await this.sql(
        "insert into agents (id, workspace_id, name, kind, connection_ids, disabled, epoch) values (?, ?, ?, ?, ?, 0, 0)",
        ...[id, workspaceId, id, kindOf(id), JSON.stringify(connectionIds)],
      );
    }
  }

  /** Calls an operation as a member (an e-mail address) or as an agent (an id). */
  async as(who: string, operation, input = {}, services = this.services, workspaceId = WORKSPACE_ID) {
    const member = await memberAt(services, who.includes("@") ? who : OWNER, { workspaceId });
    const kind = kindOf(who);
    return operation(services, who.includes("@") ? member : { ...member, kind, agent: { id: who, kind } }, input);
  }

  async pay(amount = 10_000, more = {}) {
    const { paymentIntentId } = this.stripe.createPayment(STRIPE_KEY, { amount, currency: "usd", ...more });
    await this.as("agt_recorder", recordPayment, { providerPaymentId: paymentIntentId });
    return paymentIntentId;
  }

  /** A terminal's payment is known only by its receipt. */
  async payWithClip(amountMinor = 10_000, more = {}) {
    const made = this.clip.createPayment(this.vars.PROVIDER_CLIP, { amountMinor, ...more });
    this.transactionIds.push(made.transactionId);
    const providerPaymentId = more.kind === "terminal" ? made.receiptNo : made.transactionId;
    await this.as("agt_recorder", recordPayment, { providerPaymentId });
    return providerPaymentId;
  }

  async useLiveStripe(key: string) {
    this.vars.PROVIDER_STRIPE = key;
    this.stripe.addKey(key, "acct_world");
    this.#addStripeWebhook(key);
    await this.sql("update connections set mode = 'live' where provider = 'stripe'");
  }

  #addStripeWebhook(key: string) {
    const secret = this.vars.PROVIDER_STRIPE_WEBHOOK;
    this.stripe.addWebhook({ key, url: STRIPE_CONNECTION, secret, eventTypes: EVENT_TYPES });
  }

  async useLiveClip() {
    this.vars.PROVIDER_CLIP = "key:secret";
    this.clip.addCredential("key:secret", "clip_world");
    await this.sql("update connections set mode = 'live' where provider = 'clip'");
  }

  startSyncs = () => this.sql("delete from jobs where kind = 'catch_up' and due_at is null");

  async coverWholeAccounts() {
    await this.sql("update connections set scope = 'account'");
    await this.startSyncs();
  }

  request(paymentId: string, amountMinor: number, { agent = AGENTS[0], requestKey = `key-${++this.#keys}` } = {}) {
    return this.as(agent, requestRefund, { paymentId, amountMinor, requestKey });
  }

  async approve(id: string, email = OWNER) {
    const { digest } = await this.as(email, getReview, { id });
    return this.as(email, approveRefund, { id, digest });
  }

  /** A new payment of $100 with an approved, unsent refund. */
  async approved(faults = [], amountMinor = 2500) {
    const payment = await this.pay();
    this.stripe.scriptFaults(payment, faults);
    const { id, requestKey } = await this.request(payment, amountMinor);
    await this.approve(id);
    return { id, payment, requestKey };
  }

  refund = (id: string) => this.as(OWNER, getRefund, { id });
  status = async (id: string) => (await this.refund(id)).status;
  posts = () => this.stripe.calls.filter(({ method }) => method === "POST");
  paidOut = (payment: string) =>
    this.stripe
      .refundsOf(payment)
      .filter(({ status }) => status !== "failed" && status !== "canceled")
      .map(({ amount }) => amount);

  /** Delivers one message as the queue would, with its retries and its dead-letter queue. */
  deliver(message, services = this.services) {
    const retry = ({ delaySeconds }) => {
      const isDead = message.attempts > 3;
      if (!(isDead && message.isDead))
        this.queue.push({
          ...message,
          attempts: isDead ? 1 : message.attempts + 1,
          isDead: isDead || message.isDead,
          at: this.now + delaySeconds * 1000,
        });
    };
    return consume(services, {
      queue: message.isDead ? "dead-letters" : "work",
      messages: [{ ...message, ack() {}, retry }],
    });
  }

  deliverWebhook({ url, body, headers }) {
    return receiveWebhook(this.services, url, { body, headers: new Headers(headers) });
  }

  /** Does all that is due now. */
  async drain() {
    for (let rounds = 0; rounds < 5000; rounds++) {
      if (this.journalAlarmAt !== null && this.journalAlarmAt <= this.now) {
        this.journalAlarmAt = null;
        await this.journal().alarm();
      }
      await this.stripe.tick();
      for (const webhook of this.webhooks.splice(0)) await this.deliverWebhook(webhook);
      const index = this.queue.findIndex(({ at }) => at <= this.now);
      if (index === -1) return;
      await this.deliver(this.queue.splice(index, 1)[0]);
    }
    throw new Error("The queue never empties");
  }

  /** Lets time pass, stopping for each delayed message and for each minute's sweep that would find work. */
  async pass(ms: number) {
    const end = this.now + ms;
    await this.drain();
    while (this.now < end) {
      const [{ due }] = await this.sql(
        "select min(due_at) as due from (select min(due_at) as due_at from refunds where due_at is not null union all select min(follow_up_due_at) from refunds where follow_up_due_at is not null union all select due_at from jobs union all select min(due_at) from notices)",
      );
      const sweepAt = Math.ceil(Math.max(due ?? end + DAY_MS, this.now + 1) / MINUTE_MS) * MINUTE_MS;
      this.now = Math.min(end, sweepAt, ...this.queue.map(({ at }) => at));
      if (this.now === sweepAt) await sweep(this.services);
      await this.drain();
    }
  }
}
