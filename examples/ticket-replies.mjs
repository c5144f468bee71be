// Turns Refundgate's signed webhooks into replies on the ticket that each refund's `reference` names.
// Needs standardwebhooks, WEBHOOK_SECRET (the channel's whsec_ secret), and HELP_DESK_URL: your help desk's endpoint
// that takes {ticket, text}. Serve it behind HTTPS, and add that address as a webhook channel.
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";

const MAX_BODY_BYTES = 20_000;
const webhook = new Webhook(process.env.WEBHOOK_SECRET);
// Deliveries can repeat and arrive out of order. In production, keep this in your database.
const latestSequence = new Map();

// `nextStep` is advice for an agent, so the customer gets these words. Other events need no reply.
const REPLIES = {
  "refund.succeeded": ({ amountDisplay }) => `We have refunded ${amountDisplay} to your original payment method.`,
  "refund.rejected": ({ amountDisplay }) => `We cannot approve the refund of ${amountDisplay}.`,
  // The smaller refund has the same reference, and its own events say how it ends.
  "refund.replaced": ({ amountDisplay }) => `We have changed the refund of ${amountDisplay} to a smaller amount.`,
  "refund.failed": ({ amountDisplay }) => `The refund of ${amountDisplay} did not go through.`,
};

async function reply({ type, data }, deliveryId) {
  if (!REPLIES[type] || !data.reference || data.sequence <= latestSequence.get(data.id)) return;
  const words = [REPLIES[type](data), data.decisionNote, data.failureReason].filter(Boolean).join(" ");
  const response = await fetch(process.env.HELP_DESK_URL, {
    method: "POST",
    headers: { "Content-Type": "application/json", "Idempotency-Key": deliveryId },
    // An agent wrote the reference. Before you post, check that the ticket is this order's.
    body: JSON.stringify({ ticket: data.reference, text: words }),
    signal: AbortSignal.timeout(8000),
  });
  if (!response.ok) throw new Error(`The help desk answered ${response.status}.`);
  latestSequence.set(data.id, data.sequence);
}

// One at a time, so that a repeat finds the first delivery recorded.
let lastReply = Promise.resolve();

async function statusFor(request) {
  if (!(request.headers["content-length"] <= MAX_BODY_BYTES)) return 413;
  let event;
  try {
    event = webhook.verify(await text(request), request.headers);
  } catch {
    return 401;
  }
  lastReply = lastReply.catch(() => {}).then(() => reply(event, request.headers["webhook-id"]));
  await lastReply;
  return 204;
}

const server = createServer(async (request, response) => {
  // After an error, Refundgate delivers the webhook again.
  const status = await statusFor(request).catch((error) => {
    console.error(error.message);
    return 502;
  });
  response.writeHead(status).end();
});
server.listen(process.env.PORT ?? 3000, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
