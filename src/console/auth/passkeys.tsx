/** A person's own passkeys and, for an owner, everyone else's. */
import type { Context } from "hono";
import { formatFingerprint } from "../../core/passkeys.ts";
import { REFUSAL_STATUS } from "../../core/refusal.ts";
import { isoTime } from "../../core/time/calendar.ts";
import { consoleAddress } from "../../features/auth/forms.ts";
import {
  addPasskey,
  confirmPasskey,
  getPasskeys,
  type ListedPasskey,
  MAX_PASSKEY_NAME_LENGTH,
  type PasskeyList,
  removePasskey,
} from "../../features/auth/operations/passkeys.ts";
import { enrolmentOptions } from "../../features/auth/webauthn.ts";
import { refusalFor } from "../../platform/operations/failures.ts";
import { type ConsoleApp, type ConsoleEnv, isFromOutside, render, untilNotBusy } from "../routing.tsx";
import { Badge, Banner, Card } from "../ui/blocks.tsx";
import { Button, Confirm, Form, Input, Submit } from "../ui/forms.tsx";
import { Untrusted } from "../ui/text.tsx";
import type { Rejected } from "../visit.ts";
import { CeremonyFields, PASSKEYS_PATH } from "./signing.tsx";

type Verb = "add" | "confirm" | "remove";
/** Every URL keeps `back`, the page to return to afterwards. */
type PathTo = (verb: Verb) => string;

function State({ state, hostname }: ListedPasskey) {
  if (state === "active") return <Badge tone="good">Ready</Badge>;
  return <Badge tone="warn">{state === "unconfirmed" ? "Not confirmed yet" : `Only for ${hostname}`}</Badge>;
}

function Heading({ passkey, holder }: { passkey: ListedPasskey; holder?: string }) {
  return (
    <p>
      {holder && `${holder}: `}
      <strong>
        <Untrusted text={passkey.name} />
      </strong>{" "}
      <State {...passkey} /> <small>Added {isoTime(passkey.createdAt).slice(0, 16).replace("T", " ")} UTC</small>
    </p>
  );
}

function Remove({ passkey, pathTo }: { passkey: ListedPasskey; pathTo: PathTo }) {
  const question = "It will never work here again. Without a passkey, its holder cannot approve live refunds.";
  return (
    <Confirm
      action={pathTo("remove")}
      hidden={{ fingerprint: passkey.fingerprint }}
      question={question}
      yes="Yes, remove it"
    >
      Remove
    </Confirm>
  );
}

function HowToConfirm({ passkey, list, pathTo }: { passkey: ListedPasskey; list: PasskeyList; pathTo: PathTo }) {
  const fingerprint = formatFingerprint(passkey.fingerprint);
  const canSign = list.own.some(({ state }) => state === "active");
  const [where, command] =
    passkey.hostname === "localhost"
      ? ["stop the sandbox, start it again like this", "npm start -- --passkeys"]
      : ["run this where you deploy", "npm run deploy --"];
  return (
    <>
      <p>
        If you added it, send this fingerprint to {list.isOwner ? "another owner" : "an owner"} by chat or phone. They
        enter it on their own Passkeys page. Unless it is confirmed within a day, you must add it again.
        <code class="fingerprint">{fingerprint}</code>
      </p>
      {list.isOwner && (
        <p>
          If no owner has a passkey, or yours is lost, {where}, and reload this page:
          <code class="fingerprint">{`${command} --trust-passkey ${fingerprint}`}</code>
        </p>
      )}
      {canSign && (
        <Button action={pathTo("confirm")} hidden={{ fingerprint }}>
          Confirm with my other passkey
        </Button>
      )}
    </>
  );
}

function Passkeys({ list, pathTo }: { list: PasskeyList; pathTo: PathTo }) {
  const canSign = list.own.some(({ state }) => state === "active");
  return (
    <Card title="Your passkeys" hint="A passkey shows that you, and not an agent in your browser, approved something.">
      {list.own.length === 0 && <p>You have none yet.</p>}
      {list.own.map((passkey) => (
        <div class="passkey">
          <Heading passkey={passkey} />
          {passkey.state === "unconfirmed" && <HowToConfirm {...{ passkey, list, pathTo }} />}
          {canSign && <Remove passkey={passkey} pathTo={pathTo} />}
        </div>
      ))}
    </Card>
  );
}

/** A waiting passkey's fingerprint is not shown, since it must come from its holder by another way. */
function Others({ others, pathTo }: { others: ListedPasskey[]; pathTo: PathTo }) {
  if (others.length === 0) return null;
  return (
    <Card title="Other people's passkeys">
      {others.map((passkey) => (
        <div class="passkey">
          <Heading passkey={passkey} holder={passkey.email} />
          {passkey.confirmedAt !== null && <Remove passkey={passkey} pathTo={pathTo} />}
        </div>
      ))}
      {others.some(({ state }) => state === "unconfirmed") && (
        <Form action={pathTo("confirm")}>
          <Input
            name="fingerprint"
            label="Fingerprint"
            hint="Enter only one that its holder gave you outside this console."
            required
          />
          <Submit kind="primary">Confirm passkey</Submit>
        </Form>
      )}
    </Card>
  );
}

const DONE: Record<Verb, string> = {
  add: "The passkey was added.",
  confirm: "The passkey was confirmed.",
  remove: "The passkey was removed.",
};

function queryOf(context: Context<ConsoleEnv>): { back?: string } {
  const back = consoleAddress(context.var.services.settings, context.req.query("back"));
  return back && !back.startsWith(PASSKEYS_PATH) ? { back } : {};
}

async function showPasskeys(context: Context<ConsoleEnv>, rejected?: Rejected): Promise<Response> {
  const { services, frame } = context.var;
  const list = await getPasskeys(services, frame.email);
  const query = queryOf(context);
  const pathTo: PathTo = (verb) => `${PASSKEYS_PATH}/${verb}${query.back ? `?${new URLSearchParams(query)}` : ""}`;
  const body = (
    <>
      <Passkeys list={list} pathTo={pathTo} />
      <Card title="Add a passkey" hint="Use a phone or a security key that no agent controls.">
        <Form action={pathTo("add")}>
          <Input name="name" label="Name" placeholder="My phone" maxlength={MAX_PASSKEY_NAME_LENGTH} required />
          <CeremonyFields kind="create" {...enrolmentOptions(services, frame.email, list.own)} />
          <Submit kind="primary">Add passkey</Submit>
        </Form>
      </Card>
      <Others others={list.others} pathTo={pathTo} />
      <a class="button" href={query.back ?? "/admin"}>
        {query.back ? "Back to where you were" : "Go to the console"}
      </a>
    </>
  );
  const done = isFromOutside(context)
    ? undefined
    : Object.entries(DONE).find(([verb]) => verb === context.req.query("did"));
  const banner = done && <Banner tone="good">{done[1]}</Banner>;
  const status = rejected ? REFUSAL_STATUS[rejected.refusal.code] : 200;
  return render(context, { ...frame, rejected }, { title: "Passkeys", body, banner }, status);
}

const ACTS: Record<Verb, (context: Context<ConsoleEnv>) => Promise<unknown>> = {
  add: ({ var: { services, frame, typed, posted } }) => addPasskey(services, frame.email, typed, posted.signature),
  confirm: ({ var: { services, frame, typed, passkey } }) =>
    confirmPasskey(services, { email: frame.email, passkey }, typed),
  remove: ({ var: { services, frame, typed, passkey } }) =>
    removePasskey(services, { email: frame.email, passkey }, typed),
};

export function passkeyRoutes(app: ConsoleApp): void {
  app.get("/passkeys", (context) => showPasskeys(context));
  for (const [verb, act] of Object.entries(ACTS)) {
    // After a sign-in, Cloudflare Access opens the action's URL with a GET.
    app.get(`/passkeys/${verb}`, (context) => showPasskeys(context));
    app.post(`/passkeys/${verb}`, async (context) => {
      try {
        await untilNotBusy(() => act(context));
        return context.redirect(`${PASSKEYS_PATH}?${new URLSearchParams({ ...queryOf(context), did: verb })}`, 303);
      } catch (error) {
        const { services, typed, posted } = context.var;
        return showPasskeys(context, {
          action: posted.form.action,
          typed,
          refusal: refusalFor(services, error, "staff"),
        });
      }
    });
  }
}
