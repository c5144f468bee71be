/**
 * A form that needs a passkey is first refused. Its page comes back with this prompt, which holds all that was posted.
 * The script asks the device to sign that, and posts it again.
 */
import type { Child } from "hono/jsx";
import { getPasskeys, type ListedPasskey } from "../../features/auth/operations/passkeys.ts";
import { type Signature, type SignedForm, signingOptions } from "../../features/auth/webauthn.ts";
import type { Services } from "../../platform/services.ts";
import { Banner } from "../ui/blocks.tsx";
import type { Typed } from "../visit.ts";

export const PASSKEYS_PATH = "/admin/passkeys";

/** A post, with the device's answer kept apart from what it signed. */
export interface Posted {
  form: SignedForm;
  signature?: Signature;
}

export function splitPost(email: string, url: string, body: Typed): Posted {
  const { passkeyNonce: nonce, passkeyCredential: credential, ...fields } = body;
  const { pathname, search } = new URL(url);
  const isSigned = typeof nonce === "string" && typeof credential === "string" && credential !== "";
  return {
    form: { email, action: pathname + search, fields },
    signature: isSigned ? { nonce, credential } : undefined,
  };
}

/** The fields that the script reads and fills. It puts what went wrong into the last. */
export function CeremonyFields({ nonce, kind, options }: { nonce: string; kind: "create" | "get"; options: object }) {
  return (
    <>
      <input type="hidden" name="passkeyNonce" value={nonce} />
      <input type="hidden" name="passkeyCredential" data-ceremony={kind} data-options={JSON.stringify(options)} />
      <noscript>A passkey needs JavaScript. Turn it on for this site.</noscript>
      <strong class="passkey-problem" role="alert" />
    </>
  );
}

function whyNone(own: readonly ListedPasskey[]): string {
  if (own.some(({ state }) => state === "unconfirmed")) return "Yours has not been confirmed yet.";
  const old = own.find(({ state }) => state === "other_hostname");
  return old ? `Yours was made for ${old.hostname}, and does not work at this hostname.` : "You have none yet.";
}

export async function signingPrompt(services: Services, { form, signature }: Posted, back?: string): Promise<Child> {
  const { own } = await getPasskeys(services, form.email);
  const active = own.filter(({ state }) => state === "active");
  if (active.length === 0) {
    return (
      <Banner tone="warn">
        <span>Nothing was done, because this needs a passkey. {whyNone(own)}</span>
        <a class="button" href={`${PASSKEYS_PATH}${back ? `?${new URLSearchParams({ back })}` : ""}`}>
          {own.some(({ state }) => state === "unconfirmed") ? "See your passkeys" : "Add a passkey"}
        </a>
      </Banner>
    );
  }
  const values = Object.entries(form.fields).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  return (
    // After a failed signature the script waits for a press, so that it cannot loop.
    <form method="post" action={form.action} class="banner info signing" data-at-once={signature ? undefined : ""}>
      <span>
        <span class="pressed" />
        {signature && "The passkey's answer had expired or could not be checked. "}
        Nothing is done until you confirm it with your passkey.
      </span>
      {values.map(([name, value]) => (
        <input type="hidden" name={name} value={value} />
      ))}
      <CeremonyFields kind="get" {...signingOptions(services, form, active)} />
      <button type="submit" class="primary">
        Use my passkey
      </button>
    </form>
  );
}
