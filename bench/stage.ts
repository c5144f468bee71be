/** Starts a contender in the sandbox, and drives it as its users would. */
import { mkdtempSync, rmSync } from "node:fs";
import { loadavg, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import pMap from "p-map";
import { sha256Hex } from "../src/core/ids.ts";
import { digestFor } from "../src/core/refund/judgement.ts";
import { savePayments, savingOf } from "../src/features/payments/queries/payments.ts";
import { Ledger } from "../src/platform/database/ledger.ts";
import { bundleWorker } from "../src/sandbox/project.ts";
import { startSandbox } from "../src/sandbox/sandbox.ts";
import { fillLedger } from "./ledgers.ts";
import { paymentRow } from "./sample-payments.ts";

export const CLIENTS = 16;
/** Stands for the network between a Worker and D1, which a local run lacks. */
export const ADDED_TRIP_MS = 15;
export const SMALL = 10_000;
export const LARGE = 1_000_000;

const WORKERS = {
  refundgate: { entry: "src/index.ts" },
  distant: { entry: "bench/workers/distant.ts" },
  metered: { entry: "bench/workers/metered.ts" },
  journal: { entry: "bench/workers/journal.ts" },
  sized: { entry: "bench/workers/sized.ts" },
  floor: {
    entry: "bench/workers/floor.ts",
    options: { durableObjects: { REFUND_REQUEST: { className: "RefundRequest", useSQLite: true } } },
  },
  workflows: {
    entry: "bench/workers/workflows.ts",
    options: { durableObjects: {}, workflows: { REFUND_FLOW: { name: "refund-flow", className: "RefundFlow" } } },
  },
};

async function untilNone(complaint, count, pollMs = 10) {
  const giveUpAt = Date.now() + 300_000;
  while ((await count()) > 0) {
    if (Date.now() > giveUpAt) throw new Error(complaint);
    await sleep(pollMs);
  }
}

export class Stage {
  sandbox;
  ledgerBytes = 0;
  /** One key for each client, so that the limit on calls stays as it is deployed. */
  keys = Array.from({ length: CLIENTS }, (_, index) => `rg_test_bench${index}`);
  #stateDir = mkdtempSync(join(tmpdir(), "refundgate-bench-"));
  #options;
  #formToken;
  #sends = new Map();
  #serial = 0;

  static async start(
    worker,
    { payments = SMALL, isVaried = false, cronMs = 0, vars, editScript = (script) => script } = {},
  ) {
    const stage = new Stage();
    const common = {
      vars,
      stateDir: stage.#stateDir,
      onLog: (line) => /"error"|Error/.test(line) && console.error(line),
    };
    const seeded = await startSandbox({ ...common, cronMs: 0 });
    const page = await (
      await fetch(`${seeded.url}/admin/refunds/${seeded.sampleRefundId}`, { headers: { Cookie: seeded.adminCookie } })
    ).text();
    stage.#formToken = /name="formToken" value="(\w+)"/.exec(page)[1];
    const addKey = (key) =>
      seeded.db
        .prepare("insert into credentials (id, agent_id, label, created_at, last_used_at) values (?, ?, '', 0, ?)")
        .bind(sha256Hex(key), seeded.agentId, Date.now());
    await seeded.db.batch(stage.keys.map(addKey));
    await seeded.db.exec("create table floor_refunds (id text primary key, payment_id text, amount_minor integer)");
    await seeded.db.exec("create table floor_events (refund_id text, at integer)");
    await seeded.close();
    stage.ledgerBytes = fillLedger(stage.#stateDir, seeded, payments, isVaried);

    const { entry, options } = WORKERS[worker];
    const adapt = async (project) => ({
      ...project,
      script: editScript(await bundleWorker(entry)),
      // Only the stand-ins are called, so the sandbox's outbound hop, which a deployment lacks, is left out.
      workerOptions: { ...project.workerOptions, outboundService: undefined, ...options },
    });
    stage.#options = { ...common, cronMs, adapt };
    stage.sandbox = await startSandbox(stage.#options);
    stage.sandbox.stripe.webhookMode = "drop";
    stage.#watchSends();
    return stage;
  }

  /** Gives `work` the sandbox's files. It comes back without its sample ids, since seeding would call the Worker. */
  async whileStopped(work) {
    await this.sandbox.close();
    const result = work(this.#stateDir);
    this.sandbox = await startSandbox({ ...this.#options, seed: false });
    return result;
  }

  #watchSends() {
    const { stripe } = this.sandbox;
    const serve = stripe.fetch;
    stripe.fetch = (request) => {
      this.#sends.get(request.headers.get("Idempotency-Key"))?.();
      return serve(request);
    };
  }

  /** Resolves when the provider receives this refund's POST. */
  sent(id) {
    return new Promise((resolve) => this.#sends.set(id, resolve)).finally(() => this.#sends.delete(id));
  }

  /** Gives the answer's text, or the path that it redirects to. */
  async call(path, { body, client = 0, key = this.keys[client], headers } = {}) {
    const response = await fetch(this.sandbox.url + path, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${key}`, Cookie: this.sandbox.adminCookie, ...headers },
      body: body instanceof URLSearchParams ? body : JSON.stringify(body),
      redirect: "manual",
    });
    const text = await response.text();
    if (response.status >= 400) throw new Error(`${path} answered ${response.status}: ${text.slice(0, 300)}`);
    return response.headers.get("Location") ?? text;
  }

  /** New payments, at the stand-in and in the ledger. */
  async pay(count) {
    const { stripe, stripeKey, db } = this.sandbox;
    const terms = { amountMinor: 10_000, currency: "usd" };
    const rows = Array.from({ length: count }, () => {
      const made = stripe.createPayment(stripeKey, { amount: terms.amountMinor, currency: terms.currency });
      return paymentRow(this.sandbox, LARGE + this.#serial++, { ...made, ...terms, paidAt: Date.now() });
    });
    for (let start = 0; start < count; start += 200) {
      await new Ledger(db).batch(
        savePayments(rows.slice(start, start + 200).map((payment) => savingOf(payment, null))),
      );
    }
    return rows.map(({ id }) => id);
  }

  async request(paymentId, client = 0) {
    return JSON.parse(
      await this.call("/v1/refunds", { body: { paymentId, requestKey: paymentId, amountMinor: 2500 }, client }),
    );
  }

  submit(path, fields = {}) {
    return this.call(path, {
      body: new URLSearchParams({ formToken: this.#formToken, ...fields }),
      headers: { Origin: this.sandbox.url },
    });
  }

  /** The form's POST, with the digest that the page would hold. */
  approve(refund) {
    const shown = {
      ...refund,
      submitted: { reason: null },
      transferTerms: null,
      expiresAt: Date.parse(refund.expiresAt),
    };
    return this.submit(`/admin/refunds/${refund.id}/approve`, { digest: digestFor(shown, []) });
  }

  async count(statuses) {
    const sql =
      "select count(*) as refunds from refunds where connection_id = ? and status in (select value from json_each(?))";
    return (await this.sandbox.db.prepare(sql).bind(this.sandbox.stripeConnectionId, JSON.stringify(statuses)).first())
      .refunds;
  }

  settled() {
    return untilNone("Refunds did not settle", () =>
      this.count(["approved", "submitting", "pending", "outcome_unknown"]),
    );
  }

  /** A request that waits for a person has its payment's signals read in the background. */
  signalsRead(paymentIds) {
    const sql = `select count(*) as unread from refunds join payments on payments.id = payment_id
      where payment_id in (select value from json_each(?)) and signals is null`;
    const unread = () => this.sandbox.db.prepare(sql).bind(JSON.stringify(paymentIds)).first("unread");
    return untilNone("Signals were not read", unread, 25);
  }

  /** Reads and resets the counters of the metered Worker. */
  meter = async () => JSON.parse(await this.call("/meter"));

  async close() {
    await this.sandbox.close();
    rmSync(this.#stateDir, { recursive: true });
  }
}

/** Every client works through the items as fast as it is answered. */
export function asClients(items, work) {
  const remaining = [...items];
  return pMap(Array(CLIENTS).keys(), async (client) => {
    while (remaining.length > 0) await work(remaining.pop(), client);
  });
}

/** A module of the checkout that `--against` names. */
export const importFrom = (checkout, path) => import(pathToFileURL(resolve(checkout, path)).href);

export async function timed(work) {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

export function quantile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
}
export const median = (values) => quantile(values, 0.5);

export function printTable(title, rows) {
  const show = (value) =>
    typeof value === "number" ? String(value >= 100 ? Math.round(value) : Number(value.toPrecision(3))) : (value ?? "");
  const lines = [
    Object.keys(rows[0]),
    Object.keys(rows[0]).fill("---"),
    ...rows.map((row) => Object.values(row).map(show)),
  ];
  console.log(`\n## ${title}\n\n${lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n")}`);
  console.log(`\nLoad average: ${loadavg()[0].toFixed(1)}`);
}
