/** One member's view of one page, which every component can read. */
import { createContext, useContext } from "hono/jsx";
import { hasRole, type Role } from "../core/policy/policy.ts";
import type { Refusal } from "../core/refusal.ts";
import type { MemberActor } from "../platform/operations/operation.ts";
import type { Services } from "../platform/services.ts";

export type Typed = Record<string, string | string[]>;

/** A form that was refused. It is shown again as it was typed. */
export interface Rejected {
  action: string;
  typed: Typed;
  refusal: Refusal;
  /** What its fields held when it was first drawn. Only for a form that saves over them. */
  shown?: Typed;
}

/** What the fields of a refused form find while the page is drawn. */
export interface Findings {
  /** Of the field at fault. */
  label?: string;
}

export interface Frame {
  email: string;
  formToken: string;
  /** The URL of this page or, in answer to a form, of the page that the form was on. */
  pageUrl?: string;
  rejected?: Rejected;
  findings?: Findings;
  /** On a settings page, a field that differs from what is stored says so. */
  isSettings?: boolean;
  /** The controls that the member's role hides, gathered while the page is drawn. */
  withheld?: { least: Role; label?: string }[];
  /** Absent outside a workspace. */
  actor?: MemberActor;
}

export interface Visit extends Frame {
  services: Services;
  actor: MemberActor;
  /** The path under which the workspace's pages live. */
  base: string;
  params: Record<string, string>;
  query: Record<string, string | undefined>;
}

export const FrameContext = createContext<Frame>({ email: "", formToken: "" });

export function workspacePath(workspaceId: string): string {
  return `/admin/w/${workspaceId}`;
}

export function useVisit(): Visit {
  return useContext(FrameContext) as Visit;
}

/** Only decides what is shown. The operations decide what is allowed. */
export function useRole(least: Role): boolean {
  return hasRole(useVisit().actor.role, least);
}
