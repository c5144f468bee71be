/** What a rule that is not saved yet would have done to past requests. */
import { counted, figure } from "../../core/english.ts";
import { formatMoney } from "../../core/money/money.ts";
import { refundPath } from "../../core/paths.ts";
import { MAX_PREVIEWED, PREVIEW_DAYS, type RequestList, type RulePreview } from "../../core/refund/rule-preview.ts";
import { More, Row, Rows } from "../ui/blocks.tsx";
import { Time } from "../ui/text.tsx";

function Requests({ verb, list, currency }: { verb: string; list: RequestList; currency: string }) {
  const { count, latest } = list;
  if (count === 0) return null;
  const which = latest.length < count ? `latest ${latest.length} of the ${figure(count)}` : figure(count);
  return (
    <More label={`See the ${which} that people ${verb}`}>
      <Rows>
        {latest.map(({ id, amountMinor, createdAt }) => (
          <Row href={refundPath(id)} title={formatMoney(amountMinor, currency)} aside={<Time at={createdAt} />} />
        ))}
      </Rows>
    </More>
  );
}

function headline({ judged, approved, approvedMinor, currency, rejected, reduced, tooOld }: RulePreview): string {
  if (judged === 0 && tooOld > 0) return "No request can be judged yet.";
  if (judged === 0) return `No agent requested a refund in ${currency.toUpperCase()} in the last ${PREVIEW_DAYS} days.`;
  if (approved === 0) return `It would have approved none of ${counted(judged, "request")}.`;
  const total = `It would have approved ${figure(approved)} of ${counted(judged, "request")}, for ${formatMoney(approvedMinor, currency)}.`;
  const some = ({ count }: RequestList): string => (count === 0 ? "none" : figure(count));
  return `${total} People rejected ${some(rejected)} of those, and reduced ${some(reduced)}.`;
}

function remarks({
  refused,
  outsideLimits,
  stoppedBySignals,
  signalsUnread,
  tooOld,
  isCutShort,
}: RulePreview): string[] {
  const requests = (count: number): string => counted(count, "request");
  return [
    refused > 0 && `It would have refused ${requests(refused)}.`,
    outsideLimits > 0 &&
      `Not counted as approved: ${requests(outsideLimits)} that met the rule, but that none of today's limits covers or that a whole limit is too small for.`,
    stoppedBySignals > 0 &&
      `Not counted as approved: ${requests(stoppedBySignals)} that met the rule, but on whose payment the provider then showed a concern, such as a fraud warning. That stops an automatic refund only if it is known before the refund is sent.`,
    signalsUnread > 0 &&
      `Counted as approved: ${requests(signalsUnread)} for which the provider was not asked about concerns, such as a fraud warning. One would have stopped the refund.`,
    tooOld > 0 &&
      `${requests(tooOld)} ${tooOld === 1 ? "is" : "are"} too old to judge: Refundgate did not yet store what a rule looks at.`,
    isCutShort && `Only the latest ${figure(MAX_PREVIEWED)} requests were read.`,
  ].filter((remark) => remark !== false);
}

export function RulePreviewResult({ preview }: { preview: RulePreview }) {
  const { currency, judged, rejected, reduced } = preview;
  return (
    <>
      <p role="status">
        <strong>{headline(preview)}</strong>
      </p>
      <Requests verb="rejected" list={rejected} currency={currency} />
      <Requests verb="reduced" list={reduced} currency={currency} />
      {remarks(preview).map((remark) => (
        <p>{remark}</p>
      ))}
      {judged > 0 && (
        <p class="hint">
          These are the requests that agents made in the last {PREVIEW_DAYS} days, without those that were refused at
          once. Each was judged alone, on what was known when it was made, whatever was left of the limits.
        </p>
      )}
    </>
  );
}
