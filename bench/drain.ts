import { asClients, printTable, Stage, timed } from "./stage.ts";

const COUNT = 1000;

/** 1,000 approvals made during a pause, released at once on a provider with Stripe's rate limit and a real delay. */
export async function drain() {
  const stage = await Stage.start("refundgate", { cronMs: 60_000 });
  const { stripe, workspaceId } = stage.sandbox;
  const before = await stage.count(["succeeded"]);
  await stage.submit(`/admin/w/${workspaceId}/pause`);
  await asClients(await stage.pay(COUNT), async (id, client) => stage.approve(await stage.request(id, client)));

  Object.assign(stripe, { ratePerSecond: 25, latencyMs: 100 });
  const callsBefore = stripe.counts.total;
  const ms = await timed(async () => {
    await stage.submit(`/admin/w/${workspaceId}/unpause`);
    await stage.settled(250);
  });
  const succeeded = (await stage.count(["succeeded"])) - before;
  printTable("Draining a backlog", [
    {
      succeeded,
      "lost or failed": COUNT - succeeded,
      "a second": (1000 * COUNT) / ms,
      target: "20 or more",
      "provider calls": stripe.counts.total - callsBefore,
    },
  ]);
  await stage.close();
}
