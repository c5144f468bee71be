/**
 * Adding, confirming and removing passkeys. They belong to a person and not to a workspace, so these take an e-mail
 * address in place of an actor, and follow the same rules whatever REQUIRE_PASSKEYS says.
 */
import * as z from "zod";
import { SYSTEM_ACTOR } from "../../../core/actors.ts";
import {
  type Passkey,
  type PasskeyState,
  type PasskeyUse,
  parseFingerprint,
  passkeyFingerprint,
  passkeyState,
} from "../../../core/passkeys.ts";
import { Refused } from "../../../core/refusal.ts";
import { closureOf, readHead } from "../../../platform/database/head.ts";
import { commit, refuseIfClosed, stillHolds } from "../../../platform/journal/commit.ts";
import type { Condition, Write } from "../../../platform/journal/entry.ts";
import { ensureSigned, signedWith } from "../../../platform/journal/signed.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { invalid, parseInput } from "../../../platform/operations/operation.ts";
import type { Services } from "../../../platform/services.ts";
import { listMemberships } from "../queries/actors.ts";
import { findPasskey, listPasskeys, type PasskeyChange } from "../queries/passkeys.ts";
import { type Signature, verifyEnrolment } from "../webauthn.ts";

export const MAX_PASSKEYS_PER_PERSON = 10;
export const MAX_PASSKEY_NAME_LENGTH = 60;

export interface Person {
  email: string;
  /** If they signed the form. */
  passkey?: PasskeyUse;
}

export type ListedPasskey = Passkey & { state: PasskeyState };

const isOwner = ({ settings }: Services, email: string): boolean => settings.ownerEmails.includes(email);

function withStates(services: Services, passkeys: readonly Passkey[]): ListedPasskey[] {
  const stateOf = (passkey: Passkey): PasskeyState => passkeyState(passkey, services.settings.hostname, services.now());
  return passkeys.map((passkey) => ({ ...passkey, state: stateOf(passkey) })).filter(({ state }) => state !== "lapsed");
}

async function ensureIsStaff(services: Services, email: string): Promise<void> {
  const [head, memberships] = await services.ledger.batch([readHead(), listMemberships(email)]);
  refuseIfClosed(closureOf(head));
  if (isOwner(services, email) || memberships.some(({ role }) => role)) return;
  throw new Refused("forbidden", `${email} is not a member of any workspace. Ask an owner to add you.`);
}

interface Edit {
  edit: PasskeyChange["action"]["edit"];
  by: string;
  guard: Condition;
  write: Write;
}

async function commitEdit(services: Services, passkey: Passkey, { edit, by, guard, write }: Edit): Promise<void> {
  const { email, name } = passkey;
  const action = { code: "passkey_edited", edit, email, name } as const;
  const change = { at: services.now(), actor: by, action, holderIsOwner: isOwner(services, email) };
  const { outcome } = await commit(services, { guards: [guard], writes: [write, ["logPasskeyChange", change]] });
  if (outcome !== "committed") throw new Refused("busy", "The passkeys changed at the same moment. Try again.");
}

const asRead = ({ fingerprint, confirmedAt }: Passkey): Condition => ["passkeyIsAsRead", { fingerprint, confirmedAt }];

function commitConfirmation(services: Services, passkey: Passkey, by: string): Promise<void> {
  const write: Write = ["updatePasskey", passkey.fingerprint, { confirmedAt: services.now(), confirmedBy: by }];
  return commitEdit(services, passkey, { edit: "confirmed", by, guard: asRead(passkey), write });
}

/** Confirms the owner's passkey that TRUSTED_PASSKEY names. Only someone who can deploy can set that. */
export async function confirmTrustedPasskey(services: Services): Promise<void> {
  const fingerprint = parseFingerprint(services.settings.optional("TRUSTED_PASSKEY") ?? "");
  const found = fingerprint && (await services.ledger.run(findPasskey(fingerprint)));
  const [passkey] = withStates(services, found ? [found] : []);
  if (passkey?.state !== "unconfirmed" || !isOwner(services, passkey.email)) return;
  try {
    await commitConfirmation(services, passkey, SYSTEM_ACTOR);
  } catch (error) {
    // The sweep and every page that lists passkeys try this, so another may just have done it.
    if (!(error instanceof Refused && error.refusal.code === "busy")) throw error;
  }
}

export interface PasskeyList {
  own: ListedPasskey[];
  /** Only for an owner. */
  others: ListedPasskey[];
  isOwner: boolean;
}

export async function getPasskeys(services: Services, email: string): Promise<PasskeyList> {
  await ensureIsStaff(services, email);
  await confirmTrustedPasskey(services);
  const seesAll = isOwner(services, email);
  const all = withStates(services, await services.ledger.run(listPasskeys(seesAll ? undefined : [email])));
  const { own = [], others = [] } = Object.groupBy(all, (passkey) => (passkey.email === email ? "own" : "others"));
  return { own, others, isOwner: seesAll };
}

const enrolment = z.strictObject({ name: fields.text(MAX_PASSKEY_NAME_LENGTH) });

export async function addPasskey(
  services: Services,
  email: string,
  input: unknown,
  signature: Signature | undefined,
): Promise<void> {
  const { name } = parseInput(enrolment, input);
  const { own } = await getPasskeys(services, email);
  const made = signature && (await verifyEnrolment(services, email, signature));
  if (!made)
    throw new Refused("invalid_request", "No passkey was added: the device's answer could not be checked. Try again.");

  const fingerprint = passkeyFingerprint(email, made.publicKey);
  if (own.some((passkey) => passkey.fingerprint === fingerprint)) return;
  if ((await services.ledger.run(findPasskey(fingerprint)))?.removedAt)
    throw new Refused("invalid_request", "This passkey was removed, and cannot be added again. Make a new one.");
  if (own.length >= MAX_PASSKEYS_PER_PERSON) {
    const advice = "Remove one, or wait for those that are not confirmed to lapse.";
    throw new Refused("invalid_request", `You can have at most ${MAX_PASSKEYS_PER_PERSON} passkeys. ${advice}`);
  }
  const at = services.now();
  const unconfirmed = { createdAt: at, confirmedAt: null, confirmedBy: null, removedAt: null };
  const passkey = { ...made, ...unconfirmed, fingerprint, email, name, hostname: services.settings.hostname };
  const guard: Condition = ["passkeyCanBeAdded", { email, fingerprint, at, most: MAX_PASSKEYS_PER_PERSON }];
  await commitEdit(services, passkey, { edit: "added", by: email, guard, write: ["insertPasskey", passkey] });
}

const byFingerprint = z.strictObject({ fingerprint: fields.text(100) });

/** An owner may act on anyone's, and any other person only on their own. */
async function passkeyToEdit(
  services: Services,
  { email, passkey: use }: Person,
  input: unknown,
): Promise<Passkey | null> {
  await ensureIsStaff(services, email);
  const fingerprint = parseFingerprint(parseInput(byFingerprint, input).fingerprint);
  if (!fingerprint)
    throw invalid("fingerprint", "must be 32 digits and letters from a to f, as its holder's page shows it.");
  ensureSigned(use);
  const passkey = await services.ledger.run(findPasskey(fingerprint));
  return passkey && (passkey.email === email || isOwner(services, email)) ? passkey : null;
}

/** Gives the holder's e-mail address. */
export async function confirmPasskey(services: Services, person: Person, input: unknown): Promise<string> {
  const found = await passkeyToEdit(services, person, input);
  const [passkey] = withStates(services, found ? [found] : []);
  if (passkey?.state === "unconfirmed")
    await commitConfirmation(signedWith(services, person.passkey), passkey, person.email);
  else if (passkey?.state !== "active" || !(await stillHolds(services, [asRead(passkey)]))) {
    throw invalid(
      "fingerprint",
      "is of no passkey that waits to be confirmed. Check it: a new one lapses after a day.",
    );
  }
  return passkey.email;
}

export async function removePasskey(services: Services, person: Person, input: unknown): Promise<void> {
  const passkey = await passkeyToEdit(services, person, input);
  if (!passkey) throw new Refused("not_found", "There is no such passkey.");
  // Nothing undoes a removal, so even a restored ledger is right about one.
  if (passkey.removedAt !== null) return;
  const write: Write = ["updatePasskey", passkey.fingerprint, { removedAt: services.now() }];
  const edit = { edit: "removed", by: person.email, guard: asRead(passkey), write } as const;
  await commitEdit(signedWith(services, person.passkey), passkey, edit);
}
