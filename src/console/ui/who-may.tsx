/** A person who may not act is told who may, once a page. */

import { useContext } from "hono/jsx";
import { orList } from "../../core/english.ts";
import { hasRole, ROLES, type Role } from "../../core/policy/policy.ts";
import { FrameContext, useVisit } from "../visit.ts";

const HOLDERS: Record<Role, string> = {
  viewer: "a member",
  approver: "an approver, an admin or an owner",
  admin: "an admin or an owner",
  owner: "an owner",
};
const MOST_NAMED = 3;

/** Whether to offer a control. If not, the foot of the page says who may use it. */
export function useMayUse(least: Role | undefined, label?: unknown): boolean {
  const { actor, withheld } = useContext(FrameContext);
  if (!least || (actor && hasRole(actor.role, least))) return true;
  withheld?.push({ least, label: typeof label === "string" ? label : undefined });
  return false;
}

/** The owners are known without a read. The others are a link away. */
export function WhomToAsk({ least }: { least?: Role }) {
  const { services, base } = useVisit();
  return (
    <>
      Ask {orList(services.settings.ownerEmails.slice(0, MOST_NAMED))}
      {least !== "owner" && [", or ", <a href={`${base}/members`}>see who has which role</a>]}.
    </>
  );
}

export function ReadOnly({ least }: { least: Role }) {
  return <p class="hint">Only {HOLDERS[least]} can change this.</p>;
}

/** Drawn last, when every control has had its turn. */
export function WhoMay() {
  const { actor, withheld = [] } = useContext(FrameContext);
  const roles = ROLES.filter((role) => withheld.some(({ least }) => least === role));
  if (!actor || roles.length === 0) return null;
  const sentences = roles.map((role) => {
    const labels = new Set(withheld.flatMap(({ least, label }) => (least === role && label ? [`“${label}”`] : [])));
    return labels.size > 0
      ? `Only ${HOLDERS[role]} can use ${orList(labels)}. `
      : `Some changes here take ${HOLDERS[role]}. `;
  });
  return (
    <p class="hint who-may">
      Your role is {actor.role}. {sentences}
      <WhomToAsk least={roles[0]} />
    </p>
  );
}
