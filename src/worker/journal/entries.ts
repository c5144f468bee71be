/**
 * What the journal stores: the name of a write and its arguments, never SQL, so that it can be replayed on a later
 * schema. These names and arguments are a stored format. A change that an older entry would not survive needs a new
 * `ENTRY_FORMAT`, and a conversion in `entriesOf`. A write that holds anything personal must be known to `personal.ts`.
 */

import { credentialIsValid, memberHasRole } from "../../features/auth/queries/actors.ts";
import {
  insertPasskey,
  logPasskeyChange,
  passkeyCanBeAdded,
  passkeyIsAsRead,
  passkeyUseHolds,
  spendNonce,
  updatePasskey,
} from "../../features/auth/queries/passkeys.ts";
import {
  deleteChannel,
  insertAlertNotifications,
  insertChannel,
  insertNotification,
  recordDelivery,
  recordTest,
  updateChannel,
} from "../../features/notifications/queries/notifications.ts";
import {
  clearChannelFailure,
  recordChannelFailure,
  setEmailOptOut,
} from "../../features/notifications/queries/recipients.ts";
import { connectionIsNew } from "../../features/payments/queries/connections.ts";
import { dropErasedRefunds, keepErasedRefunds, refundCountIs } from "../../features/payments/queries/erased-refunds.ts";
import { syncOutsideRefunds } from "../../features/payments/queries/outside-refunds.ts";
import { paymentsUnchanged, savePayments, updatePaymentState } from "../../features/payments/queries/payments.ts";
import { allAreIndexed, listStrayTerms } from "../../features/payments/queries/unindexed.ts";
import { noneIsErased, paymentsHaveNoOpenRefund } from "../../features/privacy/queries/erasable.ts";
import { eraseLater, erasePayments, markErased } from "../../features/privacy/queries/erasure.ts";
import { startHandOver } from "../../features/refunds/jobs/hand-over.ts";
import { rememberKey } from "../../features/refunds/queries/receipt-keys.ts";
import * as steps from "../../features/refunds/queries/steps.ts";
import { finishRecount, recountDays, tallyStep } from "../../features/reports/queries/tallies.ts";
import {
  announcementsUnchanged,
  dropAnnouncements,
  putAnnouncements,
} from "../../features/review/queries/announcements.ts";
import { advanceBulk, bulkIsDraft, discardBulks, insertBulk, startBulk } from "../../features/review/queries/bulk.ts";
import { reviewSetAside } from "../../features/review/queries/set-aside.ts";
import { approvalsUnchanged } from "../../features/review/queries/unsent.ts";
import * as deletion from "../../features/workspaces/queries/deletion.ts";
import {
  carryRequests,
  neverHadRequest,
  nothingWasSent,
  partHasNoOpenRefund,
} from "../../features/workspaces/queries/lifecycle.ts";
import { logChange, logRestore } from "../../platform/database/audit.ts";
import { asGuard, type Unmet } from "../../platform/database/guards.ts";
import type { Query } from "../../platform/database/ledger.ts";
import * as policy from "../../platform/database/policy.ts";
import { eraseRefusalsBefore } from "../../platform/database/refusal-erasure.ts";
import { addToUsage } from "../../platform/database/usage.ts";
import { dropJob, startJob } from "../../platform/jobs/queries.ts";
import type { Condition, Entry, Write } from "../../platform/journal/entry.ts";

export const ENTRY_FORMAT = 1;

/** Each reads only what the journal wrote, so it gives the same answer whenever it is asked at the same head. */
const CONDITIONS = {
  credentialIsValid,
  memberHasRole,
  passkeyUseHolds,
  passkeyCanBeAdded,
  passkeyIsAsRead,
  connectionIsNew,
  paymentsUnchanged,
  paymentsHaveNoOpenRefund,
  noneIsErased,
  refundCountIs,
  allAreIndexed,
  approvalsUnchanged,
  announcementsUnchanged,
  bulkIsDraft,
  neverHadRequest,
  partHasNoOpenRefund,
  nothingWasSent,
  deletionGoesOn: deletion.deletionGoesOn,
  hasNoPayments: deletion.hasNoPayments,
  workspaceIsNew: policy.workspaceIsNew,
  policyUnchanged: policy.policyUnchanged,
  basisUnchanged: steps.basisUnchanged,
  limitsHaveRoom: steps.limitsHaveRoom,
  inboxHasRoom: steps.inboxHasRoom,
  relatedUnchanged: steps.relatedUnchanged,
} satisfies Record<string, (...values: never[]) => Unmet>;

const WRITES = {
  insertEvent: steps.insertEvent,
  insertRefund: steps.insertRefund,
  updateRefund: steps.updateRefund,
  addToUsage,
  tallyStep,
  recountDays,
  finishRecount,
  savePayments,
  listStrayTerms,
  updatePaymentState,
  syncOutsideRefunds,
  insertNotification,
  insertAlertNotifications,
  recordDelivery,
  recordChannelFailure,
  clearChannelFailure,
  setEmailOptOut,
  insertChannel,
  updateChannel,
  recordTest,
  deleteChannel,
  advancePolicy: policy.advancePolicy,
  stopEverything: policy.stopEverything,
  insertWorkspace: policy.insertWorkspace,
  updateWorkspace: policy.updateWorkspace,
  insertConnection: policy.insertConnection,
  updateConnection: policy.updateConnection,
  putAgent: policy.putAgent,
  insertCredential: policy.insertCredential,
  revokeCredential: policy.revokeCredential,
  putMember: policy.putMember,
  deleteMember: policy.deleteMember,
  putLimit: policy.putLimit,
  deleteLimit: policy.deleteLimit,
  logChange,
  logRestore,
  insertPasskey,
  updatePasskey,
  logPasskeyChange,
  spendNonce,
  reviewSetAside,
  putAnnouncements,
  dropAnnouncements,
  startJob,
  startHandOver,
  dropJob,
  carryRequests,
  closeConnection: deletion.closeConnection,
  deletePayments: deletion.deletePayments,
  deleteConnection: deletion.deleteConnection,
  deleteAgent: deletion.deleteAgent,
  emptyWorkspace: deletion.emptyWorkspace,
  rememberKey,
  erasePayments,
  eraseLater,
  eraseStrayRefusals: eraseRefusalsBefore,
  markErased,
  keepErasedRefunds,
  dropErasedRefunds,
  insertBulk,
  startBulk,
  advanceBulk,
  discardBulks,
} satisfies Record<string, (...values: never[]) => Query | Query[]>;

declare module "../../platform/journal/entry.ts" {
  interface Catalog {
    conditions: typeof CONDITIONS;
    writes: typeof WRITES;
  }
}

/** What version 0.2 called the guards and writes that have another name now. */
const RENAMED: Partial<Record<string, Condition[0] | Write[0]>> = {
  credentialStands: "credentialIsValid",
  memberStands: "memberHasRole",
  relativesUnchanged: "relatedUnchanged",
  noRefundIsOpen: "paymentsHaveNoOpenRefund",
  hasNoOpenRefund: "partHasNoOpenRefund",
  insertNotice: "insertNotification",
  insertTarget: "insertChannel",
  updateTarget: "updateChannel",
  deleteTarget: "deleteChannel",
};

export function withCurrentNames({ guards, writes }: Entry): Entry {
  const renamed = <Call extends Condition | Write>([name, ...values]: Call): Call =>
    [RENAMED[name] ?? name, ...values] as unknown as Call;
  return { guards: guards.map(renamed), writes: writes.map(renamed) };
}

export function isUnmet([name, ...values]: Condition): Unmet {
  return Reflect.apply(CONDITIONS[name], undefined, values);
}

export function writesOf({ writes }: Entry): Query[] {
  return writes.flatMap(([name, ...values]): Query | Query[] => Reflect.apply(WRITES[name], undefined, values));
}

export function statementsOf(entry: Entry): Query[] {
  return [...entry.guards.map((condition) => asGuard(isUnmet(condition))), ...writesOf(entry)];
}
