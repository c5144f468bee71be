/** What an actor can do. Each operation states once who may call it and what it takes, for every door. */

import { z } from "zod";
import { customerKeyOf } from "../../core/payment/customers.ts";
import { type Agent, type Connection, hasRole, type Role, type Workspace } from "../../core/policy/policy.ts";
import { type RefusalCode, Refused } from "../../core/refusal.ts";
import type { Scope } from "../database/scope.ts";
import type { CallerCheck } from "../journal/entry.ts";
import { onCurrentLedger } from "../journal/no-change.ts";
import type { Services } from "../services.ts";

interface InWorkspace {
  workspace: Workspace;
  /** The connections that this actor may use. */
  connections: Connection[];
  /** Those whose history they may only read. */
  archivedConnections: Connection[];
  /** What must still be true when something that they asked for is committed. */
  callerChecks: CallerCheck[];
}
export type AgentActor = InWorkspace & {
  kind: Agent["kind"];
  agent: Agent;
  credentialId: string;
  /** The addresses and provider's ids of the one customer that this call is made for. */
  customer?: string[];
};
export type MemberActor = InWorkspace & {
  kind: "member";
  email: string;
  role: Role;
  /** The form that they sent showed something that has changed since. */
  isOutOfDate?: boolean;
};
export type Actor = AgentActor | MemberActor;

/** A role also admits every role above it. */
export type Permit = Agent["kind"] | Role;
type ActorWith<Allowed extends Permit> = Allowed extends Role ? MemberActor : AgentActor;

export interface Operation<Result, Input extends z.ZodObject = z.ZodObject> {
  (services: Services, actor: Actor, input?: unknown): Promise<Result>;
  input: Input;
  allow: readonly Permit[];
}

function isPermitted(actor: Actor, permit: Permit): boolean {
  if (permit === "agent" || permit === "recorder") return actor.kind === permit;
  return actor.kind === "member" && hasRole(actor.role, permit);
}

export function ensurePermitted(actor: Actor, allow: readonly Permit[]): void {
  if (allow.some((permit) => isPermitted(actor, permit))) return;
  const who = actor.kind === "member" ? `Your role, ${actor.role},` : `This ${actor.kind} key`;
  throw new Refused("forbidden", `${who} may not do this. It takes: ${allow.join(" or ")}.`);
}

export function isForCustomer(actor: Actor): boolean {
  return actor.kind !== "member" && actor.customer !== undefined;
}

export function ensureCustomerIsNamed(actor: Actor): void {
  if (actor.kind !== "agent" || actor.agent.faces !== "customers" || isForCustomer(actor)) return;
  throw new Refused(
    "customer_required",
    "This agent faces customers, so each call must name one. Send the Refundgate-Customer header, or use a customer token.",
  );
}

const MERCHANT_MUST_HANDLE =
  "This refund cannot be requested here. Tell the customer that the merchant's staff must handle it.";
/** The usual words for these give away a limit or a threshold. */
const FOR_CUSTOMER: Partial<Record<RefusalCode, string>> = {
  limit_exceeded: MERCHANT_MUST_HANDLE,
  refused_by_rule: MERCHANT_MUST_HANDLE,
  too_many_open_requests: MERCHANT_MUST_HANDLE,
  too_many_requests_today: MERCHANT_MUST_HANDLE,
  transfer_choice_missing: MERCHANT_MUST_HANDLE,
  currency_not_allowed: MERCHANT_MUST_HANDLE,
};

function rewordForCustomer(error: unknown): never {
  const detail = error instanceof Refused && FOR_CUSTOMER[error.refusal.code];
  throw detail ? Refused.from({ ...error.refusal, detail }) : error;
}

interface Definition<Allowed extends Permit, Shape extends z.ZodRawShape, Result> {
  allow: Allowed[];
  input: Shape;
  /** Even an agent that faces customers may call it without naming one. */
  needsNoCustomer?: boolean;
  run(services: Services, actor: ActorWith<Allowed>, input: z.output<z.ZodObject<Shape>>): Promise<Result>;
}

/** An operation that changes nothing. */
export function readOperation<const Allowed extends Permit, Shape extends z.ZodRawShape, Result>(
  definition: Definition<Allowed, Shape, Result>,
): Operation<Result, z.ZodObject<Shape, z.core.$strict>> {
  const input = z.strictObject(definition.input);
  const call = async (services: Services, actor: Actor, raw: unknown = {}): Promise<Result> => {
    ensurePermitted(actor, definition.allow);
    if (!definition.needsNoCustomer) ensureCustomerIsNamed(actor);
    const result = definition.run(services, actor as ActorWith<Allowed>, parseInput(input, raw));
    return isForCustomer(actor) ? result.catch(rewordForCustomer) : result;
  };
  return Object.assign(call, { input, allow: definition.allow });
}

/** An operation that may change something. */
export function operation<const Allowed extends Permit, Shape extends z.ZodRawShape, Result>(
  definition: Definition<Allowed, Shape, Result>,
): Operation<Result, z.ZodObject<Shape, z.core.$strict>> {
  return readOperation({
    ...definition,
    run(services, actor, input) {
      const work = (own: Services): Promise<Result> => definition.run(own, actor, input);
      return actor.kind === "member" ? onCurrentLedger(services, actor.workspace, work) : work(services);
    },
  });
}

const isBlank = (value: unknown): boolean => value === null || (typeof value === "string" && value.trim() === "");

export function parseInput<Schema extends z.ZodObject>(schema: Schema, raw: unknown): z.output<Schema> {
  if (typeof raw !== "object" || raw === null || Array.isArray(raw)) {
    throw new Refused("invalid_request", "The input must be a JSON object.");
  }
  const given = Object.entries(raw).map(([name, value]) => [name, isBlank(value) ? undefined : value]);
  const parsed = schema.safeParse(Object.fromEntries(given));
  if (parsed.success) return parsed.data;

  // A misspelt field explains the missing one, so it comes first.
  const unknown = parsed.error.issues.find((issue) => issue.code === "unrecognized_keys");
  if (unknown) {
    const field = (unknown.keys[0] ?? "").slice(0, 60);
    const known = Object.keys(schema.shape).join(", ") || "none";
    throw new Refused("invalid_request", `Unknown field "${field}". The fields are: ${known}.`, { field });
  }
  const [issue] = parsed.error.issues;
  throw invalid(String(issue?.path[0]), issue?.message ?? "is not valid.");
}

/** `problem` continues a sentence that begins with the field's name. */
export function invalid(field: string, problem: string): Refused {
  return new Refused("invalid_request", `${field} ${problem}`, { field });
}

export function connectionsInScope({ connections, archivedConnections }: Actor): Connection[] {
  return [...connections, ...archivedConnections];
}

export function scopeOf(actor: Actor): Scope {
  const customer = actor.kind === "member" ? undefined : actor.customer;
  const connectionIds = connectionsInScope(actor).map(({ id }) => id);
  return { workspaceId: actor.workspace.id, connectionIds, customer: customer?.map(customerKeyOf) ?? null };
}

/** For reading a payment or a refund, whose connection may be archived. */
export function connectionInScope(actor: Actor, connectionId: string): Connection {
  const connection = connectionsInScope(actor).find(({ id }) => id === connectionId);
  if (!connection) throw new Refused("not_found", "No such connection.", { field: "connectionId" });
  return connection;
}

/** For using or changing it. */
export function connectionOf(actor: Actor, connectionId: string): Connection {
  const connection = connectionInScope(actor, connectionId);
  if (connection.archivedAt === null) return connection;
  throw new Refused("wrong_status", "This connection is archived. An owner can restore it.", { field: "connectionId" });
}
