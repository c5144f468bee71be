/** Payments and refunds, through the same operations as the API. */
import { paymentsPage } from "./payments/list.tsx";
import { paymentPage } from "./payments/page.tsx";
import { requestFromForm } from "./payments/request.ts";
import { refundsPage } from "./refund-list.tsx";
import { action, type ConsoleApp, page } from "./routing.tsx";

export function listRoutes(app: ConsoleApp): void {
  page(app, "/w/:workspaceId/payments", paymentsPage);
  page(app, "/w/:workspaceId/payments/:paymentId", paymentPage);
  action(app, "/w/:workspaceId/payments/:paymentId", paymentPage, requestFromForm);
  page(app, "/w/:workspaceId/refunds", refundsPage);
}
