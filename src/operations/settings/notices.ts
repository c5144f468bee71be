import { z } from "zod";
import { isoTime } from "../../core/calendar.ts";
import type { NoticeTarget } from "../../core/notices.ts";
import { Refused } from "../../core/refusal.ts";
import { listNotices, listTargets, type Notice } from "../../ledger/notices.ts";
import { isPublicHttps, NOTICE_SECRET_NAME, post, secretProblem } from "../../notices/post.ts";
import type { Services } from "../../services.ts";
import * as fields from "../fields.ts";
import { invalid, type MemberActor, operation } from "../operation.ts";
import { commitChange, ensureRoom, name, randomId, secretNamed } from "./change.ts";

/** Each adds rows to every step of every refund. */
const MAX_TARGETS = 10;
const RECENT_NOTICES = 15;

const targetId = fields.text(60);
const URL_ERROR = "must be an https:// address with a public host name, and no port or password.";

/** A path or query may hold a token, so only the host is shown and logged. */
function describeTarget({ kind, url, secretName }: NoticeTarget): object {
  return { kind, host: url && new URL(url).host, secretName };
}

async function findTarget(services: Services, actor: MemberActor, id: string): Promise<NoticeTarget> {
  const target = (await services.ledger.run(listTargets(actor.workspace.id))).find((candidate) => candidate.id === id);
  if (!target) throw new Refused("not_found", "That target does not exist, or was removed.");
  return target;
}

export const getNotices = operation({
  allow: ["viewer"],
  input: {},
  async run(services, { workspace }): Promise<{ target: NoticeTarget; recent: Notice[] }[]> {
    const targets = await services.ledger.run(listTargets(workspace.id));
    const recent = await services.ledger.batch(
      targets.map(({ id }) => listNotices(id, services.now(), RECENT_NOTICES)),
    );
    return targets.map((target, index) => ({ target, recent: recent[index] ?? [] }));
  },
});

export const addTarget = operation({
  allow: ["owner"],
  input: {
    kind: fields.choice(["slack", "webhook"]),
    name,
    url: fields
      .text(2000, URL_ERROR)
      .pipe(z.string().refine(isPublicHttps, { error: URL_ERROR }))
      .optional(),
    secretName: secretNamed("NOTICE_", NOTICE_SECRET_NAME),
  },
  async run(services, actor, { kind, name, url = null, secretName }): Promise<void> {
    if (kind === "webhook" && url === null) throw invalid("url", URL_ERROR);
    if (kind === "slack" && url !== null)
      throw invalid("url", "is Slack's secret, so it belongs in the Worker secret and not here.");
    ensureRoom(await services.ledger.run(listTargets(actor.workspace.id)), MAX_TARGETS, "notice targets");
    const target = { id: randomId("ntg"), workspaceId: actor.workspace.id, kind, name, url, secretName };
    const problem = secretProblem(services, target);
    if (problem) throw new Refused("invalid_request", problem, { field: "secretName" });
    await commitChange(services, actor, {
      action: `Added the notice target ${name}`,
      after: describeTarget(target),
      writes: [["insertTarget", target]],
    });
  },
});

export const removeTarget = operation({
  allow: ["owner"],
  input: { targetId },
  async run(services, actor, input): Promise<void> {
    const target = await findTarget(services, actor, input.targetId);
    await commitChange(services, actor, {
      action: `Removed the notice target ${target.name}`,
      before: describeTarget(target),
      writes: [["deleteTarget", target.id]],
    });
  },
});

export const testTarget = operation({
  allow: ["owner"],
  input: { targetId },
  async run(services, actor, input): Promise<void> {
    const target = await findTarget(services, actor, input.targetId);
    const { mode } = actor.workspace;
    const message =
      target.kind === "slack"
        ? { text: `[${mode}] This is a test from Refundgate.` }
        : { type: "test", timestamp: isoTime(services.now()), data: { mode } };
    const problem = await post(services, target, randomId("msg"), message);
    if (problem) throw new Refused("provider_unavailable", `The test was not delivered. ${problem}`);
  },
});
