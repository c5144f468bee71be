/** The console's pages, forms and downloads. */
import { AUDIT_KINDS } from "../src/core/audit.ts";
import { formatMoney } from "../src/core/money/money.ts";
import { OWNER_EMAIL } from "../src/sandbox/worker-vars.ts";
import { A_MONTH, A_YEAR, COMMON_NAME, get, needsRequest, newRequest, periodWithRefunds, showing } from "./call-kit.ts";

/** Those that take no input. */
const PLAIN_PAGES =
  "attention resume bulk refunds payments overview audit limits rules agents connections members notices setup workspace";
/** A download's time follows its rows, so each ledger is asked for a period that has about this many. */
const ROWS_DOWNLOADED = 330;

const base = ({ sandbox }) => `/admin/w/${sandbox.workspaceId}`;
const page = (path) => get((it) => base(it.stage) + (typeof path === "string" ? path : path(it)));
const itsOrder = ({ orderId }) => orderId;
const onRefund = (verb, fields) =>
  needsRequest(({ stage, fresh }) => stage.submit(`/admin/refunds/${fresh.id}/${verb}`, fields));
const download = (file) => page(({ payments }) => `/${file}${periodWithRefunds(ROWS_DOWNLOADED, payments)}`);

/** Gives the path of the draft. */
const draftAll = (stage) => stage.submit(base(stage), { verb: "approve", all: "true" });
const draftRejection = async (stage) =>
  stage.submit(base(stage), { verb: "reject", ids: (await newRequest(stage)).id });
const confirm = (stage, path) => stage.submit(path, { verb: "reject" });

/** The values that the form of the dollar's rule shows. */
async function ruleForm(stage) {
  const [, shown] = /\/rules\/usd".*?name="shown" value="(.*?)"/s.exec(await stage.call(`${base(stage)}/rules`));
  return shown.replaceAll("&quot;", '"');
}

/** The first press of Save shows the preview, and saves nothing. */
function previewRule({ stage, fresh: shown }) {
  const { maxAgeDays, maxEarlierRefunds, reasonScope } = JSON.parse(shown);
  const rule = { byRuleUpTo: "20.00", agentIds: stage.sandbox.agentId, maxAgeDays, maxEarlierRefunds, reasonScope };
  return stage.submit(`${base(stage)}/rules/usd`, { ...rule, shown });
}

export const CONSOLE_CALLS = {
  "page: inbox": page(""),
  "page: inbox of one agent": page(({ stage }) => `?agentId=${stage.sandbox.agentId}`),
  "page: inbox of one customer": page(`?customer=${COMMON_NAME}`),
  "page: inbox of what I can decide": page("?mine=true"),
  "page: bulk draft": ({ stage }) => draftAll(stage),
  "page: bulk confirmation": {
    prepare: draftAll,
    run: showing(
      "Nothing is decided",
      get(({ fresh }) => fresh),
    ),
  },
  "page: confirm a bulk rejection": { prepare: draftRejection, run: ({ stage, fresh }) => confirm(stage, fresh) },
  "page: bulk report": {
    prepare: async (stage) => confirm(stage, await draftRejection(stage)),
    run: showing(
      "Confirmed by",
      get(({ fresh }) => fresh),
    ),
  },
  "page: review, with a discussion": showing(
    "the warehouse has it",
    get(({ refundId }) => `/admin/refunds/${refundId}`),
  ),
  "page: review of a waiting request": needsRequest(get(({ fresh }) => `/admin/refunds/${fresh.id}`)),
  "page: ask a question": onRefund("ask", { question: "Has the parcel come back?" }),
  "page: comment": onRefund("comment", { comment: "It was unopened." }),
  "page: reject": onRefund("reject"),

  "page: payment with items": showing(
    "Merino wool socks",
    page(({ paymentId }) => `/payments/${paymentId}`),
  ),
  "page: customer": page(({ paymentId }) => `/customers/${paymentId}`),
  "page: erase a customer": page(({ paymentId }) => `/customers/${paymentId}/erase`),
  "page: payments by first name": page(({ first }) => `/payments?query=${first}`),
  "page: payments by first name and initial": showing(
    "/payments/pay_",
    page(({ name }) => `/payments?query=${name.replace(/( .).*/, "$1.")}`),
  ),
  "page: payments by a common name and an initial": page(`/payments?query=${COMMON_NAME} B.`),
  "page: payments by card digits": showing(
    "/payments/pay_",
    page(({ last4 }) => `/payments?query=card ending in ${last4}`),
  ),
  "page: payments by name and amount in the text": showing(
    itsOrder,
    page(({ name, amountMinor, currency }) => `/payments?query=${name} ${formatMoney(amountMinor, currency)}`),
  ),

  "page: refunds by status and month": page(`/refunds?status=succeeded&${A_MONTH}`),
  "page: refunds that failed": page("/refunds?status=failed"),
  "page: refunds in a status that none has": page("/refunds?status=outcome_unknown"),
  "page: refunds of one agent": page(({ stage }) => `/refunds?agentId=${stage.sandbox.agentId}`),
  "page: refunds made directly": showing("/payments/pay_", page("/refunds?agentId=direct")),
  "page: refunds by staff, who made none": page("/refunds?agentId=staff"),
  "page: refunds in a rare currency": page("/refunds?currency=jpy"),
  "page: refunds of an amount that none has": page("/refunds?currency=usd&amount=12.34"),
  "page: refunds by full name": showing(
    itsOrder,
    page(({ name }) => `/refunds?query=${name}`),
  ),
  "page: refunds by a common name": page(`/refunds?query=${COMMON_NAME}`),
  "page: refunds by a common name and an initial": page(`/refunds?query=${COMMON_NAME} B.`),
  // In a million payments about 24 refunds share four digits, so an old one is on the second page.
  "page: refunds by card digits": showing(
    "/refunds/rf_",
    page(({ last4 }) => `/refunds?query=card ending in ${last4}`),
  ),
  "page: refunds by an amount in the text": page("/refunds?query=$5.00"),

  "page: overview of a year": page(`/overview?${A_YEAR}`),
  "page: a statement's rows": page(`/statement?${A_YEAR}&currency=usd&line=total`),
  [`page: export.csv of about ${ROWS_DOWNLOADED} rows`]: showing("re_direct", download("export.csv?outside=true&")),
  [`page: export.xlsx of about ${ROWS_DOWNLOADED} rows`]: showing("sheet1.xml", download("export.xlsx?outside=true&")),
  [`page: audit.csv of about ${ROWS_DOWNLOADED} rows`]: showing("Approved a refund", download("audit.csv?")),
  "page: audit log of one person": page(`/audit?person=${OWNER_EMAIL}`),
  "page: audit log of a month": page(`/audit?${A_MONTH}`),
  ...Object.fromEntries(AUDIT_KINDS.map((kind) => [`page: audit log, ${kind}`, page(`/audit?kind=${kind}`)])),

  "page: rule preview": { prepare: ruleForm, run: showing("What this rule would have done", previewRule) },
  "page: passkeys": showing(
    "Laptop",
    get(() => "/admin/passkeys"),
  ),
  "page: agent": page(({ stage }) => `/agents/${stage.sandbox.agentId}`),
  "page: connection": page(({ stage }) => `/connections/${stage.sandbox.stripeConnectionId}`),
  ...Object.fromEntries(PLAIN_PAGES.split(" ").map((name) => [`page: ${name}`, page(`/${name}`)])),
};
