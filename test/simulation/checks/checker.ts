/**
 * Judges a history from outside: by the steps that were committed, its own record and the stand-ins' money.
 * It calls none of the code that it checks.
 */

import { OwnRecord, type Request } from "../record/record.ts";
import { checkApproval, checkApprovalAtSend } from "./approvals.ts";
import { checkStepInDisaster, type Disaster } from "./disasters.ts";
import { FollowUpChecks } from "./follow-ups.ts";
import { checkPress } from "./presses.ts";
import { checkRequest, checkTerms } from "./requests.ts";
import { RestoreChecks } from "./restores.ts";
import { checkPlainCase, checkRuleAtRequest, checkRuleAtSend } from "./rules.ts";
import { checkCertainty, checkClaim } from "./sends.ts";
import { askOfSmaller, checkPersonsRequest, checkReplaced } from "./staff-refunds.ts";

/** `request` is as the record had it just before the step, and `after` just after. */
export interface Step {
  event;
  request: Request;
  after: Request;
}

const COLUMNS = ["workspace_id", "payment_id", "refund_id", "at", "type", "status", "actor"];

/** Collects new events, whichever statement writes them and however many are in one batch. */
export function watchEvents(database) {
  database.all(`create temp table unjudged (${COLUMNS})`);
  const values = COLUMNS.map((column) => `new.${column}`);
  database.all(`create temp trigger collect after insert on events begin insert into unjudged values (${values}); end`);
}

export class Checker {
  readonly record = new OwnRecord();
  readonly restores = new RestoreChecks(this);
  readonly followUps = new FollowUpChecks(this);
  readonly world;
  violations: string[] = [];
  /** Set once the ledger may hold false facts. */
  disaster?: Disaster;
  /** How often each kind of event was committed, to show that the histories reach it. */
  reached: Record<string, number> = {};

  constructor(world) {
    this.world = world;
  }

  fail(violation: string) {
    this.violations.push(violation);
  }

  expect(holds, violation: string) {
    if (!holds) this.fail(violation);
  }

  count(what: string) {
    this.reached[what] = (this.reached[what] ?? 0) + 1;
  }

  takeNewEvents() {
    const events = this.world.database.all("select * from unjudged order by rowid");
    if (events.length > 0) this.world.database.all("delete from unjudged");
    return events;
  }

  judgeNewEvents() {
    const events = this.takeNewEvents();
    for (const event of events) {
      if (event.type === "rejected") event.replacedBy = this.#rowOf(event).replaced_by;
      const isNew = !this.record.request(event.refund_id) || (event.type === "requested" && !this.disaster);
      if (isNew && !this.#open(event)) continue;
      const request = this.record.request(event.refund_id);
      this.record.follow(event);
      this.count(event.type);
      this.#judge({ event, request, after: this.record.request(event.refund_id) });
    }
    for (const event of events) if (event.replacedBy && !this.disaster) checkReplaced(this, event);
  }

  #rowOf(event) {
    return this.world.database.all("select * from refunds where id = ?", event.refund_id)[0];
  }

  #open(event) {
    const row = this.#rowOf(event);
    const shop = this.world.shops.find(({ id }) => id === event.workspace_id);
    const ask = shop.asks.get(row.request_key) ?? askOfSmaller(this, shop, event, row);
    this.expect(ask, "P8: a request that none of the workspace's agents made");
    if (!ask) return false;
    this.expect(!this.record.request(event.refund_id), "P1: a key was taken as new a second time");
    checkTerms(this, row, ask);
    this.record.open(event, shop, ask, ask.input.amountMinor ?? row.amount_minor);
    return true;
  }

  #judge(step: Step) {
    this.followUps.checkStep(step);
    if (this.disaster) return checkStepInDisaster(this, step);
    const { type, status } = step.event;
    checkPress(this, step);
    if (type === "requested") checkRequest(this, step);
    const isByPerson = step.request.maker || step.request.replaces;
    if (type === "requested" && isByPerson) checkPersonsRequest(this, step);
    else if (type === "requested" && !step.request.cancels)
      (status === "approved" ? checkRuleAtRequest : checkPlainCase)(this, step);
    if (status === "approved" && (type === "approved" || type === "requested")) checkApproval(this, step);
    if (type === "sent" || type === "replayed") checkClaim(this, step);
    if (type === "sent") (step.after.wasSentByRule ? checkRuleAtSend : checkApprovalAtSend)(this, step);
    checkCertainty(this, step);
  }
}
