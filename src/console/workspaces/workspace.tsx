import { getDeletions } from "../../features/workspaces/operations/removal.ts";
import { isTimeZoneFixed, saveWorkspace } from "../../features/workspaces/operations/workspaces.ts";
import { type ConsoleApp, type Page, page } from "../routing.tsx";
import type { StoredValues } from "../stale-form.ts";
import { Card, Empty, Facts } from "../ui/blocks.tsx";
import { Form, Input, Submit } from "../ui/forms.tsx";
import { saves, settingsScreen } from "./frame.tsx";
import { Deletions, RemovalLink } from "./removal.tsx";

export function TimeZoneInput({ value }: { value?: string }) {
  return (
    <>
      <Input
        name="timeZone"
        label="Time zone"
        hint="Type a city, and pick its zone from the list. Limits reset at midnight there. You can change it until the first refund is sent."
        placeholder="America/New_York"
        value={value}
        list="zones"
        required
      />
      <datalist id="zones">
        {["UTC", ...Intl.supportedValuesOf("timeZone")].map((zone) => (
          <option value={zone} label={zone.includes("_") ? zone.replaceAll("_", " ") : undefined} />
        ))}
      </datalist>
    </>
  );
}

const deletedPage: Page = async (visit) =>
  settingsScreen(
    visit,
    "workspace",
    <>
      <Deletions deletions={await getDeletions(visit.services, visit.actor)} />
      <Empty title="Only the audit log is kept.">
        <a href={`${visit.base}/audit`}>Read it</a>, or <a href="/admin/workspaces">go to your workspaces</a>.
      </Empty>
    </>,
  );

const workspacePage: Page = async (visit) => {
  const { services, actor, base } = visit;
  const { name, timeZone, reviewHours, reminderHours, maxOpenRequests, archivedAt, deletedAt } = actor.workspace;
  if (deletedAt !== null) return deletedPage(visit);
  const isFixed = await isTimeZoneFixed(services, actor);
  return settingsScreen(
    visit,
    "workspace",
    <>
      <Card>
        <Form action={`${base}/workspace`} least="owner">
          <div class="fields">
            <Input name="name" label="Name" value={name} required />
            <Input name="reviewHours" label="Hours until a request expires" value={String(reviewHours)} required />
            <Input name="reminderHours" label="Hours until the first reminder" value={String(reminderHours)} required />
            <Input
              name="maxOpenRequests"
              label="Most waiting requests per agent"
              value={String(maxOpenRequests)}
              required
            />
          </div>
          {isFixed ? (
            <Facts rows={[["Time zone", `${timeZone}. It is fixed, because a refund has been sent.`]]} />
          ) : (
            <TimeZoneInput value={timeZone} />
          )}
          <Submit kind="primary">Save workspace</Submit>
        </Form>
      </Card>
      {archivedAt === null && <RemovalLink kind="workspace" />}
    </>,
  );
};

const storedWorkspace: StoredValues = async ({ services, actor }) => {
  const { name, timeZone, reviewHours, reminderHours, maxOpenRequests } = actor.workspace;
  const values = {
    name,
    reviewHours: String(reviewHours),
    reminderHours: String(reminderHours),
    maxOpenRequests: String(maxOpenRequests),
  };
  return (await isTimeZoneFixed(services, actor)) ? values : { ...values, timeZone };
};

export function workspaceRoutes(app: ConsoleApp): void {
  page(app, "/w/:workspaceId/workspace", workspacePage);
  saves(
    app,
    "workspace",
    "workspace",
    workspacePage,
    saveWorkspace,
    (form) => ({
      name: form.text("name"),
      timeZone: form.text("timeZone"),
      reviewHours: form.integer("reviewHours"),
      reminderHours: form.integer("reminderHours"),
      maxOpenRequests: form.integer("maxOpenRequests"),
    }),
    { savesOver: storedWorkspace },
  );
}
