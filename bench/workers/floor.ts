/** The least that this platform can do for a request: look up a key, enter a new object, read D1 once, write one batch. */
import { DurableObject } from "cloudflare:workers";

export class RefundRequest extends DurableObject {
  async request(id, paymentId, amountMinor) {
    const { DB } = this.env;
    const payment = await DB.prepare("select amount_minor from payments where id = ?").bind(paymentId).first();
    if (!payment) return null;
    await DB.batch([
      DB.prepare("insert into floor_refunds values (?, ?, ?)").bind(id, paymentId, amountMinor),
      DB.prepare("insert into floor_events values (?, ?)").bind(id, Date.now()),
    ]);
    return { id };
  }
}

export default {
  async fetch(request, env) {
    const digest = await crypto.subtle.digest(
      "SHA-256",
      new TextEncoder().encode(request.headers.get("Authorization").slice(7)),
    );
    const hash = [...new Uint8Array(digest)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
    if (!(await env.DB.prepare("select agent_id from credentials where id = ?").bind(hash).first()))
      return new Response(null, { status: 401 });
    const { requestKey, paymentId, amountMinor } = await request.json();
    const made = await env.REFUND_REQUEST.getByName(requestKey).request(requestKey, paymentId, amountMinor);
    return Response.json(made, { status: made ? 201 : 404 });
  },
  queue() {},
};
