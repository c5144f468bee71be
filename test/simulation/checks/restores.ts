/** P10: the ledger only ever grows from its latest state, and comes back to it whole. */
import { sha256Hex } from "../../../src/core/ids.ts";
import { LATEST_SCHEMA } from "../outages.ts";
import type { Shop } from "../shops.ts";
import type { Checker } from "./checker.ts";

/** Leases, due times, cursors, health, last use and logs of refusals: all that a restore may forget. */
const FORGETTABLE_TABLES = ["ledger_head", "jobs", "misses"];
const FORGETTABLE_COLUMNS =
  /^"(due_at|waiting_on|tries|checked_at|purchase_checked_at|last_used_at|last_webhook_at|secret_fingerprint|problem)"$/;

const keyOf = ({ guards, writes }) => JSON.stringify({ guards, writes });

export class RestoreChecks {
  readonly #checker: Checker;
  /** Every head that the ledger has had, in order. */
  #heads: string[] = [];
  #isLatestAcknowledged = false;
  #undoLatest = () => {};
  /** The batch whose place the latest head took while a restore hid it, and a way back to the record as it left it. */
  #displaced: { id: string; redo: () => void } | null = null;
  /** Batches that committed unheard, were hidden by a restore, and were then given up. */
  #ruledOut = new Set<string>();
  /** What the ledger held when a restore took it away from its latest head. */
  #lostFacts: Map<string, string> | null = null;
  /** Audit lines about restores: at the latest head, and before a replay that staff have yet to be told of. */
  #latestLines = 0;
  #linesBeforeReplay: number | null = null;
  #proposed = new Map<string, { isCommitted: boolean; onCommit?: () => void }>();
  /** When each notification's delivery was acknowledged. Null once any try at it has failed, as that may be recorded later. */
  #delivered = new Map<string, number | null>();

  constructor(checker: Checker) {
    this.#checker = checker;
  }

  #all(sql: string, ...values) {
    return this.#checker.world.database.all(sql, ...values);
  }

  head() {
    return this.#all("select id, number, closed, schema_version as schema from ledger_head")[0];
  }

  #facts() {
    const { backups } = this.#checker.world;
    const rowsOf = (table: string) => {
      const columns = backups.columnsOf(table).filter((column) => !FORGETTABLE_COLUMNS.test(column));
      const source = table === "audit" ? "audit where kind = 'change'" : table;
      const row = `json_array(${table === "audit" ? columns.slice(1) : columns})`;
      return this.#all(
        `select group_concat(row, '\n' order by row) as text from (select ${row} as row from ${source})`,
      );
    };
    const tables = backups.tables.filter((table) => !FORGETTABLE_TABLES.includes(table));
    return new Map<string, string>(tables.map((table) => [table, rowsOf(table)[0].text]));
  }

  #auditLines(): number {
    return this.#all("select count(*) as lines from audit where action like '%database_restored%'")[0].lines;
  }

  /** `onCommit` runs when the ledger first takes the proposal, even if its caller never hears that it did. */
  proposed(proposal, onCommit?: () => void) {
    const key = keyOf(proposal);
    const known = this.#proposed.get(key) ?? { isCommitted: false, onCommit };
    this.#proposed.set(key, known);
    const deliveries = proposal.writes.filter(([name]) => name === "recordDelivery").map(([, delivery]) => delivery);
    for (const { id, state } of deliveries) if (state === "waiting") this.#delivered.set(id, null);
    return () => {
      this.#checker.expect(known.isCommitted, "P10: a write was acknowledged that the ledger never took");
      this.#isLatestAcknowledged = true;
      for (const { id } of deliveries)
        if (!this.#delivered.has(id)) this.#delivered.set(id, this.#checker.record.tick());
    };
  }

  beforeRestore() {
    this.#checker.count("restore");
    if (this.head().id === this.#heads.at(-1)) this.#lostFacts ??= this.#facts();
  }

  /** No journal can tell D1 to take a write back, so a copy that holds such a batch is unknown to it. */
  holdsRuledOutBatch(): boolean {
    const { id } = this.head();
    return this.#ruledOut.has(id) && !this.#heads.includes(id);
  }

  /** After one of the journal's batches. `isStray` if nobody is waiting for it any more. */
  afterBatch(before, isStray: boolean) {
    const checker = this.#checker;
    const head = this.head();
    if (this.#heads.length === 0) this.#heads.push(before.id);
    if (head.id === before.id) return;
    checker.expect(before.schema === LATEST_SCHEMA, "P10: a write was committed on a schema that is behind");
    this.#reinstateDisplaced(before.id, head.id);
    if (!this.#heads.includes(head.id)) return this.#afterCommit(before, head);

    checker.count("replay");
    checker.takeNewEvents();
    const isLatest = head.id === this.#heads.at(-1);
    if (!isStray && (!isLatest || this.#isLatestAcknowledged)) this.#linesBeforeReplay ??= this.#latestLines;
    if (!isLatest || !this.#lostFacts || checker.disaster) return;
    for (const [table, rows] of this.#facts()) {
      const lost = this.#lostFacts.get(table);
      if (rows !== lost) checker.fail(`P10: ${table} came back changed, from\n${lost}\nto\n${rows}`);
    }
  }

  /** A batch that nobody heard of, and that a restore then hid, may be refused when it is tried again. */
  #forgetUnacknowledged(currentId: string) {
    if (this.#isLatestAcknowledged || currentId !== this.#heads.at(-2)) return null;
    const forgotten = { id: this.#heads.pop(), redo: this.#checker.record.checkpoint() };
    this.#ruledOut.add(forgotten.id);
    this.#undoLatest();
    this.#isLatestAcknowledged = true;
    return forgotten;
  }

  /** Another restore may bring the displaced batch back. If nobody heard of its rival, the journal may keep either. */
  #reinstateDisplaced(...ledgerIds: string[]) {
    const displaced = this.#displaced;
    if (!displaced || this.#isLatestAcknowledged || !ledgerIds.includes(displaced.id)) return;
    this.#displaced = { id: this.#heads.pop(), redo: this.#checker.record.checkpoint() };
    this.#heads.push(displaced.id);
    displaced.redo();
    this.#lostFacts = null;
  }

  #afterCommit(before, head) {
    const checker = this.#checker;
    const batch = checker.world.journalBatches().find(({ number }) => number === head.number);
    const isFence = batch?.fenceId === head.id;
    // Of a batch and the empty one sent in its place, a restore may hide either, and then the other may commit.
    const isRival = isFence || batch?.fenceId === this.#heads.at(-1);
    const forgotten = isRival || checker.disaster ? this.#forgetUnacknowledged(before.id) : null;
    this.#displaced = isRival ? forgotten : null;
    // The forgotten batch may have been the report of a restore.
    if (forgotten && isFence) this.#latestLines = this.#auditLines();
    this.#undoLatest = checker.record.checkpoint();
    const isReconciling = checker.disaster?.reconciledTick && !this.#heads.includes(before.id);
    this.#heads.push(head.id);
    if (isReconciling) return;
    checker.expect(before.id === this.#heads.at(-2), "P10: a write was committed on a rewound or unknown ledger");
    checker.world.outages.afterCommit();
    this.#isLatestAcknowledged = false;
    this.#lostFacts = null;
    // Within a batch, a step can only precede a change of policy.
    checker.judgeNewEvents();
    if (isFence) return checker.count("an empty batch took another's place");
    if (batch?.id !== head.id) return checker.fail("P10: the ledger took a batch that the journal does not hold");
    for (const entry of JSON.parse(batch.entries)) {
      const known = this.#proposed.get(keyOf(entry));
      // The journal's own entries are proposed by nobody.
      if (!known) this.#latestLines = this.#auditLines();
      else Object.assign(known, { isCommitted: true }).onCommit?.();
    }
    if (this.#latestLines > this.#linesBeforeReplay) this.#linesBeforeReplay = null;
  }

  /** A try that began before the delivery was acknowledged may still repeat it. */
  beforeNotification(id: string, startedTick: number) {
    if (this.#checker.disaster?.kind === "unknown head") return;
    const deliveredTick = this.#delivered.get(id) ?? Number.POSITIVE_INFINITY;
    this.#checker.expect(
      startedTick < deliveredTick,
      "P10: a notification was sent again after its delivery was recorded",
    );
  }

  checkOpen() {
    const { id, closed } = this.head();
    this.#reinstateDisplaced(id);
    if (this.#checker.disaster) this.#forgetUnacknowledged(id);
    this.#checker.expect(id === this.#heads.at(-1) && closed === null, "P10: the ledger ended behind or closed");
  }

  atEnd() {
    const checker = this.#checker;
    this.checkOpen();
    checker.expect(this.#linesBeforeReplay === null, "P10: staff were not told of a restore");
    for (const [notification, tick] of this.#delivered) {
      const [row] = this.#all("select state from notices where id = ?", notification);
      checker.expect(tick === null || (row && row.state !== "waiting"), "P10: a notification's delivery was lost");
    }
    for (const shop of checker.world.shops) this.checkShop(shop);
  }

  checkShop(shop: Shop, { hasSettled = true } = {}) {
    const checker = this.#checker;
    const policy = checker.record.policyOf(shop);
    const column = (sql: string) => this.#all(sql, shop.id).map((row) => Object.values(row).join(" "));
    const same = (what: string, stored: string[], recorded: string[]) =>
      checker.expect(`${stored.sort()}` === `${recorded.sort()}`, `P10: ${what} are [${stored}], not [${recorded}]`);

    const keys = column("select request_key from refunds where workspace_id = ?");
    const asks = checker.disaster?.kind === "unknown head" ? [] : shop.asks;
    for (const [key, { first }] of asks) checker.expect(!first || keys.includes(key), "P10: a request was lost");
    const payments = column("select id from payments where workspace_id = ?");
    const sales = policy.deleted[shop.connectionId] ? [] : shop.sales;
    for (const { names } of sales) checker.expect(payments.includes(names.at(-1)), "P10: a payment was lost");
    const connections = column("select id from connections where workspace_id = ?");
    if (hasSettled && policy.deleted[shop.connectionId])
      checker.expect(payments.length === 0 && !connections.includes(shop.connectionId), "a deletion did not finish");
    same(
      "the members",
      column("select email from members where workspace_id = ?"),
      Object.keys(policy.approvers).slice(1),
    );
    same(
      "the limits",
      column("select currency, period, agent_id, amount_minor from limits where workspace_id = ?"),
      policy.limits.map(({ currency, period, appliesTo, amount }) => [currency, period, appliesTo, amount].join(" ")),
    );
    same(
      "the disabled agents",
      column("select id from agents where workspace_id = ? and disabled"),
      Object.keys(policy.disabled).filter((agent) => policy.disabled[agent]),
    );
    same(
      "the revoked keys",
      column("select c.id from credentials c join agents a on a.id = agent_id where workspace_id = ? and revoked_at"),
      Object.keys(policy.revoked).map(sha256Hex),
    );
  }
}
