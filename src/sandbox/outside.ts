/** What the stand-in inside workerd asks of the sandbox in Node. It has no address: only that stand-in can call it. */
import type { Guide } from "./access/guide.ts";
import { SECOND_STRIPE_ACCOUNT_ID } from "./names.ts";
import type { NotificationReceiver } from "./notifications/receiver.ts";
import { payOnSecondAccount } from "./second-account.ts";
import type { SandboxSecrets } from "./state.ts";
import type { StripeStandIn } from "./stripe/stand-in.ts";

type Handler = (request: Parameters<NotificationReceiver["receive"]>[0]) => Response | Promise<Response>;
export type Outside = Record<
  "RECEIVE_NOTIFICATION" | "RECEIVE_EMAIL" | "LIST_NOTIFICATIONS" | "GUIDE" | "MAKE_PAYMENT",
  Handler
>;

export function outsideOf(stripe: StripeStandIn, receiver: NotificationReceiver, secrets: SandboxSecrets): Outside {
  const guide: Guide = {
    accountId: SECOND_STRIPE_ACCOUNT_ID,
    noticeSecret: secrets.noticeSecret,
    handlerUrl: receiver.handlerUrl,
  };
  return {
    RECEIVE_NOTIFICATION: (request) => receiver.receive(request),
    RECEIVE_EMAIL: (request) => receiver.receiveEmail(request),
    LIST_NOTIFICATIONS: () => Response.json(receiver.sent),
    GUIDE: () => Response.json(guide),
    MAKE_PAYMENT: () => new Response(payOnSecondAccount(stripe, secrets.secondStripeKey)),
  };
}
