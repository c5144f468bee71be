import { toTyped } from "../../core/money/typed-amounts.ts";
import type { PasskeyStatus } from "../../core/passkeys.ts";
import type { Member } from "../../core/policy/policy.ts";
import { previewMember, previewMemberRemoval } from "../../features/workspaces/operations/consequences.ts";
import { describeCeilings, removeMember, saveMember } from "../../features/workspaces/operations/members.ts";
import { getPasskeyStatuses, type PasskeyStatuses } from "../../features/workspaces/operations/passkeys.ts";
import { getSetup } from "../../features/workspaces/operations/workspaces.ts";
import { checkCurrency } from "../../platform/operations/change.ts";
import { PASSKEYS_PATH } from "../auth/signing.tsx";
import type { FormReader } from "../form-reader.ts";
import { type ConsoleApp, type Page, page } from "../routing.tsx";
import type { StoredValues } from "../stale-form.ts";
import { Badge, Card, ForRole, Row, Rows } from "../ui/blocks.tsx";
import { Confirm, Form, Input, type Option, Select, Submit } from "../ui/forms.tsx";
import { useRole, useVisit } from "../visit.ts";
import { KeysOfFormerAdmins } from "./former-admins.tsx";
import { currenciesOf, saves, settingsScreen } from "./frame.tsx";
import { TooFewApprovers } from "./gaps.tsx";

const CEILING = "ceilings.";
const VIEWER: Option = ["viewer", "Viewer: reads and exports"];
const ROLES: Option[] = [["approver", "Approver: decides refunds"], ["admin", "Admin: also agents and limits"], VIEWER];

export function MemberForm({ member }: { member?: Member }) {
  const visit = useVisit();
  const isOwner = useRole("owner");
  const currencies = new Set([...currenciesOf(visit), ...Object.keys(member?.ceilings ?? {})]);
  return (
    <Form action={`${visit.base}/members`} hidden={member && { email: member.email, replaces: "true" }}>
      <div class="fields">
        {!member && (
          <Input
            name="email"
            label="E-mail address"
            hint="The one they sign in with. Add one person, or paste up to 50."
            required
          />
        )}
        <Select name="role" label="Role" options={isOwner ? ROLES : [VIEWER]} value={member?.role} />
      </div>
      {isOwner && (
        <>
          <div class="fields">
            {[...currencies].map((code) => (
              <Input
                name={CEILING + code}
                label={`Ceiling in ${code.toUpperCase()}`}
                placeholder="None"
                value={toTyped(member?.ceilings[code], code)}
              />
            ))}
          </div>
          <p class="hint">
            A ceiling is the most they can approve on one payment. Once they have one, they cannot approve other
            currencies.
          </p>
        </>
      )}
      <Submit kind="primary">{member ? "Save person" : "Add people"}</Submit>
    </Form>
  );
}

function detailOf(member: Member): string {
  if (member.role === "owner") return "Set in OWNER_EMAILS";
  const ceilings = describeCeilings(member);
  if (!ceilings) return "";
  return member.role === "viewer"
    ? `A viewer cannot approve, so their ceiling of ${ceilings} does nothing`
    : `Up to ${ceilings}`;
}

const PASSKEY_WORDS: Record<PasskeyStatus, string> = {
  active: "Has a passkey",
  unconfirmed: "Passkey waits to be confirmed",
  other_hostname: "Passkey was made for another hostname",
  none: "No passkey",
};

/** Having none is worth saying only of someone who needs one. */
function passkeyOf({ email, role }: Member, { areRequired, byEmail }: PasskeyStatuses): string {
  const status = byEmail.get(email) ?? "none";
  return status === "none" && (!areRequired || role === "viewer") ? "" : PASSKEY_WORDS[status];
}

const membersPage: Page = async (visit) => {
  const { services, actor, base, query, rejected } = visit;
  const [setup, passkeys] = await Promise.all([getSetup(services, actor), getPasskeyStatuses(services, actor)]);
  const { members } = setup;
  const canChange = ({ role }: Member): boolean =>
    role !== "owner" && (actor.role === "owner" || (actor.role === "admin" && role === "viewer"));
  const chosenEmail = rejected?.typed.replaces ? rejected.typed.email : query.email;
  const chosen = members.filter(canChange).find(({ email }) => email === chosenEmail);
  return settingsScreen(
    visit,
    "members",
    <>
      {currenciesOf(visit).map((currency) => (
        <TooFewApprovers {...{ currency, members }} />
      ))}
      <Card title="Members" hint="Cloudflare Access must also let each of them in.">
        <Rows>
          {members.map((member) => (
            <Row
              href={canChange(member) ? `${base}/members?${new URLSearchParams({ email: member.email })}` : undefined}
              title={member.email}
              aside={<Badge tone="plain">{member.role}</Badge>}
              detail={[detailOf(member), passkeyOf(member, passkeys)].filter(Boolean).join(" · ")}
            />
          ))}
        </Rows>
        {[...passkeys.byEmail.values()].includes("unconfirmed") && (
          <p class="hint">
            An owner confirms a passkey under <a href={PASSKEYS_PATH}>Passkeys</a>, with the fingerprint that its holder
            gives them.
          </p>
        )}
      </Card>
      <KeysOfFormerAdmins {...setup} />
      <ForRole least="admin">
        <Card title={chosen ? `Change ${chosen.email}` : "Add people"}>
          <MemberForm member={chosen} />
          {chosen && (
            <Confirm
              action={`${base}/members/remove`}
              hidden={{ email: chosen.email }}
              question={`Remove ${chosen.email}? They lose this workspace at once, and their votes on waiting requests no longer count.`}
              yes="Yes, remove them"
            >
              Remove person
            </Confirm>
          )}
        </Card>
      </ForRole>
    </>,
  );
};

function ceilingsIn(form: FormReader): Member["ceilings"] {
  const ceilings: Member["ceilings"] = {};
  for (const field of form.names.filter((name) => name.startsWith(CEILING))) {
    const currency = field.slice(CEILING.length);
    checkCurrency(field, currency);
    const amountMinor = form.optionalAmount(field, currency);
    if (amountMinor !== undefined) ceilings[currency] = amountMinor;
  }
  return ceilings;
}

const storedMember: StoredValues = async ({ services, actor }, typed) => {
  if (!typed.replaces) return undefined;
  const member = (await getSetup(services, actor)).members.find(({ email }) => email === typed.email);
  if (!member) return undefined;
  // Only an owner's form has the ceilings. One that was lifted counts too, so every posted ceiling is compared.
  const posted = Object.keys(typed).filter((name) => name.startsWith(CEILING));
  const ceilings = Object.entries(actor.role === "owner" ? member.ceilings : {});
  return {
    role: member.role,
    ...Object.fromEntries(posted.map((name) => [name, ""])),
    ...Object.fromEntries(ceilings.map(([code, amountMinor]) => [CEILING + code, toTyped(amountMinor, code)])),
  };
};

export function memberRoutes(app: ConsoleApp): void {
  page(app, "/w/:workspaceId/members", membersPage);
  saves(
    app,
    "members",
    "members",
    membersPage,
    saveMember,
    (form) => ({
      email: form.text("email"),
      role: form.text("role"),
      ceilings: ceilingsIn(form),
      replaces: form.flag("replaces"),
      revokesKeys: form.flag("revokesKeys"),
    }),
    { savesOver: storedMember, preview: previewMember },
  );
  saves(
    app,
    "members/remove",
    "members",
    membersPage,
    removeMember,
    (form) => ({
      email: form.text("email"),
      revokesKeys: form.flag("revokesKeys"),
    }),
    { preview: previewMemberRemoval },
  );
}
