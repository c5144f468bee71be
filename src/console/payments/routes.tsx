/** Payments and refunds, through the same operations as the API. */

import { refundsPage } from "../refunds/list.tsx";
import { action, type ConsoleApp, page } from "../routing.tsx";
import { paymentsPage } from "./list.tsx";
import { paymentPage } from "./page.tsx";
import { requestFromForm } from "./request.ts";

export function listRoutes(app: ConsoleApp): void {
  page(app, "/w/:workspaceId/payments", paymentsPage);
  page(app, "/w/:workspaceId/payments/:paymentId", paymentPage);
  action(app, "/w/:workspaceId/payments/:paymentId", paymentPage, requestFromForm);
  page(app, "/w/:workspaceId/refunds", refundsPage);
}
