/** What an actor can do. Each operation states once who may call it and what it takes, for every transport. */

import * as z from "zod";
import { type PasskeyExemption, type PasskeyUse, requiresPasskey } from "../../core/passkeys.ts";
import { customerKeyOf } from "../../core/payment/customers.ts";
import { type Agent, type Connection, hasRole, type Role, type Workspace } from "../../core/policy/policy.ts";
import { Refused } from "../../core/refusal.ts";
import type { Scope } from "../database/scope.ts";
import type { CallerCheck } from "../journal/entry.ts";
import { onCurrentLedger } from "../journal/no-change.ts";
import { ensureSigned, signedWith } from "../journal/signed.ts";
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
  /** If they signed that form. */
  passkey?: PasskeyUse;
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
  const caller = actor.kind === "member" ? { role: actor.role } : { keyKind: actor.kind };
  throw Refused.from({ reason: "not_permitted", caller, allowed: allow });
}

export function isForCustomer(actor: Actor): boolean {
  return actor.kind !== "member" && actor.customer !== undefined;
}

export function ensureCustomerIsNamed(actor: Actor): void {
  if (actor.kind !== "agent" || actor.agent.faces !== "customers" || isForCustomer(actor)) return;
  throw Refused.from({ reason: "caller", problem: "customer_not_named" });
}

function wordedFor(actor: Actor, error: unknown): unknown {
  if (!(error instanceof Refused)) return error;
  if (actor.kind === "member") return Refused.from(error.reason, "staff");
  return isForCustomer(actor) ? Refused.from(error.reason, "customer") : error;
}

interface Definition<Allowed extends Permit, Shape extends z.ZodRawShape, Result> {
  allow: Allowed[];
  input: Shape;
  /** Even a customer-facing agent may call it without naming one. */
  needsNoCustomer?: boolean;
  run(services: Services, actor: ActorWith<Allowed>, input: z.output<z.ZodObject<Shape>>): Promise<Result>;
}

/** An operation that changes nothing. */
export function readOperation<const Allowed extends Permit, Shape extends z.ZodRawShape, Result>(
  definition: Definition<Allowed, Shape, Result>,
): Operation<Result, z.ZodObject<Shape, z.core.$strict>> {
  const input = z.strictObject(definition.input);
  const call = async (services: Services, actor: Actor, raw: unknown = {}): Promise<Result> => {
    try {
      ensurePermitted(actor, definition.allow);
      if (!definition.needsNoCustomer) ensureCustomerIsNamed(actor);
      return await definition.run(services, actor as ActorWith<Allowed>, parseInput(input, raw));
    } catch (error) {
      throw wordedFor(actor, error);
    }
  };
  return Object.assign(call, { input, allow: definition.allow });
}

interface Change<Allowed extends Permit, Shape extends z.ZodRawShape, Result>
  extends Definition<Allowed, Shape, Result> {
  /** Says why a person may do this without a passkey, if they may. */
  exemption?: (input: z.output<z.ZodObject<Shape>>) => PasskeyExemption | null;
}

/** An operation that may change something. Where passkeys are required, a person needs one unless it is exempt. */
export function operation<const Allowed extends Permit, Shape extends z.ZodRawShape, Result>(
  definition: Change<Allowed, Shape, Result>,
): Operation<Result, z.ZodObject<Shape, z.core.$strict>> {
  return readOperation({
    ...definition,
    run(services, actor, input) {
      if (actor.kind !== "member") return definition.run(services, actor, input);
      const isCovered = requiresPasskey(services.settings.requirePasskeys, actor.workspace.mode);
      if (isCovered && !definition.exemption?.(input)) ensureSigned(actor.passkey);
      const signed = signedWith(services, actor.passkey);
      return onCurrentLedger(signed, actor.workspace, (own) => definition.run(own, actor, input));
    },
  });
}

const isBlank = (value: unknown): boolean => value === null || (typeof value === "string" && value.trim() === "");

export function parseInput<Schema extends z.ZodObject>(schema: Schema, raw: unknown): z.output<Schema> {
  if (typeof raw !== "object" || raw === null || Array.isArray(raw)) {
    throw Refused.from({ reason: "input_not_an_object" });
  }
  const given = Object.entries(raw).map(([name, value]) => [name, isBlank(value) ? undefined : value]);
  const parsed = schema.safeParse(Object.fromEntries(given));
  if (parsed.success) return parsed.data;

  // A misspelt field explains the missing one, so it comes first.
  const unknown = parsed.error.issues.find((issue) => issue.code === "unrecognized_keys");
  if (unknown) {
    const field = (unknown.keys[0] ?? "").slice(0, 60);
    throw Refused.from({ reason: "unknown_field", field, known: Object.keys(schema.shape) });
  }
  const [issue] = parsed.error.issues;
  throw invalid(String(issue?.path[0]), issue?.message ?? "is not valid.");
}

/** `problem` continues a sentence that begins with the field's name. */
export function invalid(field: string, problem: string): Refused {
  return Refused.from({ reason: "invalid_field", field, problem });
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
  if (!connection) throw Refused.from({ reason: "connection_not_found" });
  return connection;
}

/** For using or changing it. */
export function connectionOf(actor: Actor, connectionId: string): Connection {
  const connection = connectionInScope(actor, connectionId);
  if (connection.archivedAt === null) return connection;
  throw Refused.from({ reason: "named_connection_archived" });
}
